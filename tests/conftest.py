import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from pairflow.launcher import QUIET
from tests.support import Project, lay_out

os.environ.update(QUIET)
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for role in ("AUTHOR", "COMMITTER"):
    os.environ[f"GIT_{role}_NAME"] = "pairflow tests"
    os.environ[f"GIT_{role}_EMAIL"] = "tests@localhost"
for name in [name for name in os.environ if name.startswith(("PAIRFLOW_SEARCH", "PREFECT_API"))]:
    del os.environ[name]  # the tests talk only to servers that they start
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def built(shared_folder):
    """The sample project after `dvc repro` and a commit. Tests that change it use `project`."""
    made = Project(shared_folder / "样例 project")
    with FileLock(shared_folder / "built.lock"):
        if not (shared_folder / "built").exists():
            subprocess.run(["pairflow", "init", made.root], check=True)
            made.call("dvc", "repro", env={"PAIRFLOW_DATA": "/nonexistent"})
            made.commit()
            (shared_folder / "built").touch()
    return made


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "project")


@pytest.fixture
def bare(tmp_path):
    return lay_out(tmp_path / "bare")
