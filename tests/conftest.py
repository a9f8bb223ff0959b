import os
import shutil
import sys
import sysconfig
import venv
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from filelock import FileLock

from pairflow.launcher import QUIET
from tests.support import ROOT, Project, lay_out, watched_page

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for role in ("AUTHOR", "COMMITTER"):
    os.environ[f"GIT_{role}_NAME"] = "pairflow tests"
    os.environ[f"GIT_{role}_EMAIL"] = "tests@localhost"
for name in [name for name in os.environ if name.startswith(("PAIRFLOW_SEARCH", "PREFECT_"))]:
    del os.environ[name]  # the tests talk only to servers that they start
os.environ.update(QUIET)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile the project anew
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """One worker builds the sample project, while the other takes the files that need none."""
    for item in (item for item in items if item.path.parent.name == "slow"):
        item.add_marker("slow")
    yield  # to `-m`, which leaves some out
    waiting = {item.path for item in items if "built" in item.fixturenames}
    first = min(waiting, default=None)
    items.sort(key=lambda item: (item.path != first, item.path in waiting))


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


def install_wheel(folder):
    """Into an environment that borrows this one's libraries, but not its checkout."""
    Project(ROOT).call(
        sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder
    )
    venv.create(environment := folder / "wheel environment")
    [packages] = environment.glob("lib/*/site-packages")
    install = ["--python", environment / "bin/python", "install", "--no-deps", "--no-index"]
    Project(folder).call(sys.executable, "-m", "pip", *install, next(folder.glob("*.whl")))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return environment / "bin"


@contextmanager
def earlier_runs(project):
    """With PAIRFLOW_TEST_CACHE, DVC's cache outlasts the tests, so only changed stages run."""
    kept, cache = os.environ.get("PAIRFLOW_TEST_CACHE"), project / ".dvc/cache"
    if kept and Path(kept).is_dir():
        shutil.copytree(kept, cache)
    yield
    if kept:
        shutil.copytree(cache, kept, dirs_exist_ok=True, copy_function=copy_if_new)


def copy_if_new(source, target):
    if not Path(target).exists():
        Path(shutil.copy2(source, f"{target}.{os.getpid()}")).replace(target)


@pytest.fixture(scope="session")
def built(shared_folder):
    """The wheel's sample project, run and committed. Tests that change it use `project`."""
    made = Project(shared_folder / "样例 project")
    with FileLock(shared_folder / "built.lock"):
        if not (shared_folder / "built").exists():
            programs = install_wheel(shared_folder)
            Project(shared_folder).call(programs / "pairflow", "init", made.root)
            path = f"{programs}{os.pathsep}{os.environ['PATH']}"
            with earlier_runs(made):
                made.call("dvc", "repro", env={"PAIRFLOW_DATA": "/nonexistent", "PATH": path})
            made.pairflow("scores")  # checks what came from the cache, once for all copies
            made.commit()
            (shared_folder / "built").touch()
    return made


@pytest.fixture
def project(built, tmp_path):
    return built.copy(tmp_path / "project")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        with playwright.chromium.launch(executable_path=program, args=quiet) as launched:
            yield launched


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def bare(tmp_path):
    return lay_out(tmp_path / "bare")


@pytest.fixture(scope="session")
def first_faq(tmp_path_factory):
    from tests.test_entries import Faq

    return Faq(lay_out(tmp_path_factory.mktemp("faq") / "project"))


@pytest.fixture
def added_faq(first_faq, tmp_path):
    """A project with the FAQ `help`, which is not built. Copying one is quicker than `add`."""
    return first_faq.at(first_faq.project.copy(tmp_path / "project"))


@pytest.fixture(scope="session")
def desks(tmp_path_factory):
    """Gives a kind's small project, built and committed. Tests that change it use `desk_of`."""
    from tests.desks import KINDS

    return cache(lambda kind: KINDS[kind].start(tmp_path_factory.mktemp(kind) / "desk"))


@pytest.fixture
def desk_of(desks, tmp_path):
    return lambda kind: desks(kind).copy(tmp_path / "desk")
