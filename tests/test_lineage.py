"""lineage and diff, on a real project's history."""

import json
import shutil

import pytest
from prov.model import ProvActivity, ProvDocument, ProvGeneration, ProvUsage

from pipeline.core.hashing import file_digest
from tests.support import MINILM

MSMM, RUN = "sample_wikiqa_3-msmm", "sample_bq-mriim"
METRICS = f"runs/{MSMM}/metrics.json"


def test_the_whole_ancestry_and_nothing_else(built):
    trace = built.json("pairflow", "lineage", METRICS)
    kinds = "ingest segment three_class ingest_ewt srl_train srl wordnet word2vec train evaluate"
    kinds += " check derived_check"
    assert sorted(name.partition("@")[0] for name in trace["stages"]) == sorted(kinds.split())
    assert not any("sample_bq" in name for name in trace["stages"]) and not trace["doubts"]
    assert trace["hashes"] == {METRICS: file_digest(built / METRICS)}
    train = trace["stages"][f"train@{MSMM}"]
    assert train["code"]["models/msmm.py"] == file_digest(built / "models/msmm.py")
    assert (train["receipt"]["seeds"], train["receipt"]["device"]) in [([1], "cpu"), ([1], "cuda")]
    [encoder] = trace["stages"]["srl_train"]["receipt"]["pretrained"]
    tree = built.call("pairflow", "lineage", METRICS).stdout
    assert f"{MINILM}, revision {encoder['revision']}" in tree and "source: sample/ewt" in tree
    mermaid = built.call("pairflow", "lineage", METRICS, "--format", "mermaid").stdout
    assert mermaid.startswith("flowchart LR") and f'["train#64;{MSMM}"]' in mermaid
    assert "source of ingest@sample_bq" in (
        built.call("pairflow", "lineage", "sample/bq/dev.tsv", code=1).stderr
    )


def test_prov_loads_and_leads_from_the_report_to_the_sources(built):
    text = built.call("pairflow", "lineage", "reports/index.html", "--format", "prov").stdout
    document = ProvDocument.deserialize(content=text, format="json")
    assert (
        len(list(document.get_records(ProvActivity)))
        == len(list(built.root.glob("receipts/*.json"))) + 1
    )
    made = {str(link.args[0]) for link in document.get_records(ProvGeneration)}
    used = {str(link.args[1]) for link in document.get_records(ProvUsage)}
    unmade = {name.rsplit("/", 1)[0] for name in used - made if name.startswith("pf:file/")}
    sources = "sample/bq sample/wikiqa sample/ewt dictionaries/finance.txt runs receipts data/cards"
    assert unmade == {f"pf:file/{path}" for path in sources.split()}


def test_a_prediction_leads_to_its_source_lines(built):
    path = f"runs/{MSMM}/predictions.parquet"
    prediction = next(row for row in built.rows(path) if row["label"] == 0)
    found = built.json("pairflow", "lineage", path, "--row", str(prediction["row"]))
    assert found["predictions"][0]["probabilities"] == prediction["probabilities"]
    assert found["retrieval"]["rank"] in (99, 100) and found["retrieval"]["score"] > 0
    for place, side, column in (("question", "left", 0), ("source", "right", 1)):
        lines = (built / found[place]["folder"] / found[place]["file"]).read_text().splitlines()
        assert lines[found[place]["line"] - 1].split("\t")[column] == found[side]
    assert "train split" in built.call("pairflow", "lineage", path, "--row", "0", code=1).stderr


def test_a_clone_with_no_data_shows_what_git_holds(built, tmp_path):
    built.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    clone = type(built)(tmp_path / "clone")
    ours, theirs = (one.json("pairflow", "lineage", METRICS) for one in (clone, built))
    assert ours["stages"] == {n: stage | {"receipt": None} for n, stage in theirs["stages"].items()}
    assert "not pulled" in clone.call("pairflow", "lineage", METRICS).stdout
    assert (
        "no record" in clone.call("pairflow", "lineage", METRICS, "--rev", "HEAD~", code=1).stderr
    )
    assert "no commit" in clone.call("pairflow", "diff", "nowhere", code=1).stderr


def causes(found):
    return {
        one["stage"]: [(cause["kind"], cause["what"]) for cause in one["causes"]]
        for one in found["first_differences"]
    }


