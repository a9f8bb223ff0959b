"""Projects that earlier releases made, under this one."""

import csv
import io
import shutil
import sys

import numpy as np
import pytest

import pairflow
from lineage.audit import audit
from tests.slow.test_quick_starts import QuickStart
from tests.support import RELEASES, ROOT, Project, manual_examples, released_code
from tests.test_tables import delimited

PAIRS, FAQ = "sample/bq/test.csv", "sample/faq/help.csv"


def made_by(release, folder):
    made = Project(folder / "old project")
    code = Project(released_code(folder / "release", release))
    code.call(sys.executable, "-m", "pairflow", "init", made.root)
    return made


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    return made_by(RELEASES[0], tmp_path_factory.mktemp("first"))


@pytest.fixture
def old(first_release, tmp_path):
    return first_release.copy(tmp_path / "old project")


def test_a_trained_project_keeps_its_edits_models_and_history(tmp_path):
    old = QuickStart.follow(RELEASES[0], tmp_path)
    assert old.call("pairflow", "--version").stdout.splitlines()[1] == "project 0.1.0"
    (old / "models/bag.py").write_text(manual_examples("extending.md")[0])
    old.replace("models/layers/heads.py", '"""', '"""Mine. ')
    old.replace("pipeline/matcher/store.py", '"""', '"""Mine. ')
    reader = (old / "pipeline/ingest/readers/bq.py").read_text()
    (old / "pipeline/ingest/readers/mine.py").write_text(reader)
    old.call("pairflow", "add", "own", "--task=pairs", "--train", PAIRS, "--model=bag")
    old.set("srl_train.epochs", 1)
    old.set("runs.own-bag.epochs", 3)
    old.set("runs.tickets-esim.epochs", 2)
    old.repro()
    assert "uncommitted" in old.call("pairflow", "upgrade", code=1).stderr
    old.commit()
    old.call("pairflow", "publish", "laptop")  # among the results that this release shipped
    trained, rows, header = old.commit(), old.rows("data/pairs/own.parquet"), old.first_line()
    scores = old.read("runs/own-bag/metrics.json")
    answers = old.call("pairflow", "predict", "own-bag", PAIRS).stdout
    old.call("pairflow", "export", "own-bag", export := tmp_path / "export")
    answered = list(csv.DictReader(io.StringIO(answers)))

    def assert_loads(*arguments, **options):
        chances = pairflow.load(*arguments, **options).predict(
            (r["left"], r["right"]) for r in answered
        )
        np.testing.assert_allclose(chances[:, 1], [float(r["p_1"]) for r in answered], atol=1e-5)

    assert_loads(old / "runs/own-bag")
    assert "train@own-bag" in old.call("pairflow", "upgrade", "--dry-run").stdout
    assert old.call("git", "status", "--porcelain").stdout == ""
    assert "srl_train" not in old.upgrade()
    assert old.call("git", "rev-parse", "HEAD^").stdout.strip() == trained
    for path in ("models/layers/heads.py", "pipeline/learning/matcher/store.py"):
        assert (old / path).read_text().startswith('"""Mine. ')
    assert (old / "pipeline/readers/corpora/mine.py").read_text() == reader
    assert "up to date" in old.call("pairflow", "upgrade").stdout
    assert [path.name for path in (old / "results").iterdir()] == ["laptop.json"]
    assert {entry["run"] for entry in old.read("results/laptop.json")} == {
        "own-bag",
        "tickets-esim",
    }

    assert old.call("pairflow", "predict", "own-bag", PAIRS).stdout == answers
    old.call("pairflow", "export", "own-bag", tmp_path / "again")
    assert_loads(export, project=old.root)
    assert_loads(tmp_path / "again", project=old.root)
    assert {f["kind"] for f in old.json("pairflow", "audit", code=1)["findings"]} == {"stale"}

    assert "train@own-bag" in old.reproduce()
    assert old.first_line() == header
    assert "own-bag" in old.call("pairflow", "verify", "laptop", "--tolerance=0").stdout
    assert old.rows("data/pairs/own.parquet") == rows
    assert old.read("runs/own-bag/metrics.json") == scores
    trace = old.json("pairflow", "lineage", "runs/own-bag/metrics.json", "--rev", trained)
    assert "pipeline/matcher" in trace["stages"]["train@own-bag"]["code"] and not trace["doubts"]
    old.call("git", "reset", "--hard")
    old.call("git", "revert", "--no-edit", "HEAD")
    assert old.call("git", "diff", trained).stdout == ""


