"""The sample preset under the real DVC, as a user drives it."""

import csv
import io
import json
import sys
import zipfile

import pytest

from pipeline.core.declarations import read_graph
from pipeline.core.params import read_yaml
from pipeline.learning.untrained import untrained_beside
from tests.support import MINILM, Project, preset

RUNS = list(preset("sample")["runs"])
RUN = "sample_bq-mriim"


@pytest.mark.parametrize("run", RUNS)
def test_each_model_beats_the_majority_class(built, run):
    test = built.read(f"runs/{run}/metrics.json")["test"]
    sizes = [sum(row) for row in test["confusion"]]
    assert test["accuracy"] > max(sizes) / sum(sizes) + 0.1
    rows = [row for row in built.rows(f"runs/{run}/predictions.parquet") if row["split"] == "test"]
    assert test["accuracy"] == sum(row["label"] == row["predicted"] for row in rows) / sum(sizes)
    assert run in (built / "reports/index.html").read_text()
    assert f"{test['accuracy']:.4f}" in built.call("pairflow", "scores").stdout


def test_every_receipt_agrees_with_the_lock_file(built):
    lock = read_yaml(built / "dvc.lock")["stages"]
    for name, stage in read_graph(built.root).items():
        receipt = built.read(stage.receipt)
        assert receipt["inputs"] == {dep["path"]: dep["md5"] for dep in lock[name]["deps"]}
        outs = {out["path"]: out["md5"] for out in lock[name]["outs"]}
        assert receipt["outputs"] | {stage.receipt: outs[stage.receipt]} == outs
        assert receipt["params"] == lock[name].get("params", {}).get("params.yaml", {})
        assert receipt["rows"]["out"] and receipt["peak_memory_mb"] and receipt["duration_s"]


@pytest.mark.slow
def test_only_what_a_change_touches_is_rerun(project):
    assert project.repro() == []
    before = project.read(f"runs/{RUN}/metrics.json")
    project.set(f"runs.{RUN}.learning_rate", 0.002)
    assert project.repro() == [f"train@{RUN}", f"evaluate@{RUN}", "report"]
    assert project.read(f"runs/{RUN}/metrics.json") != before
    project.set(f"runs.{RUN}.learning_rate", 0.005)
    assert project.repro() == []
    assert project.read(f"runs/{RUN}/metrics.json") == before

    project.replace("models/maii.py", "(3) to (5)", "(3) to (5).")
    project.set("srl_train.epochs", 1)
    stale = {"train@sample_bq-maii", "evaluate@sample_bq-maii", "srl_train"}
    assert project.json("dvc", "status").keys() == stale


@pytest.mark.slow
def test_dvcs_metrics_plots_and_experiments_work(project):
    assert "test.macro_f1" in project.call("dvc", "metrics", "show").stdout
    plots = project.json("dvc", "plots", "show")
    assert not plots.get("errors")
    assert f"runs/{RUN}/confusion.csv" in plots["data"]
    assert f"runs/{RUN}/curves/seed-1/plots/metrics/dev_loss.tsv" in plots["data"]
    definition = (project / "dvc.yaml").read_text()
    project.call("dvc", "exp", "run", "--temp", "-n", "short", "-S", f"runs.{RUN}.epochs=1")
    table = csv.DictReader(io.StringIO(project.call("dvc", "exp", "show", "--csv").stdout))
    losses = {row["Experiment"]: row[f"runs/{RUN}/metrics.json:test.loss"] for row in table}
    assert float(losses["short"]) > float(losses[""])
    assert (project / "dvc.yaml").read_text() == definition


@pytest.mark.slow
def test_use_keeps_edits_and_prunes_what_dvc_can_bring_back(project):
    project.set(f"runs.{RUN}.patience", 2)
    edited = (project / "params.yaml").read_text()
    assert "--force" in project.call("pairflow", "use", "laptop", code=1).stderr
    assert "Choose from distilled, laptop" in project.call("pairflow", "use", "lap", code=1).stderr
    (project / f"runs/{RUN}/notes.txt").write_text("mine")
    project.call("pairflow", "use", "laptop", "--force")
    assert read_yaml(project / "params.yaml") == preset("laptop")
    assert (project / "presets/saved-1.yaml").read_text() == edited
    assert {path.name for path in project.root.glob("runs/*/*")} == {"notes.txt"}
    (project / f"runs/{RUN}/notes.txt").unlink()
    project.call("pairflow", "use", "sample")
    assert project.repro() == []
    assert project.call("git", "diff", "--stat").stdout == ""


