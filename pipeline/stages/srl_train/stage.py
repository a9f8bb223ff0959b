from pathlib import Path

from pipeline.compute.device import choose
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.core.job import Job
from pipeline.core.tables import SPLITS, read_table
from pipeline.features.pretrained.hub import locate
from pipeline.stages.srl_train.fit import fit, predicate_scores, role_scores
from pipeline.stages.srl_train.lessons import Annotated
from pipeline.stages.srl_train.params import LabelerParams


def run(job: Job) -> None:
    params = job.params(LabelerParams, "srl_train")
    compute = choose(params.device, params.precision)
    corpus: dict[str, list[Annotated]] = {split: [] for split in SPLITS}
    rows = read_table(Path("data/frames.parquet"), "frames").to_pylist()
    for row in rows:
        corpus[row["split"]].append(Annotated(row["words"], row["predicates"], row["tags"]))
    for split, sentences in corpus.items():
        if not any(item.predicates for item in sentences):
            raise UserError(f"data/frames.parquet has no predicate in its {split} split.")

    pretrained = locate(params.encoder)
    labeler, history = fit(corpus["train"], corpus["dev"], pretrained, params, compute)
    labeler.save(Path("data/labeler"))

    scores = {
        split: {
            f"{task}_{name}": value
            for task, score in (("span", role_scores), ("predicate", predicate_scores))
            for name, value in score(labeler, corpus[split]).items()
        }
        for split in ("dev", "test")
    }
    write_json(Path("runs/labeler.json"), scores)
    job.count_rows(len(rows), len(rows))
    job.note(
        pretrained=[pretrained.describe()],
        seeds=[params.seed],
        dev_f1_by_epoch=history,
        **compute.describe(),
    )