@pytest.mark.slow
def test_diff_names_a_changed_param_in_an_experiment(project):
    before = project.rows(f"runs/{RUN}/predictions.parquet")
    project.call("dvc", "exp", "run", "-n", "short", "-S", f"runs.{RUN}.epochs=1")
    after = project.rows(f"runs/{RUN}/predictions.parquet")
    project.call("git", "checkout", "--quiet", ".")
    found = project.json("pairflow", "diff", "HEAD", "short")
    assert causes(found) == {f"train@{RUN}": [("param", f"runs.{RUN}.epochs: 8 → 1")]}
    assert found["downstream"] == [f"evaluate@{RUN}", "report"]
    pairs = zip(before, after, strict=True)
    flips = [
        a["row"] for a, b in pairs if a["split"] == "test" and a["predicted"] != b["predicted"]
    ]
    flipped = found["flipped"][RUN]
    assert flips and [row["row"] for row in flipped["rows"]] == flips
    [change] = [s for s in found["scores"] if (s["split"], s["score"]) == ("test", "accuracy")]
    net = (flipped["now_right"] - flipped["now_wrong"]) / 200
    assert change["new"] - change["old"] == pytest.approx(net)
    assert "test predictions flipped" in project.call("pairflow", "diff", "HEAD", "short").stdout
    trace = project.json("pairflow", "lineage", f"runs/{RUN}/model/config.json", "--rev", "short")
    assert trace["stages"][f"train@{RUN}"]["receipt"]["epochs"] == {"1": {"best": 1, "run": 1}}


def test_diff_names_a_changed_source_row(project):
    first = (project / "sample/bq/dev.tsv").read_text().partition("\n")[0]
    project.replace("sample/bq/dev.tsv", first, f"{first[:-1]}{1 - int(first[-1])}")
    assert "have not been run" in project.call("pairflow", "diff", "HEAD").stderr
    project.repro("card@sample_bq")
    found = project.json("pairflow", "diff", "HEAD")
    assert causes(found) == {"ingest@sample_bq": [("data", "sample/bq/dev.tsv")]}
    [count], [example] = found["datasets"]["sample_bq"].values()
    assert [count[key] for key in ("split", "added", "removed", "relabelled")] == ["dev", 0, 0, 1]
    assert example["reason"].endswith("dev.tsv line 1")
    said = project.call("pairflow", "lineage", f"runs/{RUN}/metrics.json").stderr
    assert "read another version of data/pairs/sample_bq.parquet" in said


def test_diff_names_a_changed_dictionary(project):
    with (project / "dictionaries/finance.txt").open("a") as dictionary:
        dictionary.write("是多少\n")
    project.repro("word2vec@sample_bq")
    project.commit()
    found = project.json("pairflow", "diff", "HEAD~", "HEAD")
    assert causes(found) == {"segment@sample_bq": [("data", "dictionaries/finance.txt")]}
    assert found["downstream"] == ["word2vec@sample_bq"]


@pytest.mark.slow
def test_diff_names_a_changed_model_file(project):
    project.replace("models/mriim.py", "len(key) ** -0.5", "len(key) ** -0.25")
    project.repro(f"evaluate@{RUN}")
    found = project.json("pairflow", "diff", "HEAD")
    assert causes(found) == {f"train@{RUN}": [("code", "models/mriim.py")]}


def test_diff_tells_an_edited_output_from_another_environment(project):
    stage, output = "card@sample_bq", "data/cards/sample_bq.json"
    project.replace(output, '"rows": 1600', '"rows": 1601')
    project.call("dvc", "commit", "--force", stage)
    expected = [("edit", f"{output} in the workspace is not what the stage wrote")]
    assert causes(project.json("pairflow", "diff", "HEAD")) == {stage: expected}
    receipt = project.read(f"receipts/{stage}.json")
    was, receipt["libraries"]["numpy"] = receipt["libraries"]["numpy"], "9.9"
    receipt["outputs"][output] = file_digest(project / output)
    (project / f"receipts/{stage}.json").write_text(json.dumps(receipt))
    project.call("dvc", "commit", "--force", stage)
    expected = [("environment", f"libraries.numpy: {was} → 9.9")]
    assert causes(project.json("pairflow", "diff", "HEAD")) == {stage: expected}
    shutil.rmtree(project / ".dvc/cache")
    assert "not pulled" in project.call("pairflow", "diff", "HEAD").stdout