@pytest.mark.parametrize("ingested", [True, False])
def test_rows_keep_the_splits_that_the_first_release_gave_them(old, ingested):
    rows = [
        [f"ask {n} {a}", f"ask {n} {b}", int(a < b)] for n in range(90) for a, b in ("ab", "cb")
    ]
    (old / "a.csv").write_text(delimited(rows[:120]))
    old.call("pairflow", "add", "own", "--task=pairs", "--train=a.csv", "--only", "--seed=7")

    def splits():
        old.call("python", "-m", "pipeline", "ingest@own")
        return {(r["left"], r["right"]): r["split"] for r in old.rows("data/pairs/own.parquet")}

    before = splits()
    if ingested:  # rows that came since the last run must not move those that were scored
        (old / "sources/own/train.csv").write_text(delimited(rows[:150]))
    else:  # as in a fresh clone
        shutil.rmtree(old / "data")
    old.commit()
    old.call("pairflow", "upgrade")
    assert old.call("git", "status", "--porcelain").stdout == ""
    (old / "sources/own/train.csv").write_text(delimited(rows[::-1]))
    after = splits()
    assert len(after) == 180 and before.items() <= after.items()


def test_a_conflict_changes_nothing_until_it_is_asked_for(old):
    old.replace("pyproject.toml", '"0.1.0"', '"0.1.0"  # mine')
    before = old.commit()
    assert (
        "conflict with the release in pyproject.toml"
        in old.call("pairflow", "upgrade", code=1).stderr
    )
    assert old.call("git", "diff", before).stdout == ""
    old.call("pairflow", "upgrade", "--markers", code=1)
    assert "<<<<<<<" in (old / "pyproject.toml").read_text()
    shutil.copyfile(ROOT / "pyproject.toml", old / "pyproject.toml")
    old.commit()
    old.call("git", "clone", "--quiet", "--no-local", ".", clone := old.root.with_name("clone"))
    assert "up to date" in Project(clone).call("pairflow", "upgrade").stdout


def test_a_reader_with_an_old_import_can_be_settled_by_hand(old):
    shutil.copyfile(old / "pipeline/ingest/readers/bq.py", old / "pipeline/ingest/readers/mine.py")
    old.set("datasets.sample_bq.ingest.reader", "mine")
    before = old.commit()
    assert "CHANGELOG.md lists the modules" in old.call("pairflow", "upgrade", code=1).stderr
    assert old.call("git", "diff", before).stdout == ""
    old.call("pairflow", "upgrade", "--markers", code=1)
    shutil.copyfile(
        old / "pipeline/readers/corpora/bq.py", old / "pipeline/readers/corpora/mine.py"
    )
    old.call("pairflow", "check", "--fix")


