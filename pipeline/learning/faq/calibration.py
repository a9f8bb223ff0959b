"""Fits the confidence: to a prior first, then to the FAQ's own rows, and last to its traffic."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pipeline.features.faq.confidence import DEFAULT_THRESHOLD, Calibration
from pipeline.features.faq.params import FEWEST_REAL_QUESTIONS, TRAFFIC, DeclineParams
from pipeline.features.faq.signals import NearMiss, Signals, fitted_names, veto_factor
from pipeline.learning.cuts import Graded
from pipeline.learning.faq.priors import Prior

OutcomeRow = dict[str, Any]
"""One row of a run's outcomes."""
_WORTH_HIDING = 10  # so many of the user's own examples weigh as much as all hidden answers
_WORTH_GUESSING = 10  # and so many real questions as much as `decline.share`
# How hard a fit is held to its start. A row tells about a tenth of a unit.
TO_NOTHING, TO_THE_PRIOR, _TO_OWN_ROWS = 0.1, 10, 2
_FOLDS = 5
# A FAQ's own rows show the check's false alarms, and hold no near misses. So many are assumed.
_NEAR_MISSES, _NEAR_MISSES_A_ROW = 10, 0.05
MOST_TRUST = 0.999


class WeightedReply(NamedTuple):
    signals: Signals
    right: bool
    weight: float
    answerable: bool


def weighted_replies(rows: Sequence[OutcomeRow], share: float) -> list[WeightedReply]:
    """Weighs rows so that unanswerable questions make up `share` of them.

    Those are the user's examples, and the asked questions once more with their answers hidden.
    """
    asked = [row for row in rows if row["signals"] and row["answerable"]]
    examples = [row["signals"] for row in rows if row["signals"] and not row["answerable"]]
    hidden = [row["hidden_signals"] for row in asked if row["hidden_signals"]]
    mass = len(asked) * share / (1 - share)
    trust = len(examples) / (len(examples) + _WORTH_HIDING)
    return [
        *(WeightedReply(row["signals"], row["rank"] == 1, 1, True) for row in asked),
        *(WeightedReply(s, False, mass * (1 - trust) / len(hidden), False) for s in hidden),
        *(WeightedReply(s, False, mass * trust / len(examples), False) for s in examples if asked),
    ]


def fit(replies: Sequence[WeightedReply], start: Calibration, hold: float) -> Calibration:
    """Fits a logistic regression on whether the first answer is right.

    No signal may count against an answer. `hold` draws the result towards `start`, whose trust in
    the near-miss check stays as it is.
    """
    if not (replies := [reply for reply in replies if veto_factor(reply.signals) == 1]):
        return start
    from scipy.optimize import minimize  # slow to load, and a FAQ may have nothing to fit
    from scipy.special import expit

    names = [name for name in fitted_names() if name in replies[0].signals]
    given = np.array([start.weights.get(name, 0) for name in names])
    signals = np.array([[reply.signals[name] for name in names] for reply in replies])
    right, weight = np.array([(reply.right, reply.weight) for reply in replies], float).T
    mean, spread = signals.mean(0), np.where(signals.std(0) > 1e-6, signals.std(0), np.inf)
    inputs = np.column_stack([(signals - mean) / spread, np.ones(len(signals))])
    offset = signals @ given + start.bias
    doubts = start.trust * np.array([reply.signals.get(NearMiss.name, 0) for reply in replies])
    log_doubts = np.log(
        doubts, out=np.full(len(doubts), -np.inf), where=(doubts > 0) & (right == 0)
    )

    def loss(step: Any) -> tuple[float, Any]:
        logits = offset + inputs @ step
        excused = logits + log_doubts  # a wrong answer may be the check's to catch
        losses = np.logaddexp(0, logits) - right * logits - np.logaddexp(0, excused)
        slopes = weight * (expit(logits) - right - expit(excused))
        return weight @ losses + hold / 2 * step @ step, slopes @ inputs + hold * step

    bounds = [*((lowest, None) for lowest in -given * signals.std(0)), (None, None)]
    *slopes, bias = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    steps = np.array(slopes) / spread
    weights = dict(zip(names, (given + steps).tolist(), strict=True))
    return start.model_copy(
        update={"weights": weights, "bias": float(start.bias + bias - steps @ mean)}
    )