def test_the_untrained_encoder_is_scored_on_the_runs_own_rows(project):
    from sentence_transformers import SentenceTransformer
    from sklearn.metrics import roc_auc_score

    rows = [r for r in project.rows("data/pairs/sample_wikiqa_3.parquet") if r["split"] == "test"]
    encode = SentenceTransformer(MINILM, device="cpu").encode
    cosines = (encode([r["left"] for r in rows]) * encode([r["right"] for r in rows])).sum(1)
    found = untrained_beside(project.root, "sample_wikiqa_3-msmm")
    right = found.test.labels == 2
    assert right.tolist() == [row["label"] == 2 for row in rows]
    ours = roc_auc_score(right, found.test.probabilities[0, :, 2])
    assert ours == pytest.approx(roc_auc_score(right, cosines), abs=0.01)
    said = project.pairflow("scores").stdout
    assert f"{found.scores['test']['macro_f1']:.4f}" in said
    assert all(sentence in said for sentence in found.caveats)
    project.replace(
        "receipts/evaluate@sample_bq-maii.json", 'sample_bq.parquet": "', 'sample_bq.parquet": "0'
    )
    assert untrained_beside(project.root, "sample_bq-maii") is None


def test_scores_are_published_only_when_they_are_up_to_date(project):
    project.pairflow("publish", "mine")
    published = project.read("results/mine.json")
    assert [entry["run"] for entry in published] == [*RUNS, "ewt-labeler"]
    assert published[1]["test"] == project.read(f"runs/{RUN}/metrics.json")["test"]
    low, high = published[1]["intervals"]["accuracy"]
    assert low < published[1]["test"]["accuracy"] < high
    assert published[0]["p"] == {published[1]["run"]: published[1]["p"][published[0]["run"]]}

    project.commit()
    project.set("vectors.sample_bq.size", 10)
    assert (
        f"out of date: {RUNS[0]}, {RUNS[1]}." in project.call("pairflow", "publish", "mine").stderr
    )
    assert project.read("results/mine.json") == published
    project.set("wordnet.sample_wikiqa_3.combine", "mean")
    assert "out of date" in project.call("pairflow", "publish", "mine", code=1).stderr


def test_verify_holds_scores_against_published_ones(project):
    assert "Nothing to compare" in project.call("pairflow", "verify", code=1).stderr
    project.pairflow("publish", "mine")
    assert "OFF" not in project.call("pairflow", "verify", "--tolerance", "0").stdout
    published = project.read("results/mine.json")
    published[1]["test"]["accuracy"] -= 0.02
    (project / "pairflow/reference/theirs.json").write_text(json.dumps(published))
    said = project.call("pairflow", "verify", "theirs", code=1).stdout
    assert [line.split()[:4] for line in said.splitlines() if "OFF" in line] == [
        [RUN, "theirs", "(reference)", "accuracy"]
    ]
    project.set("vectors.sample_bq.size", 10)
    assert (
        f"{RUN} is not compared: published with other" in project.call("pairflow", "verify").stdout
    )


def test_similarity_and_roles(built):
    shown = built.json("pairflow", "similarity", "The car.", "automobiles")
    assert shown == {
        "left": ["the", "car", "."],
        "right": ["automobiles"],
        "matrix": [[0], [1], [0]],
    }
    assert "English only" in built.call("pairflow", "similarity", "汽车", "car", code=1).stderr
    roles = built.call("pairflow", "roles", "The monks founded Oakford in 1700.").stdout
    assert roles == "founded: [ARG0 the monks] [V founded] [ARG1 oakford] [ARGM-TMP in 1700]\n"


def test_inside_a_project_the_command_runs_that_projects_code(project):
    project.replace("pairflow/commands/projects.py", "is valid", "is fine")
    assert "is fine" in Project(project / "models").call("pairflow", "check").stdout
    assert "not an empty folder" in project.call("pairflow", "init", ".", code=1).stderr
    assert "pairflow init" in Project(project.root.parent).call("pairflow", "check", code=1).stderr


def test_help_loads_no_heavy_library(built):
    loaded = built.call(sys.executable, "-X", "importtime", "-m", "pairflow", "--help").stderr
    names = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "typer" in names
    assert not names & {"torch", "numpy", "gensim", "dvc", "prefect", "pydantic", "pyarrow"}


def test_the_wheel_that_made_the_project_holds_one_package(built):
    with zipfile.ZipFile(next(built.root.parent.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"pairflow"}
    assert built.call("git", "rev-list", "--count", "HEAD").stdout == "2\n"


def test_a_project_holds_what_it_runs_and_no_licence_at_its_top(built):
    files = built.call("git", "ls-tree", "-r", "--name-only", "HEAD~").stdout.split()
    assert {"LICENSE", "README.md", "benchmarks", "docs"}.isdisjoint(f.split("/")[0] for f in files)
    assert [name for name in files if name.startswith("tests/")] == ["tests/test_models.py"]
    assert {"models/LICENSE", "pipeline/LICENSE", "pairflow/CHANGELOG.md"} <= {*files}
