"""A kill or a full disk loses nothing. tests/test_sources.py cuts a download short."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import chdir

import psutil
import pytest
from dvc.repo import Repo

from pipeline.core.declarations import read_graph, read_stage
from pipeline.core.errors import reporting_errors
from pipeline.core.hashing import Hasher

RUN = "sample_bq-mriim"


def outputs(project):
    hash_of = Hasher(project.root)
    return {
        path: hash_of(path) for stage in read_graph(project.root).values() for path in stage.outs
    }


def recover(project):
    with chdir(project.root), Repo() as repo:
        repo.checkout(["dvc.yaml"], force=True)
    project.call("git", "checkout", "runs")


@pytest.mark.slow
def test_a_kill_during_any_stage_leaves_the_last_results_recoverable(project):
    before = outputs(project)
    one_of_each = {
        name.partition("@")[0]: stage for name, stage in read_graph(project.root).items()
    }
    for stage in one_of_each.values():
        command = [sys.executable, "-m", "dvc", "repro", "--force", "--single-item", stage.name]
        dvc = psutil.Popen(
            command, cwd=project.root, start_new_session=True, stdout=subprocess.DEVNULL
        )
        while not any(stage.name in child.cmdline() for child in dvc.children(recursive=True)):
            assert dvc.poll() is None
            time.sleep(0.02)
        os.killpg(dvc.pid, signal.SIGKILL)
        dvc.wait()
        half_written = project / stage.outs[0]
        half_written.parent.mkdir(parents=True, exist_ok=True)
        half_written.write_bytes(b"half")
        recover(project)
        assert outputs(project) == before, stage.name
    assert project.repro("--force", "--single-item", "ingest_ewt") == ["ingest_ewt"]
    assert project.repro() == ["report"]


@pytest.mark.parametrize(
    "stage", ["ingest@sample_bq", "word2vec@sample_bq", f"train@{RUN}", f"evaluate@{RUN}", "report"]
)
def test_a_full_disk_is_named_and_leaves_the_last_results_recoverable(project, stage):
    """A limit on a file's size makes writes fail half-way, as a full disk does."""
    before, usual = outputs(project), resource.getrlimit(resource.RLIMIT_FSIZE)
    project.set(f"runs.{RUN}.epochs", 1)
    with chdir(project.root):
        read_stage(stage)  # keeps the parsed dvc.yaml, so that the stage's own write is what fails
    resource.setrlimit(resource.RLIMIT_FSIZE, (6000, usual[1]))
    try:
        with pytest.raises(SystemExit, match="Free some space"), reporting_errors():
            project.stages(stage)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not any((project / path).exists() for path in read_graph(project.root)[stage].outs)
    recover(project)
    assert outputs(project) == before
    project.stages(stage)
    receipt, now = project.read(read_graph(project.root)[stage].receipt), outputs(project)
    assert receipt["outputs"] and receipt["outputs"].items() <= now.items()
    if RUN not in stage and stage != "report":  # whose params and times have not changed
        assert receipt["outputs"].items() <= before.items()
