"""Fits the confidence, and finds the cut for a wanted precision."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipeline.features.faq.confidence import Calibration
from pipeline.learning.cuts import Graded

Row = dict[str, Any]
"""One row of a run's outcomes."""
_WORTH_HIDING = 10  # so many of the user's own examples weigh as much as all hidden answers
_SHRINK = 0.1


def calibrate(asked: Sequence[Row], unanswerable: Sequence[Row], share: float) -> Calibration:
    """A logistic regression on whether the first answer is right. No signal may count against it.

    Questions without an answer make up `share` of its weight. They are the user's examples, and the
    asked questions once more with their right answers hidden.
    """
    hidden = [row["hidden_signals"] for row in asked if row["hidden_signals"]]
    own = len(unanswerable) / (len(unanswerable) + _WORTH_HIDING)
    groups = [
        ([row["signals"] for row in asked], 1 - share),
        (hidden, share * (1 - own)),
        ([row["signals"] for row in unanswerable], share * own),
    ]
    signals = np.array([one for rows, _ in groups for one in rows])
    weight = len(asked) * np.array([mass / len(rows) for rows, mass in groups for _ in rows])
    right = np.zeros(len(signals))
    right[: len(asked)] = [row["rank"] == 1 for row in asked]
    mean, spread = signals.mean(0), np.where(signals.std(0) > 1e-6, signals.std(0), np.inf)
    inputs = np.column_stack([(signals - mean) / spread, np.ones(len(signals))])

    def loss(w: Any) -> tuple[float, Any]:
        logits = inputs @ w
        value = weight @ (np.logaddexp(0, logits) - right * logits) + _SHRINK / 2 * w @ w
        return value, (weight * (expit(logits) - right)) @ inputs + _SHRINK * w

    bounds = [*[(0, None)] * len(mean), (None, None)]
    *slopes, bias = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = np.array(slopes) / spread
    return Calibration(weights=weights.tolist(), bias=float(bias - weights @ mean))


def graded(rows: Sequence[Row], calibration: Calibration) -> Graded:
    """Grades the replies. One to an unanswerable question is wrong, and is none to recall."""
    confidence = np.array([calibration(row["signals"]) for row in rows])
    right = np.array([row["rank"] == 1 for row in rows])
    return Graded(right, confidence, sum(row["answerable"] for row in rows))


def calibrated(outcomes: Sequence[Row], share: float, precision: float | None) -> Calibration:
    """Fits the confidence and its cut on all the outcomes that are not test's."""
    rows = [row for row in outcomes if row["split"] != "test"]
    asked = [row for row in rows if row["answerable"]]
    found = calibrate(asked, [row for row in rows if not row["answerable"]], share)
    if precision is None:
        return found
    return found.model_copy(update={"threshold": graded(rows, found).cut_for(precision)})


def declining(rows: Sequence[Row], calibration: Calibration) -> dict[str, float | None]:
    """How one split fares at the cut."""

    def confident(signals: list[float]) -> bool:
        return calibration(signals) >= calibration.threshold

    def mean(values: list[bool]) -> float | None:
        return sum(values) / len(values) if values else None

    asked = [row for row in rows if row["answerable"]]
    hidden = [row["hidden_signals"] for row in asked if row["hidden_signals"]]
    found = {
        "answered": mean([confident(row["signals"]) for row in asked]),
        "precision": mean([row["rank"] == 1 for row in rows if confident(row["signals"])]),
        "accuracy": mean([row["rank"] == 1 and confident(row["signals"]) for row in asked]),
        "hidden_recall": mean([not confident(signals) for signals in hidden]),
    }
    if others := [not confident(row["signals"]) for row in rows if not row["answerable"]]:
        found["unanswerable_recall"] = mean(others)
    return found
