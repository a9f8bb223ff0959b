"""The cut on a model's confidence that gives a wanted precision, and what a cut gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.core.errors import UserError

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]

USUAL_PRECISIONS = (0.9, 0.95, 0.99)
_MARGIN = 1.28  # standard errors, which leave one chance in ten of falling short


class Graded(NamedTuple):
    """Rows that a cut takes or leaves."""

    hit: Flags
    """Whether to take the row would be right."""
    confidence: Floats
    possible: int | None = None
    """What recall is a share of, where that is more than the hits."""
    weight: Floats | None = None
    """How many rows each stands for, if not one."""

    def cut_for(self, precision: float, lowest: float = 0) -> float:
        """Finds, of the cuts that show that precision, the one with the most recall.

        A cut shows the lower end of Wilson's interval, so few rows must clear the mark by more.
        """
        if not 0 < precision <= 1:
            raise UserError("--precision must be above 0, and at most 1.")
        cuts, hits, shown = self._cuts(lowest)
        if not len(good := np.flatnonzero(shown >= precision)):
            raise UserError(
                f"No cut is sure to give a precision of {precision:g}: the most that these rows "
                f"show is {np.floor(shown.max(initial=0) * 1000) / 1000:g}. "
                "Ask for less, or add rows."
            )
        return float(cuts[good[hits[good].argmax()]])

    def surest(self, lowest: float = 0) -> tuple[float, float]:
        """Gives the cut that shows the highest precision, and that precision."""
        cuts, _, shown = self._cuts(lowest)
        return (float(cuts[shown.argmax()]), float(shown.max())) if len(cuts) else (lowest, 0)

    def usual_cuts(self, tried_on: "Graded", lowest: float = 0) -> list[dict[str, float | None]]:
        """Chooses the cuts for the usual precisions, and gives what each does on other rows."""
        most, choices = self.surest(lowest)[1], list[dict[str, float | None]]()
        for wanted in USUAL_PRECISIONS:
            cut = self.cut_for(wanted, lowest) if most >= wanted else None
            choices.append(
                {"wanted": wanted, "cut": cut} | ({} if cut is None else tried_on.at(cut))
            )
        return choices

    def at(self, cut: float) -> dict[str, float | None]:
        """Gives the cut's precision and recall; None for one that has no row to count."""
        weight, possible = self._weights, self.possible or self.hit.sum()
        taken, hits = (weight[(self.confidence >= cut) & some].sum() for some in (True, self.hit))
        return {
            "precision": float(hits / taken) if taken else None,
            "recall": float(hits / possible) if possible else None,
        }

    @property
    def _weights(self) -> Floats:
        return np.ones(len(self.hit)) if self.weight is None else self.weight

    def _cuts(self, lowest: float) -> tuple[Floats, Floats, Floats]:
        """Gives each cut from the highest down, its hits, and the precision that it shows.

        A cut lies just below its last row, so that rounding moves no row across it.
        """
        kept = self.confidence >= lowest
        values, block = np.unique(-self.confidence[kept], return_inverse=True)
        taken, hits = (
            np.bincount(block, (self._weights * some)[kept]).cumsum() for some in (1, self.hit)
        )
        below = np.append(values[1:], -lowest if lowest else 0.99 * values[-1:])[: len(values)]
        slack = _MARGIN * np.sqrt(np.maximum(hits * (1 - hits / taken), 0) + _MARGIN**2 / 4)
        return -(values + below) / 2, hits, (hits + _MARGIN**2 / 2 - slack) / (taken + _MARGIN**2)


def reliability(
    hit: Flags, confidence: Floats, bins: int
) -> tuple[list[tuple[float, float]], float]:
    """Gives each bin's mean confidence and share of hits; and their gap, averaged by rows."""
    place = np.minimum((confidence * bins).astype(int), bins - 1)
    rows, said, seen = (np.bincount(place, w, bins) for w in (None, confidence, hit.astype(float)))
    points = [(float(said[b] / rows[b]), float(seen[b] / rows[b])) for b in np.flatnonzero(rows)]
    return points, float(abs(said - seen).sum() / len(confidence))


def decide(probabilities: Floats, cut: float | None) -> NDArray[np.int64]:
    """Gives each row's class. Below the threshold, it is the likeliest of the other classes."""
    if cut is None:
        return np.asarray(probabilities.argmax(1))
    others = probabilities[:, :-1].argmax(1)
    return np.asarray(np.where(probabilities[:, -1] >= cut, probabilities.shape[1] - 1, others))
