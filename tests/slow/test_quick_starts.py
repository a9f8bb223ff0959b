"""What each release's README told a new user to do, and then this release's upgrade.

test_upgrade.py follows the first two releases' quick starts, and adds a user's own code to them.
"""

import csv
import re
import shlex

import pytest
from openpyxl import Workbook

from lineage.snapshot import Snapshot
from pipeline.core.params import read_yaml
from pipeline.learning.differences import flattened
from tests.support import RELEASES, ROOT, Project, released_code


class QuickStart(Project):
    @classmethod
    def follow(cls, commit, folder, name="desk", until="dvc repro"):
        """Runs the README's lines that make this project, with that release installed."""
        release = Project(released_code(folder / "release", commit))
        write_users_pairs(folder)
        blocks = re.findall(r"```sh\n(.*?)```", (release / "README.md").read_text(), re.S)
        block = next(block for block in blocks if f"pairflow init ../{name}" in block)
        lines = re.sub(r"^source .*\n", "", block.partition(until)[0])
        release.call("sh", "-c", f'set -e; pairflow() {{ python -m pairflow "$@"; }}\n{lines}')
        project = cls(folder / name)
        project.last_command = shlex.split(block.splitlines()[-1])
        return project

    def upgrade(self):
        """Checks that params.yaml keeps every choice and loses its wiring. Returns the output."""
        if self.call("git", "status", "--porcelain").stdout:
            self.commit()
        before = dict(flattened(read_yaml(self / "params.yaml")))
        output = self.call("pairflow", "upgrade").stdout
        after = dict(flattened(read_yaml(self / "params.yaml")))
        assert {key: value for key, value in after.items() if value != {} or key in before} == {
            key: value
            for key, value in before.items()
            if value != "pipeline/none" and ".needs." not in key
        }
        assert (self / "pairflow/cli.py").read_text() == (ROOT / "pairflow/cli.py").read_text()
        assert self.call("git", "status", "--porcelain").stdout == ""
        return output

    def first_line(self):
        return self.call(*self.last_command).stdout.splitlines()[0]

    def settings_used(self):
        """Gives each setting as its stage read it, with the defaults that params.yaml lacks."""
        snapshot = Snapshot(self.root)
        receipts = filter(None, map(snapshot.receipt, snapshot.graph))
        return dict(pair for receipt in receipts for pair in flattened(receipt.get("settings", {})))

    def reproduce(self):
        """Runs it again after the upgrade, which must change no setting. Returns the stages."""
        before, stages = self.settings_used(), self.repro()
        after = self.settings_used()
        assert (shared := after.keys() & before.keys())
        assert {key: after[key] for key in shared} == {key: before[key] for key in shared}
        assert self.json("pairflow", "audit")["findings"] == []
        return stages


def write_users_pairs(folder):
    """Writes the files that the first release's quick start leaves to its reader."""
    with (ROOT / "sample/bq/test.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(folder / "pairs.xlsx")
    (folder / "new.csv").write_text("".join(f"{a},{b}\n" for a, b, _ in rows[:4]), "utf-8")


@pytest.mark.parametrize("commit", RELEASES[2:])
def test_a_quick_start_upgrades_with_its_settings_and_published_results(commit, tmp_path):
    desk = QuickStart.follow(commit, tmp_path)
    desk.repro()
    desk.commit()
    desk.call("pairflow", "publish", "ours")
    answer = desk.first_line()
    desk.upgrade()
    assert desk.first_line() == answer  # from the model that the release stored
    assert desk.reproduce()
    assert desk.first_line() == answer
    assert "help-faq" in desk.call("pairflow", "verify", "ours", "--tolerance=1").stdout


def test_the_first_releases_study_upgrades_with_its_settings(tmp_path):
    """Its other lines download public corpora, and train for an hour."""
    QuickStart.follow(RELEASES[0], tmp_path, "study", until="pairflow run").upgrade()
