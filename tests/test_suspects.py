import json

import numpy as np
import pytest

from pipeline.core.errors import UserError
from pipeline.stages.suspects.evidence import gather
from tests.test_tables import delimited


@pytest.mark.parametrize("symmetric", [True, False])
def test_no_evidence_depends_on_the_rows_own_label(symmetric):
    random = np.random.default_rng(0)
    left, right = ([f"text {n}" for n in random.integers(12, size=60)] for _ in "ab")
    labels = random.integers(2, size=60)
    before = gather(left, right, labels, "en", symmetric).measures
    for row in range(0, 60, 3):
        flipped = labels ^ (np.arange(60) == row)
        after = gather(left, right, flipped, "en", symmetric).measures
        assert after[row] == pytest.approx(before[row]), (left[row], right[row])


@pytest.mark.slow
def test_flipped_labels_come_first_with_their_file_and_line(project, tmp_path):
    random = np.random.default_rng(1)
    rows = []
    for number in range(400):
        left, other = (" ".join(f"word{n}" for n in random.integers(500, size=6)) for _ in "ab")
        rows.append([left, f"{left} please" if number % 2 else other, number % 2])
    flipped = [10, 55, 200, 333]
    for number in flipped:
        rows[number][2] ^= 1
    text = delimited([["q1", "q2", "label"], *([a, b, str(label)] for a, b, label in rows)])
    (tmp_path / "mine.csv").write_text(text)
    project.pairflow("add", "mine", "--task", "pairs", "--train", tmp_path / "mine.csv")
    found = json.loads(project.call("pairflow", "suspects", "mine", "--top", "4", "--json").stdout)
    assert sorted(row["line"] - 2 for row in found) == flipped
    for row in found:
        line = (project / row["file"]).read_text().splitlines()[row["line"] - 1]
        assert line == f"{row['left']},{row['right']},{row['label']}"
        assert row["suggested"] == 1 - row["label"]
    assert project.repro("suspects@mine") == []
    with pytest.raises(UserError, match="no dataset 'other'"):
        project.pairflow("suspects", "other")
    project.pairflow("remove", "mine")
    assert "mine" not in (project / "params.yaml").read_text()