def fit_trust(rows: Sequence[OutcomeRow]) -> float:
    """Finds how far to believe the check. The more right answers it doubts, the less."""
    checked = [row for row in rows if NearMiss.name in (row["signals"] or ())]
    doubts = np.array([row["signals"][NearMiss.name] for row in checked if row["rank"] == 1])
    alarms = doubts[doubts > 0.5]  # it has its mild doubts of any FAQ, which the weights allow for
    assumed = _NEAR_MISSES + _NEAR_MISSES_A_ROW * len(doubts)
    trusts = np.linspace(0.01, MOST_TRUST, 200)
    likelihoods = assumed * np.log(trusts) + np.log1p(-np.outer(trusts, alarms)).sum(1)
    return float(trusts[likelihoods.argmax()])


class CalibrationData:
    """A run's outcomes that are not test's. None was known to the index that answered it."""

    def __init__(
        self, rows: Sequence[OutcomeRow], share: float, prior: dict[str, Any], checked: bool = False
    ) -> None:
        """With an empty `prior`, dev is large enough to start from nothing. `checked` says whether
        the model checks for near misses."""
        self.traffic = [row for row in rows if row["split"] == TRAFFIC]
        self._dev = [row for row in rows if row["split"] not in (TRAFFIC, "test")]
        outside = sum(not row["answerable"] for row in self.traffic)
        self.share = (outside + _WORTH_GUESSING * share) / (len(self.traffic) + _WORTH_GUESSING)
        self.is_real = len(self.traffic) >= FEWEST_REAL_QUESTIONS
        start, hold = Calibration(weights={}, bias=0, share=self.share), TO_NOTHING
        if prior:
            start, hold = Prior(**prior).calibration(self.share), TO_THE_PRIOR
        if checked:
            start = start.model_copy(update={"trust": fit_trust([*self._dev, *self.traffic])})
        self._on_dev = fit(weighted_replies(self._dev, self.share), start, hold)

    def calibration(self, traffic: Sequence[OutcomeRow] | None = None) -> Calibration:
        """Fits the confidence to dev, and then to the real questions or to some of them."""
        replies = [
            WeightedReply(row["signals"], row["rank"] == 1, 1, row["answerable"])
            for row in (self.traffic if traffic is None else traffic)
            if row["signals"]
        ]
        return fit(replies, self._on_dev, _TO_OWN_ROWS)

    def real_confidences(self) -> list[float]:
        """Gives each real question the confidence of a fit that has not seen it."""
        texts = sorted({row["question"] for row in self.traffic})
        fold_of = {text: n % _FOLDS for n, text in enumerate(texts)}
        fits = [
            self.calibration([row for row in self.traffic if fold_of[row["question"]] != fold])
            for fold in range(_FOLDS)
        ]
        return [confidence_of(row, fits[fold_of[row["question"]]]) for row in self.traffic]

    def graded(self, calibration: Calibration) -> Graded:
        """Gives the rows that a threshold is chosen on: the real ones, once there are enough."""
        if not self.is_real:
            return graded(self._dev, calibration)
        right = np.array([row["rank"] == 1 for row in self.traffic], bool)
        answerable = sum(row["answerable"] for row in self.traffic)
        return Graded(right, np.array(self.real_confidences()), answerable)


def calibrate(
    rows: Sequence[OutcomeRow], about: dict[str, Any], decline: DeclineParams
) -> Calibration:
    """Fits the confidence to a run's outcomes, and sets the threshold that `decline` asks for."""
    data = CalibrationData(rows, decline.share, about["prior"], about["checked"])
    calibration = data.calibration()
    threshold = DEFAULT_THRESHOLD if decline.threshold is None else decline.threshold
    if decline.precision is not None:
        # The rows of a later night may show less than they did. Scoring then warns of it.
        threshold, most = (replies := data.graded(calibration)).surest(DEFAULT_THRESHOLD)
        if most >= decline.precision:
            threshold = replies.cut_for(decline.precision, DEFAULT_THRESHOLD)
    return calibration.model_copy(update={"threshold": threshold})


def confidence_of(row: OutcomeRow, calibration: Calibration) -> float:
    """A question that the FAQ holds is looked up, and has no signals."""
    return calibration(row["signals"]) if row["signals"] else 1.0


def graded(
    rows: Sequence[OutcomeRow], calibration: Calibration, share: float | None = None
) -> Graded:
    """Grades the replies as if `share` of the questions had no answer, or else the fit's share."""
    replies = weighted_replies(rows, calibration.share if share is None else share)
    return Graded(
        np.array([reply.right for reply in replies], bool),
        np.array([calibration(reply.signals) for reply in replies]),
        sum(reply.answerable for reply in replies),
        np.array([reply.weight for reply in replies]),
    )
