"""Bootstrap intervals, and paired randomisation tests between answers to the same rows.

Rows that share a question are not independent, so the unit that is drawn is a group of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.learning.scores import ranking_by_question

DRAWS = 2000
SIGNIFICANT = 0.05
"""A gap whose p is below this counts as more than noise."""
TITLES = {
    "accuracy": "accuracy",
    "f1": "F1",
    "macro_f1": "macro F1",
    "weighted_f1": "weighted F1",
    "auc": "AUC",
    "map": "MAP",
}
FAQ_TITLES = {"p_at_1": "P@1", "mrr": "MRR", "hit_at_10": "hit@10"}
STORED = "stored_found"
"""The share of a FAQ's own questions that get their answer. Only a changed answer lowers it."""
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Scored:
    """One split's predictions."""

    labels: np.ndarray  # [rows]
    groups: np.ndarray | None  # [rows] the question whose answers are ranked; None for pairs
    probabilities: np.ndarray  # [seeds, rows, classes]
    clusters: np.ndarray | None = None  # [rows] for pairs: those that share a question

    @property
    def units(self) -> np.ndarray:
        """For each row, the number of the unit that it is drawn with."""
        names = self.clusters if self.groups is None else self.groups
        if names is None:
            return np.arange(len(self.labels))
        return np.unique(names, return_inverse=True)[1]

    @property
    def deciding(self) -> str:
        """The score to choose by. Accuracy says little of a ranking, or of three classes."""
        if self.probabilities.shape[-1] > 2:
            return "macro_f1"
        return "map" if self.groups is not None and self.labels.any() else "accuracy"


@dataclass(frozen=True)
class Draws:
    parts: np.ndarray  # [units, seeds, cells]
    """Each unit's right, true and predicted rows by class; then MAP's numerator and denominator."""
    scores: dict[str, np.ndarray]
    """In every draw, as the mean over seeds. Runs on the same rows get the same draws."""

    def observed(self, name: str) -> float:
        """The score on the rows as they are."""
        return float(_scores(self.parts.sum(0))[name].mean())


@dataclass(frozen=True)
class Difference:
    low: float
    high: float
    p: float


def intervals(test: Scored) -> dict[str, tuple[float, float]]:
    """The 95% interval of each score that these rows have, under its name in metrics.json."""
    two = test.probabilities.shape[-1] == 2
    return {
        name: interval(values)
        for name, values in resample(test).scores.items()
        if not np.isnan(values).all() and (two or name != "f1")
    }


def resample(test: Scored) -> Draws:
    parts = _parts(test)
    sums = draw_sums(parts.reshape(len(parts), -1))
    scores = _scores(sums.reshape(DRAWS, *parts.shape[1:]))
    return Draws(parts, {name: values.mean(1) for name, values in scores.items()})


def draw_sums(parts: np.ndarray) -> np.ndarray:
    """[units, cells] to [DRAWS, cells]: the sums over units that are drawn with replacement."""
    units = len(parts)
    sums = [
        np.array([np.bincount(draw, minlength=units) for draw in drawn], dtype=float) @ parts
        for drawn in _random(units, units)
    ]
    return np.concatenate(sums)


def interval(values: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the draws."""
    low, high = np.nanquantile(values, [0.025, 0.975])
    return float(low), float(high)


def compare(ours: Draws, theirs: Draws, name: str) -> Difference:
    """p is how often exchanging the two runs' answers, unit by unit at random, gives a gap as wide.

    Unlike a p read off the bootstrap, it holds even where the runs differ on very few units. Where
    a run has several seeds, each exchange also gets the gap that other seeds might have made.
    """
    p = _exchange(ours.parts, theirs.parts, name)
    return Difference(*interval(ours.scores[name] - theirs.scores[name]), p)


def lead(ours: Scored, theirs: Scored, name: str) -> tuple[float, float]:
    """Our score less theirs, and the p of `compare`, without the cost of an interval."""
    first, second = _parts(ours), _parts(theirs)
    a, b = (_scores(parts.sum(0))[name].mean() for parts in (first, second))
    return float(a - b), _exchange(first, second, name)


def exchange_p(differences: np.ndarray) -> float:
    """The same test for a score that is a sum over units, from each unit's difference."""
    swaps = differences[differences != 0]
    return _as_wide(swaps.sum() - 2 * _exchanged(swaps), swaps.sum())


def _exchange(ours: np.ndarray, theirs: np.ndarray, name: str) -> float:
    first, second = ours.mean(1), theirs.mean(1)
    moved = _exchanged((second - first)[(first != second).any(1)])
    a, b = first.sum(0), second.sum(0)
    gaps = _scores(a + moved)[name] - _scores(b - moved)[name]
    gaps += _seed_noise([_scores(parts.sum(0))[name] for parts in (ours, theirs)])
    return _as_wide(gaps, _scores(a)[name] - _scores(b)[name])


def _seed_noise(by_seed: list[np.ndarray]) -> np.ndarray:
    """Draws the gap between two runs' means that the choice of seeds alone would give.

    It follows Student's t with the runs' pooled variance, so a run with one seed is taken to vary
    as the other does. If both have one, nothing is known of it, and the gaps are zero.
    """
    if not (freedom := sum(len(scores) - 1 for scores in by_seed)):
        return np.zeros(DRAWS)
    variance = sum(np.var(scores) * len(scores) for scores in by_seed) / freedom
    scale = np.sqrt(variance * sum(1 / len(scores) for scores in by_seed))
    noise: np.ndarray = scale * np.random.default_rng(2).standard_t(freedom, DRAWS)
    return noise


def _exchanged(swaps: np.ndarray) -> np.ndarray:
    return np.concatenate([chosen @ swaps for chosen in _random(2, len(swaps))])


def _as_wide(gaps: np.ndarray, seen: float) -> float:
    return (int((abs(gaps) >= abs(seen) - 1e-12).sum()) + 1) / (DRAWS + 1)


def _parts(test: Scored) -> np.ndarray:
    seeds, _, classes = test.probabilities.shape
    unit, labels = test.units, test.labels
    parts = np.zeros((unit.max() + 1, seeds, 3 * classes + 2))
    for seed, probabilities in enumerate(test.probabilities):
        predicted = probabilities.argmax(1)
        np.add.at(parts[:, seed], (unit, labels), predicted == labels)
        np.add.at(parts[:, seed], (unit, classes + labels), 1)
        np.add.at(parts[:, seed], (unit, 2 * classes + predicted), 1)
        if test.groups is not None:
            ranked = ranking_by_question(labels == classes - 1, probabilities[:, -1], unit)
            for question, (precision, *_) in ranked.items():
                parts[question, seed, -2:] = precision, 1
    return parts


def _random(below: int, width: int) -> Iterator[np.ndarray]:
    """DRAWS rows of whole numbers, a few at a time."""
    random, step = np.random.default_rng(1), max(1, _CELLS_AT_ONCE // max(width, 1))
    for first in range(0, DRAWS, step):
        yield random.integers(below, size=(min(step, DRAWS - first), width))


def _scores(total: np.ndarray) -> dict[str, np.ndarray]:
    right, true, predicted = np.split(total[..., :-2], 3, -1)
    f1 = 2 * right / np.maximum(true + predicted, 1)
    return {
        "accuracy": right.sum(-1) / true.sum(-1),
        "f1": f1[..., -1],
        "macro_f1": f1.mean(-1),
        "weighted_f1": (f1 * true).sum(-1) / true.sum(-1),
        # A draw with no answerable question has none.
        "map": total[..., -2] / np.where(total[..., -1], total[..., -1], np.nan),
    }
