"""Tells a fall in a score from the noise of a retraining.

A retrained model gets some rows newly right and others newly wrong, so on a few hundred rows its
score moves by points. The grouped jackknife gives that movement's standard error for any score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from lineage.kinds.run import Outcome, Run
from pipeline.learning.bootstrap import STORED

CONFIDENCE = 0.99
"""How sure it must be that a score truly fell by more than the margin."""
_GROUPS = 40


@dataclass(frozen=True)
class Fall:
    score: str
    rows: int
    old: float
    new: float
    noise: float
    """How much of the gap chance can explain."""

    def __str__(self) -> str:
        return (
            f"{self.score} fell from {self.old:.4f} to {self.new:.4f} on the same {self.rows:,} "
            f"rows, which is past the margin and the noise of {self.noise:.4f}"
        )


def clear_fall(
    run: Run, old: Sequence[Outcome], new: Sequence[Outcome], margin: float
) -> Fall | None:
    """Finds the first score whose fall is more than the margin and its noise together.

    `old` and `new` are two models' answers to the same rows, in the same order.
    """
    if not new:
        return None
    before, now = run.score(old), run.score(new)
    shared = [name for name in (*run.SCORES, STORED) if name in before and name in now]
    if "map" in shared:  # among mostly wrong answers, it moves with each retraining's bias
        shared.remove("accuracy")
    if not (fallen := [name for name in shared if before[name] - now[name] > margin]):
        return None
    for name, noise in _noise(run, old, new, fallen).items():
        if before[name] - now[name] > margin + noise:
            rows = sum(row.is_stored == (name == STORED) for row in new)
            return Fall(name, rows, before[name], now[name], noise)
    return None


def _noise(
    run: Run, old: Sequence[Outcome], new: Sequence[Outcome], names: Sequence[str]
) -> dict[str, float]:
    """Leaves out one group of rows at a time. Rows that share a question stay together."""
    numbers: dict[Any, int] = {}
    units = (row.source.get("group", row.source.get("cluster", row.key)) for row in new)
    groups = np.array([numbers.setdefault(unit, len(numbers)) for unit in units]) % _GROUPS
    gaps: dict[str, list[float]] = {name: [] for name in names}
    for group in np.unique(groups) if groups.any() else ():
        kept = np.flatnonzero(groups != group).tolist()
        before, now = (run.score([rows[n] for n in kept]) for rows in (old, new))
        for name in gaps.keys() & before.keys() & now.keys():
            gaps[name].append(before[name] - now[name])
    return {name: _half_width(values) for name, values in gaps.items()}


def _half_width(gaps: Sequence[float]) -> float:
    """One question says nothing of the noise, so there the margin alone decides."""
    if (freedom := len(gaps) - 1) < 1:
        return 0
    return float(stdtrit(freedom, CONFIDENCE) * np.sqrt(freedom * np.var(gaps)))