def test_the_second_releases_model_stage_rows_and_promoted_faq_come_through(tmp_path):
    old, question = QuickStart.follow(RELEASES[1], tmp_path), "my login details are lost"
    model, stage, entry = manual_examples("extending.md")
    old.call("pairflow", "append", "help", "sample/faq/more.csv")
    (old / "models/bag.py").write_text(model)
    old.call("pairflow", "add", "own", "--task=pairs", "--train", PAIRS, "--model=bag")
    old.set("runs.own-bag.epochs", 2)
    (old / "pipeline/stages/count.py").write_text(stage)
    (old / "dvc.yaml").write_text((old / "dvc.yaml").read_text() + entry)
    for name in ("README.md", "LICENSE"):
        old.replace(name, "\n", "\nOurs.\n")
    old.call("pairflow", "check", "--fix")
    old.repro()
    old.commit()
    old.call("pairflow", "publish", "mine")
    old.commit()
    old.call("pairflow", "promote", "help-faq")
    old.call("pairflow", "export", "help-faq", export := tmp_path / "export")
    [reply] = old.json("pairflow", "ask", "help-faq", question)
    rows = {name: old.rows(f"data/pairs/{name}.parquet") for name in ("help", "own")}
    scores = old.read("runs/own-bag/metrics.json")

    def assert_as_before(*places):
        for place in places:
            answered = pairflow.load(place).ask(question)
            assert answered.confidence == pytest.approx(reply["confidence"], abs=1e-5)
            assert [a.answer for a in answered.answers] == [a["answer"] for a in reply["answers"]]

    assert_as_before(export, old / "runs/help-faq")
    assert pairflow.load(old / "runs/own-bag").predict([("a", "b")]).shape == (1, 2)
    assert "CHANGELOG.md" in old.upgrade()
    assert all("Ours." in (old / name).read_text() for name in ("README.md", "LICENSE"))
    assert (old / "pipeline/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert not (old / "benchmarks").exists() and (old / "results/mine.json").exists()
    assert_as_before(old / "runs/help-faq")

    old.reproduce()
    assert old.rows("data/pairs/own.parquet") == rows["own"]
    now = old.rows("data/pairs/help.parquet")
    assert [(r["split"], r["left"], r["right"]) for r in now] == [
        (r["split"], r["left"], r["right"]) for r in rows["help"]
    ]
    ids, model = {r["right"]: r["entry"] for r in now}, pairflow.load(export)
    assert {a.answer: a.id for a in model.ask(question, 100).answers} == ids
    assert old.read("runs/own-bag/metrics.json") == scores
    assert old.read("data/counts/own.json") == {"rows": 200}
    old.call("pairflow", "export", "help-faq", tmp_path / "again", "--rev", "production")
    assert_as_before(tmp_path / "again")
    assert old.json("pairflow", "diff", "production")["flipped"]["help-faq"]["compared"] > 9


def test_a_private_faq_that_reindex_put_into_git_is_told_of_and_taken_out(tmp_path):
    old, kept = made_by(RELEASES[1], tmp_path), "sources/help-faq_mined.parquet"
    flags = ["--task=faq", "--train=sample/faq/help.csv", "--only", "--store=dvc"]
    old.call("pairflow", "add", "help", *flags)
    (old / kept).write_bytes(b"texts")
    old.set("faqs.help-faq.mine.keep", kept)
    leaked = old.commit()
    assert kept in [f.artifact for f in audit(old.root).findings if f.kind == "private"]
    said = old.call("pairflow", "upgrade").stderr
    assert f"{kept} is now kept in DVC" in said and f"has it since {leaked[:7]}" in said
    old.commit()
    assert kept not in old.call("git", "ls-files").stdout.split()
    assert (old / kept).read_bytes() == b"texts"
    report = old.json("pairflow", "audit", code=1)
    assert "private" in {w["kind"] for w in report["warnings"]} - {
        f["kind"] for f in report["findings"]
    }


def test_an_unedited_preset_keeps_its_settings_and_is_still_known_as_one(old, tmp_path):
    old.replace("presets/laptop.yaml", "epochs: 3", "epochs: 2")
    old.commit()
    edited = (old / "presets/laptop.yaml").read_text()
    assert "presets/laptop.yaml stays as you have it" in old.call("pairflow", "upgrade").stdout
    assert (old / "presets/laptop.yaml").read_text() == edited
    assert (old / "presets/sample.yaml").read_text() == (ROOT / "presets/sample.yaml").read_text()
    old.copy(tmp_path / "copy").pairflow("add", "help", "--task=faq", "--train", FAQ, "--only")
    old.pairflow("use", "laptop")
    assert "epochs: 2" in (params := (old / "params.yaml").read_text()) and "needs" not in params
    old.pairflow("check")
