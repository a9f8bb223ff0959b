"""Bootstrap intervals, and paired tests between runs on one test split.

The unit that is drawn is the question where rows come in groups, since one question's rows are not
independent; else it is the row. With several seeds, a draw's score is the mean over the seeds.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.report.runs import Scored
from pipeline.scores import by_class, ranking_by_question

DRAWS = 2000
_CELLS_AT_ONCE = 4_000_000

Draws = dict[str, np.ndarray]
"""Each score's value in every draw. Runs on the same rows get the same draws, so they pair up."""


@dataclass(frozen=True)
class Difference:
    low: float
    high: float
    p: float


def resample(test: Scored) -> Draws:
    seeds, rows, classes = test.probabilities.shape
    unit = (
        np.arange(rows) if test.groups is None else np.unique(test.groups, return_inverse=True)[1]
    )
    units = int(unit.max()) + 1
    # What each unit adds to the confusion matrix, then to MAP's numerator and denominator.
    parts = np.zeros((units, seeds, classes**2 + 2))
    for seed, probabilities in enumerate(test.probabilities):
        np.add.at(parts[:, seed], (unit, test.labels * classes + probabilities.argmax(1)), 1)
        if test.groups is not None:
            ranked = ranking_by_question(test.labels == classes - 1, probabilities[:, -1], unit)
            for question, (precision, *_) in ranked.items():
                parts[question, seed, -2:] = precision, 1

    random, step = np.random.default_rng(1), max(1, _CELLS_AT_ONCE // units)
    sums = []
    for first in range(0, DRAWS, step):
        drawn = random.integers(units, size=(min(step, DRAWS - first), units))
        counts = np.array([np.bincount(draw, minlength=units) for draw in drawn], dtype=float)
        sums.append(counts @ parts.reshape(units, -1))
    total = np.concatenate(sums).reshape(DRAWS, seeds, -1)
    matrices = total[..., :-2].reshape(DRAWS, seeds, classes, classes)
    f1, support = by_class(matrices)["f1"], matrices.sum(-1)
    draws = {
        "accuracy": matrices.trace(axis1=-2, axis2=-1) / support.sum(-1),
        "f1": f1[..., -1],
        "macro_f1": f1.mean(-1),
        "weighted_f1": (f1 * support).sum(-1) / support.sum(-1),
    }
    if test.groups is not None:  # a draw with no answerable question has no MAP
        draws["map"] = total[..., -2] / np.where(total[..., -1], total[..., -1], np.nan)
    return {name: values.mean(1) for name, values in draws.items()}


def interval(values: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the draws."""
    low, high = np.nanquantile(values, [0.025, 0.975])
    return float(low), float(high)


def compare(ours: np.ndarray, theirs: np.ndarray) -> Difference:
    """Two-sided: twice the share of the draws in which the difference has the rarer sign."""
    differences = ours - theirs
    rarer = min((differences <= 0).sum(), (differences >= 0).sum())
    return Difference(*interval(differences), min(1.0, 2 * (int(rarer) + 1) / (DRAWS + 1)))
