"""Commands that change a project lose nothing: side by side, during a run, or when killed."""

import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from flows.processes import alone
from pairflow.datasets import storage
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from tests.support import ROOT
from tests.test_add import FAQ, add
from tests.test_growth import append, clusters, splits
from tests.test_tables import delimited


def started(project, *command):
    return subprocess.Popen(
        [sys.executable, *command],
        cwd=project.root,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_for(process, words):
    assert any(words in line for line in process.stdout), f"it ended without {words!r}"


@pytest.fixture
def versioned(bare):
    shutil.copy(ROOT / ".gitignore", bare.root)
    bare.call("git", "init", "--quiet")
    (bare / ".dvc").mkdir()
    (bare / ".dvc/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    (bare / ".dvc/.gitignore").write_text("/tmp\n/cache\n")
    return bare


def test_two_adds_at_once_keep_both_datasets(bare):
    (bare / "a.csv").write_text(delimited(clusters(0, 30)))
    command = [
        "-P",
        "-c",
        "from pairflow.cli import main; main()",
        "add",
        "--task=pairs",
        "--train=a.csv",
    ]
    with editing(bare.root):  # so that both are sure to start before either has saved
        other = started(bare, *command, "other")
        wait_for(other, "Waiting for it to end")
        add(bare, delimited(clusters(30, 60)))
    assert other.wait() == 0, other.stdout.read()
    assert {"mine-esim", "other-esim"} <= read_yaml(bare / "params.yaml")["runs"].keys()
    bare.stages("ingest@mine", "ingest@other")


def test_a_draft_never_saves_over_a_newer_edit(bare):
    first, second = Draft(bare.root), Draft(bare.root)
    first.params["one"], second.params["two"] = 1, 2
    first.save()
    with pytest.raises(UserError, match=r"params\.yaml changed while this command ran"):
        second.save()
    assert read_yaml(bare / "params.yaml")["one"] == 1


def assert_edits_are_refused(project, message):
    def state():
        return {p: p.read_bytes() for p in project.root.glob("sources/*/*")} | {
            name: (project / name).read_bytes() for name in ("params.yaml", "dvc.yaml")
        }

    before = state()
    for edit in (
        lambda: add(project, delimited(clusters(0, 40)), name="more"),
        lambda: append(project, delimited(clusters(30, 40))),
        lambda: project.pairflow("remove", "mine"),
    ):
        with pytest.raises(UserError, match=message):
            edit()
    assert state() == before


def test_edits_are_refused_during_a_run(versioned):
    add(versioned, delimited(clusters(0, 30)))
    with alone(versioned.root):
        assert_edits_are_refused(versioned, "`pairflow run` is running")
    draft = Draft(versioned.root)
    draft.definition["stages"]["slow"] = {"cmd": "echo under way && read line", "deps": ["sources"]}
    draft.save()
    run = started(versioned, "-m", "dvc", "repro", "slow")
    try:
        wait_for(run, "under way\n")
        assert_edits_are_refused(versioned, rf"DVC \(process {run.pid}\) is running")
    finally:
        said = run.communicate("go on\n")[0]
    assert run.returncode == 0, said
    assert append(versioned, delimited(clusters(30, 40)))["new"] == 20


def test_a_kill_at_any_step_of_a_replacement_leaves_the_old_dataset_or_the_new(bare, tmp_path):
    """The new one differs in format, task and runs, so that no mixture of the two could run."""
    shutil.copytree(ROOT / "presets", bare / "presets")
    add(bare, delimited(FAQ), "--only", "--model", "msmm", task="qa")
    old, new = splits(bare).keys(), {(a, b) for a, b, _ in clusters(0, 30)}
    (bare / "a.tsv").write_text(delimited(clusters(0, 30), delimiter="\t"))
    killed, seen = [], set()

    def copying_first(move):
        """A copy from just before a step is what a kill there leaves, as no clean-up has run."""

        def moved(source, target):
            killed.append(bare.copy(tmp_path / f"killed {next(numbers)}"))
            return move(source, target)

        return moved

    numbers = count()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, copying_first(getattr(Path, name)))
        bare.pairflow("add", "mine", "--task=pairs", "--train=a.tsv", "--replace")
    for project in killed:
        Draft(project.root).check(models=False)
        replaced = "mine-esim" in read_yaml(project / "params.yaml")["runs"]
        assert splits(project).keys() == (new if replaced else old)
        seen.add(replaced)
        project.pairflow("append", "mine")
        assert [path.name for path in project.root.glob("sources/*")] == ["mine"]
        assert "incoming" not in (project / "params.yaml").read_text()
        kept = [*project.root.glob("sources/mine/*.csv"), *project.root.glob(".pairflow/r*/*.csv")]
        assert [path.read_text() for path in kept] == [delimited(FAQ)]
    assert seen == {False, True} and len(killed) > 5


def test_sources_can_live_in_dvc_and_never_reach_git(versioned):
    def in_git():
        versioned.commit()
        return versioned.call("git", "ls-files", "sources").stdout.split()

    assert "goes into git" in add(versioned, delimited(clusters(0, 30))).stderr
    assert "sources/mine/train.csv" in versioned.call("git", "ls-files").stdout
    versioned.commit()
    said = add(versioned, delimited(clusters(0, 30)), "--replace", "--store", "dvc").stderr
    assert "kept in DVC" in said and "Earlier commits still hold" in said
    append(versioned, delimited(clusters(30, 40)))
    assert in_git() == ["sources/.gitignore", "sources/mine.dvc"]
    before = splits(versioned)
    shutil.rmtree(versioned / "sources/mine")
    versioned.call("dvc", "checkout", "sources/mine.dvc")
    assert splits(versioned) == before and len(before) == 80


def test_a_large_source_goes_to_dvc_unasked(versioned):
    folder, large = versioned / "sources/mine", 11 * 2**20
    assert storage.choose_store(versioned.root, folder, large, None) == "dvc"
    assert storage.choose_store(versioned.root, folder, large, "git") == "git"
    assert storage.choose_store(versioned.root, folder, 1000, None) == "git"
    (versioned / ".gitignore").write_text("/sources/\n")
    with pytest.raises(UserError, match="git does not ignore"):
        storage.choose_store(versioned.root, folder, 1000, "dvc")
