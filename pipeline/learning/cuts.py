"""The cut on a model's confidence that gives a wanted precision, and what a cut gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import UserError

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


class Graded(NamedTuple):
    """Rows that a cut takes or leaves."""

    hit: Flags
    """Whether to take the row would be right."""
    confidence: Floats
    possible: int | None = None
    """What recall is a share of, where that is more than the hits."""

    def cut_for(self, precision: float) -> float:
        """Finds, of the cuts with that precision, the one with the most recall.

        It lies just below its last row, so that rounding moves no row across it.
        """
        if not 0 < precision <= 1:
            raise UserError("--precision must be above 0, and at most 1.")
        values, block = np.unique(-self.confidence, return_inverse=True)
        taken, hits = (np.bincount(b, None, len(values)).cumsum() for b in (block, block[self.hit]))
        if not len(good := np.flatnonzero(hits / taken >= precision)):
            raise UserError(
                f"No cut gives a precision of {precision:g} on dev. The best is "
                f"{np.floor((hits / taken).max() * 1000) / 1000:g}."
            )
        best = good[hits[good].argmax()]
        return float(-np.append(values, 0.99 * values[-1])[best : best + 2].mean())

    def at(self, cut: float) -> dict[str, float | None]:
        """Gives the cut's precision and recall; None for one that has no row to count."""
        taken, possible = self.confidence >= cut, self.possible or self.hit.sum()
        return {
            "precision": float(self.hit[taken].mean()) if taken.any() else None,
            "recall": float(self.hit[taken].sum() / possible) if possible else None,
        }


def decide(probabilities: Floats, cut: float | None) -> NDArray[np.int64]:
    """Each row's class. Below the cut, it is the likeliest of the other classes."""
    if cut is None:
        return np.asarray(probabilities.argmax(1))
    others = probabilities[:, :-1].argmax(1)
    return np.asarray(np.where(probabilities[:, -1] >= cut, probabilities.shape[1] - 1, others))
