"""The gate's statistics, on made-up answers. tests/slow/test_gate.py has real retrainings."""

import numpy as np
import pytest
from scipy.stats import ttest_rel

from lineage.kinds.pairs import PairRun
from lineage.kinds.run import Outcome
from lineage.noise import CONFIDENCE, clear_fall
from lineage.rivalry import fall
from lineage.standard import decay

MARGIN = 0.02


class Answers(PairRun):
    """A model of two classes that is right on the marked rows, which are half dev and half test."""

    _classes = ["no", "yes"]

    def __init__(self, right, copies=1, first=0):
        super().__init__("made-up", None)
        self.rows = [
            Outcome((n, copy), (n % 2,), n % 2 ^ (not is_right), 1, {"cluster": n})
            for n, is_right in enumerate(right, first)
            for copy in range(copies)
        ]

    def outcomes(self, split, every_seed=False):
        return [row for row in self.rows if (row.key[0] % 4 < 2) == (split == "dev")]


def retrained(rows, broken, fixed, copies=1):
    """Two models that differ on so many rows, in a random order."""
    pairs = [(1, 0)] * broken + [(0, 1)] * fixed + [(1, 1)] * (rows - broken - fixed)
    return [Answers(right, copies) for right in np.random.default_rng(1).permutation(pairs).T]


def test_the_noise_of_an_accuracy_is_that_of_the_paired_t_test():
    old, new = retrained(40, broken=18, fixed=2)
    test = ttest_rel(
        *([int(r.is_right) for r in run.rows] for run in (old, new)), alternative="greater"
    )
    fallen = clear_fall(new, old.rows, new.rows, MARGIN)
    assert 0.4 - fallen.noise == pytest.approx(test.confidence_interval(CONFIDENCE).low)


@pytest.mark.parametrize(
    ("rows", "broken", "fixed", "copies", "is_clear"),
    [
        (163, 20, 12, 1, False),  # five points
        (163 * 20, 20 * 20, 12 * 20, 1, True),
        (163, 20, 12, 20, False),  # the same questions over again are no more evidence
        (163, 45, 12, 1, True),
        (4000, 60, 0, 1, False),  # certain, but within the margin
        (4, 4, 0, 1, True),
        (1, 1, 0, 1, True),
    ],
)
def test_a_fall_counts_once_it_is_past_the_margin_and_the_noise(
    rows, broken, fixed, copies, is_clear
):
    assert bool(fall(*retrained(rows, broken, fixed, copies), ("dev", "test"), MARGIN)) == is_clear


def nights(levels, rows=300, step=0):
    """Gives a model for each level of accuracy. Each night, `step` rows give way to new ones."""
    random = np.random.default_rng(1)
    hardness = random.random(rows + step * len(levels))
    for night, level in enumerate(levels):
        chance = np.clip((level - hardness[night * step :][:rows]) / 0.4 + 0.5, 0, 1)
        yield Answers(random.random(rows) < chance, first=night * step)


@pytest.mark.parametrize("step", [0, 8])
def test_slow_decay_is_stopped_until_a_person_accepts_it(tmp_path, step):
    accepted, *later = nights(np.linspace(0.8, 0.5, 31), step=step)
    for new in later:
        assert not fall(accepted, new, ("dev", "test"), MARGIN)
        if fallen := decay(tmp_path, accepted, new, MARGIN):
            break
        accepted = new
    assert fallen and fallen.old - fallen.new < 0.15
    assert decay(tmp_path, accepted, new, MARGIN) == fallen
    assert decay(tmp_path, new, new, MARGIN) is None


def test_a_clear_gain_raises_the_standard_and_noise_does_not_trip_it(tmp_path):
    accepted, *later = nights([0.6] * 6 + [0.8] * 6 + [0.6])
    for new in later[:-1]:
        assert decay(tmp_path, accepted, new, MARGIN) is None
        accepted = new
    assert decay(tmp_path, accepted, later[-1], MARGIN).old > 0.75


def test_accuracy_does_not_count_where_answers_are_ranked():
    """One of ten answers is right. The new model ranks as well, but says yes more often."""

    def answered(n, bias):
        chance = bias + (0.9 if n % 20 == 0 else 0.45 if n % 10 < 2 else 0.1)
        chances = np.array([[1 - chance, chance]])
        return Outcome((n,), (int(n % 10 == 0),), int(chance > 0.5), 1, {"group": n // 10}, chances)

    run = Answers([])
    old, new = ([answered(n, bias) for n in range(400)] for bias in (0, 0.08))
    assert run.score(old)["accuracy"] - run.score(new)["accuracy"] == pytest.approx(0.05)
    assert clear_fall(run, old, new, 0.03) is None
