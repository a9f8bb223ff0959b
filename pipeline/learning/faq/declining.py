"""How a FAQ fares at its cut."""

from collections.abc import Sequence

import numpy as np

from pipeline.features.faq.confidence import Calibration
from pipeline.learning.cuts import Flags, Floats, reliability
from pipeline.learning.faq.calibration import Row, graded

Figures = dict[str, float | None]
_BINS = 5


def on_own_questions(rows: Sequence[Row], calibration: Calibration) -> Figures:
    """Scores a split. Its precision assumes the calibration's share of unanswerable questions."""
    cut, asked = calibration.threshold, [r for r in rows if r["answerable"] and r["signals"]]

    def declined(signals: list[list[float]]) -> float | None:
        return _mean(np.array([calibration(one) < cut for one in signals if one]))

    at_cut = graded(rows, calibration).at(cut)
    found = {
        "answered": _mean(np.array([calibration(row["signals"]) >= cut for row in asked])),
        "precision": at_cut["precision"],
        "share": calibration.share,
        "precision_at_half": graded(rows, calibration, 0.5).at(cut)["precision"],
        "accuracy": at_cut["recall"],
        "hidden_recall": declined([row["hidden_signals"] for row in asked]),
    }
    others = declined([row["signals"] for row in rows if not row["answerable"]])
    return found | ({} if others is None else {"unanswerable_recall": others})


def as_they_came(right: Flags, answerable: Flags, confidence: Floats, cut: float) -> Figures:
    """Scores questions in their own proportions, the unanswerable ones among them."""
    sure = confidence >= cut
    return {
        "answered": _mean(sure),
        "precision": _mean(right[sure]),
        "share": _mean(~answerable),
        "out_of_scope_recall": _mean(~sure[~answerable]),
        "decisions_right": _mean(np.where(sure, right, ~answerable)),
        "calibration_error": reliability(right, confidence, _BINS)[1],
    }


def _mean(marks: Flags) -> float | None:
    return float(marks.mean()) if len(marks) else None
