"""The presets' single-pass labeler, against AllenNLP's tagger on the same pretrained encoder.

The two are different models, so their tags are not compared. Ours is scored on EWT's test split.
"""

from pathlib import Path

from benchmarks import srl
from benchmarks.inputs import timed, trained_project
from pipeline.compute.device import choose
from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml
from pipeline.core.tables import read_table
from pipeline.features.roles.labeler import Labeler
from pipeline.stages.srl_train.fit import role_scores
from pipeline.stages.srl_train.lessons import Annotated


def encoder():
    return read_yaml(trained_project() / "params.yaml")["srl_train"]["encoder"]["name"]


def labeler():
    return Labeler.load(trained_project() / "data/labeler", choose("cpu"))


def prepare(name):
    trained_project("srl_train")
    srl.prepare(name, encoder(), taught=100)  # only the peer's speed counts


def ours(name):
    given, loaded = srl.sentences(), labeler()
    seconds, frames = timed(lambda: loaded.tag(*given), 3)
    return seconds, [tags for sentence in frames for tags in sentence]


def peer(name):
    return srl.peer(name, encoder())


def compare(name, ours, peer):
    rows = read_table(Path("data/frames.parquet"), "frames").to_pylist()
    test = [Annotated(r["words"], r["predicates"], r["tags"]) for r in rows if r["split"] == "test"]
    f1 = role_scores(labeler(), test)["f1"]
    recorded = read_json(trained_project() / "runs/labeler.json")["test"]["span_f1"]
    facts = {"sentences": srl.SENTENCES, "predicates": len(ours), "encoder": encoder()}
    same_work = list(map(len, ours)) == list(map(len, peer))
    return same_work and abs(f1 - recorded) < 0.005, facts | {"span_f1": round(f1, 4)}
