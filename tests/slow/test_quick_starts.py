"""What each release's README told a new user to do, and then this release's upgrade."""

import csv
import re
import shlex

import pytest
from openpyxl import Workbook

from lineage.snapshot import Snapshot
from pipeline.learning.differences import flattened
from tests.support import RELEASES, ROOT, Project, released_code


def quick_starts(release):
    """The README's blocks that make a project, less the line that activates the environment."""
    blocks = re.findall(r"```sh\n(.*?)```", (release / "README.md").read_text(), re.S)
    return [re.sub(r"^source .*\n", "", b).splitlines() for b in blocks if "pairflow init" in b]


def follow(release, lines):
    """Runs them with that release as the installed one."""
    installed = 'set -e; pairflow() { python -m pairflow "$@"; }'
    return release.call("sh", "-c", "\n".join([installed, *lines])).stdout


def write_users_pairs(folder):
    """The files that the first release's quick start leaves to its reader."""
    with (ROOT / "sample/bq/test.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "pairs.xlsx")
    (folder / "new.csv").write_text("".join(f"{a},{b}\n" for a, b, _ in rows[:4]), "utf-8")


def settings_used(project):
    """Each setting as its stage read it, with the defaults that params.yaml leaves out."""
    snapshot = Snapshot(project.root)
    receipts = filter(None, map(snapshot.receipt, snapshot.graph))
    return {key: value for one in receipts for key, value in flattened(one.get("settings", {}))}


def upgraded(project):
    project.commit()
    settings = (project / "params.yaml").read_text()
    project.call("pairflow", "upgrade")
    assert (project / "params.yaml").read_text() == settings
    assert (project / "pairflow/cli.py").read_text() == (ROOT / "pairflow/cli.py").read_text()
    assert project.call("git", "status", "--porcelain").stdout == ""


@pytest.mark.parametrize("commit", RELEASES)
def test_a_quick_start_upgrades_and_reproduces_with_its_settings(commit, tmp_path):
    release, desk = Project(released_code(tmp_path / "release", commit)), Project(tmp_path / "desk")
    write_users_pairs(tmp_path)
    own_data = quick_starts(release)[0]
    said = follow(release, own_data)
    before = settings_used(desk)
    upgraded(desk)
    assert desk.repro()
    after = settings_used(desk)
    assert (shared := after.keys() & before.keys())
    assert {key: after[key] for key in shared} == {key: before[key] for key in shared}
    assert desk.json("pairflow", "audit")["findings"] == []
    first_line = desk.call(*shlex.split(own_data[-1])).stdout.splitlines()[0]
    assert first_line in said.splitlines()


def test_the_first_releases_study_upgrades_with_its_settings(tmp_path):
    """Its other lines download public corpora, and train for an hour."""
    release = Project(released_code(tmp_path / "release"))
    follow(release, quick_starts(release)[1][:1])
    upgraded(Project(tmp_path / "study"))
