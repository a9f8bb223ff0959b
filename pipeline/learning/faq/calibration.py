"""Fits the confidence: to a prior first, then to the FAQ's own rows, and last to its traffic."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipeline.features.faq.confidence import Calibration, code_differs
from pipeline.features.faq.params import FEWEST_REAL_QUESTIONS, TRAFFIC
from pipeline.features.faq.ranking import SIGNALS
from pipeline.learning.cuts import Graded
from pipeline.learning.faq.priors import Prior

Row = dict[str, Any]
"""One row of a run's outcomes."""
_WORTH_HIDING = 10  # so many of the user's own examples weigh as much as all hidden answers
_WORTH_GUESSING = 10  # and so many real questions as much as `decline.share`
# How hard a fit is held to its start. A row tells about a tenth of a unit.
_TO_NOTHING, _TO_THE_PRIOR, _TO_OWN_ROWS = 0.1, 10, 2
_FOLDS = 5


class Case(NamedTuple):
    signals: list[float]
    right: bool
    weight: float
    answerable: bool


def cases_of(rows: Sequence[Row], share: float) -> list[Case]:
    """Weighs rows so that unanswerable questions make up `share` of them.

    Those are the user's examples, and the asked questions once more with their answers hidden.
    """
    rows = [row for row in rows if row["signals"]]
    asked, examples = ([r for r in rows if r["answerable"] == has] for has in (True, False))
    hidden = [row["hidden_signals"] for row in asked if row["hidden_signals"]]
    mass = len(asked) * share / (1 - share)
    own = len(examples) / (len(examples) + _WORTH_HIDING)
    return [
        *(Case(row["signals"], row["rank"] == 1, 1, True) for row in asked),
        *(Case(signals, False, mass * (1 - own) / len(hidden), False) for signals in hidden),
        *(
            Case(row["signals"], False, mass * own / len(examples), False)
            for row in examples
            if asked
        ),
    ]


def fit(cases: Sequence[Case], start: Sequence[float] | None, hold: float) -> list[float]:
    """Fits a logistic regression on whether the first answer is right; weights, then the bias.

    No signal may count against an answer. `hold` draws the result towards `start`.
    """
    cases = [case for case in cases if not code_differs(case.signals)]
    given = np.zeros(len(SIGNALS) + 1) if start is None else np.array(start)
    if not cases:
        return [*given.tolist()]
    signals = np.array([case.signals[: len(SIGNALS)] for case in cases])
    right, weight = np.array([case[1:3] for case in cases], float).T
    mean, spread = signals.mean(0), np.where(signals.std(0) > 1e-6, signals.std(0), np.inf)
    inputs = np.column_stack([(signals - mean) / spread, np.ones(len(signals))])
    offset = signals @ given[:-1] + given[-1]

    def loss(step: Any) -> tuple[float, Any]:
        logits = offset + inputs @ step
        value = weight @ (np.logaddexp(0, logits) - right * logits) + hold / 2 * step @ step
        return value, (weight * (expit(logits) - right)) @ inputs + hold * step

    lowest = -given[:-1] * signals.std(0)
    bounds = [*((low, None) for low in lowest), (None, None)]
    *slopes, bias = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    steps = np.array(slopes) / spread
    return [*(given + np.append(steps, bias - steps @ mean)).tolist()]


class Evidence:
    """A run's outcomes that are not test's. None was known to the index that answered it."""

    def __init__(self, outcomes: Sequence[Row], share: float, prior: Prior | None) -> None:
        """With no `prior`, dev is large enough to start from nothing."""
        self.traffic = [row for row in outcomes if row["split"] == TRAFFIC]
        self._own = [row for row in outcomes if row["split"] not in (TRAFFIC, "test")]
        outside = sum(not row["answerable"] for row in self.traffic)
        self.share = (outside + _WORTH_GUESSING * share) / (len(self.traffic) + _WORTH_GUESSING)
        self.is_real = len(self.traffic) >= FEWEST_REAL_QUESTIONS
        self._prior = prior

    def calibration(self) -> Calibration:
        return self._fitted(self._start(), self.traffic)

    def real_confidences(self) -> list[float]:
        """Gives each real question the confidence of a fit that has not seen it."""
        start, found = self._start(), {}
        folds = {
            text: n % _FOLDS for n, text in enumerate(sorted({r["question"] for r in self.traffic}))
        }
        for fold in range(_FOLDS):
            found[fold] = self._fitted(
                start, [r for r in self.traffic if folds[r["question"]] != fold]
            )
        return [confidence_of(row, found[folds[row["question"]]]) for row in self.traffic]

    def graded(self, calibration: Calibration) -> Graded:
        """Gives the rows that a cut is chosen on: the real ones, once there are enough."""
        if self.is_real:
            return graded_as_they_came(self.traffic, self.real_confidences())
        return graded(self._own, calibration)

    def _start(self) -> list[float]:
        cases = cases_of(self._own, self.share)
        if self._prior is None:
            return fit(cases, None, _TO_NOTHING)
        return fit(cases, self._prior.confidence_at(self.share), _TO_THE_PRIOR)

    def _fitted(self, start: list[float], rows: Sequence[Row]) -> Calibration:
        cases = [
            Case(r["signals"], r["rank"] == 1, 1, r["answerable"]) for r in rows if r["signals"]
        ]
        *weights, bias = fit(cases, start, _TO_OWN_ROWS)
        return Calibration(weights=weights, bias=bias, share=self.share)


def evidence_of(outcomes: Sequence[Row], about: dict[str, Any], share: float) -> Evidence:
    """Reads the evidence from a table of outcomes and its settings."""
    return Evidence(outcomes, share, Prior(**about["prior"]) if about.get("prior") else None)


def confidence_of(row: Row, calibration: Calibration) -> float:
    """A question that the FAQ holds is looked up, and has no signals."""
    return calibration(row["signals"]) if row["signals"] else 1.0


def graded(rows: Sequence[Row], calibration: Calibration, share: float | None = None) -> Graded:
    """Grades the replies as if `share` of the questions had no answer, or else the fit's share."""
    cases = cases_of(rows, calibration.share if share is None else share)
    return Graded(
        np.array([case.right for case in cases], bool),
        np.array([calibration(case.signals) for case in cases]),
        sum(case.answerable for case in cases),
        np.array([case.weight for case in cases]),
    )


def graded_as_they_came(rows: Sequence[Row], confidences: Sequence[float]) -> Graded:
    right = np.array([row["rank"] == 1 for row in rows], bool)
    return Graded(right, np.array(confidences), sum(row["answerable"] for row in rows))
