"""What is shipped is what was scored; and choosing, promoting and going back."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from lineage.releases import production, releases
from pipeline.core.errors import UserError
from tests.support import Project, pairflow
from tests.test_predict import MAII, MSMM, assert_reproduces, scored
from tests.test_tables import delimited

WEIGHTS = f"runs/{MAII}/model/seed-1.safetensors"


@pytest.fixture(scope="module")
def retrained(built, tmp_path_factory):
    """With a second, worse MAII in a second commit."""
    project = built.copy(tmp_path_factory.mktemp("release") / "project")
    project.set(f"runs.{MAII}.epochs", 1)
    project.build(f"evaluate@{MAII}")
    project.commit()
    return project


@pytest.fixture
def twice(retrained, tmp_path):
    return retrained.copy(tmp_path / "twice")


def labelled(project, run, file):
    rows = project.rows(f"data/pairs/{run.partition('-')[0]}.parquet")
    rows = [[r["left"], r["right"], str(r["label"])] for r in rows if r["split"] == "test"]
    file.write_text(delimited([["left", "right", "label"], *rows]))
    return file


def test_a_git_checkout_alone_gives_that_commits_model_and_card(built, twice, tmp_path):
    expected = scored(built, MAII, file := tmp_path / "pairs.csv")
    twice.call("git", "checkout", "--quiet", "HEAD~")
    assert (twice / WEIGHTS).read_bytes() != (built / WEIGHTS).read_bytes()
    assert_reproduces(twice.pairflow("predict", MAII, file).stdout, expected)
    twice.pairflow("export", MAII, folder := tmp_path / "model")
    assert_reproduces(pairflow("predict", folder, file).stdout, expected)
    accuracy = built.read(f"runs/{MAII}/metrics.json")["test"]["accuracy"]
    assert f"| test | {accuracy:.4f}" in (folder / "README.md").read_text()
    assert not [path for path in folder.rglob("*") if path.is_symlink()]


@pytest.mark.parametrize(
    ("run", "path"),
    [(MAII, WEIGHTS), (MAII, f"runs/{MAII}/model/vocabulary.json"), (MSMM, "data/labeler/other")],
)
def test_an_edited_part_comes_from_the_cache_or_is_refused(project, tmp_path, run, path):
    expected = scored(project, run, file := tmp_path / "pairs.csv")
    (project / path).write_bytes(b"edited")
    assert_reproduces(project.pairflow("predict", run, file).stdout, expected)
    shutil.rmtree(project / ".dvc/cache")
    for command in (["predict", run, file], ["export", run, tmp_path / "model"]):
        with pytest.raises(UserError, match=r"is not the version that .* cache lacks"):
            project.pairflow(*command)


def test_an_edit_that_was_passed_off_to_dvc_is_refused(twice, built, tmp_path):
    scored(twice, MAII, file := tmp_path / "pairs.csv")
    shutil.copyfile(built / WEIGHTS, twice / WEIGHTS)
    twice.call("dvc", "commit", "--force", f"train@{MAII}", f"evaluate@{MAII}")
    with pytest.raises(UserError, match="as after `dvc commit`"):
        twice.pairflow("predict", MAII, file)


def test_edited_scores_never_reach_a_card(project, tmp_path):
    project.replace(f"runs/{MAII}/metrics.json", '"accuracy": 0.', '"accuracy": 0.99')
    with pytest.raises(UserError, match=r"metrics\.json is not what"):
        project.pairflow("export", MAII, tmp_path / "model")


def test_edited_code_is_refused_only_if_it_answers_otherwise(project, tmp_path):
    expected = scored(project, MAII, file := tmp_path / "pairs.csv")
    code = (project / "models/maii.py").read_text()
    (project / "models/maii.py").write_text(code + "\n# A remark.\n")
    said = project.call("pairflow", "predict", MAII, file)
    assert_reproduces(said.stdout, expected)
    assert "models/maii.py changed after this model was trained" in said.stderr
    project.replace("models/maii.py", "return Output(", "return Output(-")
    said = project.call("pairflow", "export", MAII, tmp_path / "model", code=1).stderr
    assert "does not give" in said and "models/maii.py" in said
    assert not (tmp_path / "model").exists()


def test_a_run_whose_inputs_changed_works_with_a_warning(project, tmp_path):
    expected = scored(project, MAII, file := tmp_path / "pairs.csv")
    project.replace("sample/bq/test.csv", ",1\n", ",0\n")
    project.repro("segment@sample_bq")
    said = project.pairflow("predict", MAII, file)
    assert_reproduces(said.stdout, expected)
    project.pairflow("export", MAII, tmp_path / "model")
    for text in (said.stderr, (tmp_path / "model/README.md").read_text()):
        assert "changed after this model was trained" in text


def test_a_model_that_was_not_scored_is_not_shown_under_older_scores(project, tmp_path):
    scored(project, MAII, file := tmp_path / "pairs.csv")
    project.set(f"runs.{MAII}.epochs", 1)
    project.build(f"train@{MAII}")
    with pytest.raises(UserError, match="trained again after it was scored"):
        project.pairflow("predict", MAII, file)


@pytest.mark.parametrize("run", [MAII, MSMM])
def test_evaluate_on_the_raw_test_rows_gives_the_recorded_scores(built, tmp_path, run):
    file = labelled(built, run, tmp_path / "test.csv")
    found = json.loads(built.pairflow("evaluate", run, file, "--json").stdout)
    recorded = built.read(f"runs/{run}/metrics.json")["test"]
    assert found["rows"] == np.sum(recorded["confusion"])
    assert found["confusion"] == recorded["confusion"]
    for name in {"accuracy", "macro_f1", "auc", "loss", "map"} & recorded.keys():
        assert found[name] == pytest.approx(recorded[name], abs=1e-5)


def test_evaluate_says_when_the_rows_were_trained_on(built, tmp_path):
    rows = [r for r in built.rows("data/pairs/sample_bq.parquet") if r["split"] == "train"][:30]
    file = tmp_path / "a.csv"
    file.write_text(delimited([[r["right"], r["left"], ["no", "yes"][r["label"]]] for r in rows]))
    said = built.pairflow("evaluate", MAII, file)
    assert "trained on 30 of these rows" in said.stderr and "only 30 rows" in said.stderr
    assert "accuracy" in said.stdout


def test_predict_and_the_export_use_the_threshold(built, tmp_path):
    file, folder = labelled(built, MAII, tmp_path / "test.csv"), tmp_path / "model"
    found = json.loads(built.pairflow("threshold", MAII, "--precision", "0.75", "--json").stdout)
    assert found["dev"]["precision"] > 0.75 and found["threshold"] != 0.5
    built.pairflow("export", MAII, folder, "--precision", "0.75")
    assert f"a recall of {found['test']['recall']:.4f}" in (folder / "README.md").read_text()
    for arguments in ([MAII, "--precision", "0.75"], [folder]):
        said = built.pairflow("predict", *arguments, file, "--keep").stdout
        rows = list(csv.DictReader(io.StringIO(said)))
        given = [[int(row[name]) for row in rows] for name in ("label", "predicted")]
        expected = {"precision": precision_score(*given), "recall": recall_score(*given)}
        assert found["test"] == pytest.approx(expected)


def test_kept_columns_never_replace_ours(built, tmp_path):
    (file := tmp_path / "a.csv").write_text("q1,q2,class,note\n怎么还款,如何还款,vip,=1+1\n")
    said = built.pairflow("predict", MAII, file, "--keep", "--left", "q1", "--right", "q2").stdout
    [row] = csv.DictReader(io.StringIO(said))
    assert (row["file_class"], row["note"]) == ("vip", "'=1+1") and row["class"] != "vip"


def test_promotions_and_rollbacks_are_gto_tags(built, twice, tmp_path):
    first = scored(built, MAII, file := tmp_path / "pairs.csv")
    second = scored(twice, MAII, file)
    with pytest.raises(UserError, match="no production version"):
        twice.pairflow("predict", MAII, file, "--rev", "production")
    assert "v0.0.1" in twice.pairflow("promote", MAII, "--rev", "HEAD~").stdout
    assert "v0.0.2" in twice.pairflow("promote", MAII).stdout
    twice.commit("Change nothing")
    assert "already" in twice.pairflow("promote", MAII).stdout
    assert_reproduces(twice.pairflow("predict", MAII, file, "--rev", "production").stdout, second)

    twice.pairflow("rollback", MAII)
    told = [(one.version, one.rollback) for one in releases(twice.root)]
    assert told == [("v0.0.1", False), ("v0.0.2", False), ("v0.0.1", True)]
    theirs = twice.call("gto", "show", f"{MAII}#production", "--version").stdout.split()
    assert theirs == [production(twice.root, MAII).version] == ["v0.0.1"]
    with pytest.raises(UserError, match="no earlier production version"):
        twice.pairflow("rollback", MAII)

    twice.call("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    twice.commit("Add a remote")
    assert "tags stay here" in twice.pairflow("share").stdout
    twice.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    Project(tmp_path / "clone").pairflow("export", MAII, tmp_path / "model", "--rev", "production")
    assert_reproduces(pairflow("predict", tmp_path / "model", file).stdout, first)


def test_only_a_committed_run_is_promoted(twice):
    twice.call("git", "reset", "--quiet", "HEAD~")
    with pytest.raises(UserError, match="is not committed"):
        twice.pairflow("promote", MAII)
    assert releases(twice.root) == []
