"""Helpers that drive a project as a user does."""

import json
import os
import re
import shutil
import subprocess
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from lineage.status import Status, dvc_repo
from pairflow.cli import app
from pipeline.__main__ import main as run_stage
from pipeline.core.declarations import read_stage
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.wiring import write_wiring

ROOT = Path(__file__).resolve().parent.parent
RELEASES = ["2f986d3", "8ad7fdc", "9306352", "4482ce6", "554cdf2a"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_CHECKED = ("train@", "faq_mine@", "derived_check@")


def real_data(folder):
    path = Path(os.environ.get("PAIRFLOW_DATA", "/nonexistent"), folder)
    if not path.is_dir():
        pytest.skip(f"PAIRFLOW_DATA has no {folder}")
    return path


def pairflow(*arguments):
    """The command line in this process, which is quicker. A mistake raises its UserError."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def preset(name):
    return read_yaml(ROOT / "presets" / f"{name}.yaml")


@dataclass
class Project:
    root: Path

    def __truediv__(self, path):
        return self.root / path

    def call(self, *command, code=0, env=None):
        """Runs a command in the project, and checks its exit code."""
        done = subprocess.run(
            command, cwd=self.root, env=os.environ | (env or {}), capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *command, code=0):
        return json.loads(self.call(*command, "--json", code=code).stdout)

    def pairflow(self, *arguments):
        with chdir(self.root):
            return pairflow(*arguments)

    def repro(self, *arguments):
        """The stages whose commands DVC really ran. `build` is quicker."""
        output = self.call("dvc", "repro", *arguments).stdout
        return re.findall(r"^> python -m pipeline (\S+)", output, re.MULTILINE)

    def stages(self, *names):
        """Runs stages in this process, without DVC, after the checks that they wait for."""
        with chdir(self.root):
            for name in names:
                declared = read_stage(name) if name.startswith(_CHECKED) else None
                for path in declared.deps if declared else ():
                    if path.startswith("data/checks/") and not Path(path).exists():
                        dataset = Path(path).stem
                        is_derived = read_stage(derived := f"derived_check@{dataset}")
                        self.stages(derived if is_derived else f"check@{dataset}")
                run_stage([name])

    def build(self, target=None):
        """As `dvc repro` does, but in this process, which takes a fifth of the time."""
        ran = []
        with dvc_repo(self.root) as repo:
            status = Status(repo, [target] if target else [])
            for name in status.to_run():
                if status.is_stale(name):
                    run_stage([name])
                    ran.append(name)
            repo.commit(target, with_deps=bool(target), force=True)
        return ran

    def set(self, path, value, rewire=True):
        """Edits params.yaml, where None deletes. wiring.yaml follows, unless that is a mistake."""
        params = read_yaml(self / "params.yaml")
        *parents, last = path.split(".")
        section = params
        for key in parents:
            section = section.setdefault(key, {})
        if value is None:
            del section[last]
        else:
            section[last] = value
        YAML().dump(params, self / "params.yaml")
        if rewire and (self / "wiring.yaml").exists():
            with suppress(UserError):
                write_wiring(self.root, models=path.startswith("runs"))

    def drop_baselines(self):
        """The untrained encoder takes seconds to load, at each change of its dataset."""
        self.set("untrained", {})

    def replace(self, path, old, new):
        text = (self / path).read_text()
        assert old in text
        (self / path).write_text(text.replace(old, new, 1))

    def read(self, path):
        return json.loads((self / path).read_text())

    def rows(self, path):
        return pq.read_table(self / path).to_pylist()

    def commit(self, message="Record a run"):
        self.call("git", "add", "--all")
        self.call("git", "commit", "--quiet", "--allow-empty", "--message", message)
        return self.call("git", "rev-parse", "HEAD").stdout.strip()

    def copy(self, folder):
        shutil.copytree(self.root, folder, symlinks=True)
        return type(self)(folder)


def lay_out(folder, name="sample"):
    """A project's files, without git or DVC: enough for `Project.stages`."""
    folder.mkdir(exist_ok=True)
    for part in ("dictionaries", "models", "pipeline", "sample"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    for part in (".dvcignore", "dvc.yaml", "wiring.yaml"):
        shutil.copy(ROOT / part, folder)
    (folder / "pairflow").mkdir()
    (folder / "pairflow/cli.py").touch()  # by which a project is recognised
    shutil.copy(ROOT / "presets" / f"{name}.yaml", folder / "params.yaml")
    if name != "sample":
        write_wiring(folder)
    return Project(folder)


def manual_examples(page):
    """The page's Python and YAML blocks."""
    return re.findall(r"```(?:python|yaml)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def released_code(folder, commit=RELEASES[0]):
    done = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip("this history lacks that release")
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=done.stdout, check=True)
    return folder


def watched_page(browser):
    """It lists its `errors` and what it `asked` for, and keeps to loopback."""
    page = browser.new_page(viewport={"width": 1360, "height": 1000})
    page.errors, page.asked = [], []
    page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("request", lambda request: page.asked.append(request.url))
    page.route(re.compile(r"https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    return page
