"""Estimates the share of unanswerable questions among unlabelled ones.

It is the EM procedure of Saerens, Latinne and Decaestecker (2002). The classifier behind it tells
answerable from unanswerable, and not right from wrong, since only the former's odds shift with the
share. It is fitted at even odds, so the estimate does not depend on the share assumed before.

True odds against an answer average 1 over the questions that have one. Where the FAQ's own wordings
average more, the classifier is too doubtful of this FAQ, and all odds are divided by that mean.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pipeline.core.errors import UserError
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.params import TRAFFIC
from pipeline.features.faq.signals import Signals
from pipeline.learning.faq.calibration import (
    TO_NOTHING,
    TO_THE_PRIOR,
    OutcomeRow,
    WeightedReply,
    fit,
    weighted_replies,
)

_READ = ("dense", "lead")
_FEWEST, _MOST = 0.02, 0.6
"""Hard questions look like unanswerable ones, so an estimate stays within the priors' range."""
_IMPLAUSIBLE = 0.8
"""Above this, too few questions look answerable to show that the classifier suits this FAQ."""
_USUAL, _WORTH_GUESSING = 0.1, 5
_ROUNDS = 500
_FEWEST_CONTROLS = 30


def answerability(replies: Sequence[WeightedReply], prior: dict[str, float]) -> Calibration:
    """Fits the probability that a question has an answer, starting from any `prior` weights."""
    weights = {name: weight for name, weight in prior.items() if name != "bias"}
    start = Calibration(weights=weights, bias=prior.get("bias", 0), share=0.5)
    labelled = [r._replace(signals=_read(r.signals), right=r.answerable) for r in replies]
    return fit(labelled, start, TO_THE_PRIOR if prior else TO_NOTHING)


def estimate_share(
    asked: Sequence[Signals | bool], outcomes: Sequence[OutcomeRow], prior: dict[str, Any]
) -> float:
    """`asked` has each question's signals, or else whether it is known to have an answer."""
    own = weighted_replies([row for row in outcomes if row["split"] not in (TRAFFIC, "test")], 0.5)
    classifier = answerability(own, prior.get("answerable", {}))
    controls = np.array([classifier(_read(r.signals)) for r in own if r.answerable])
    excess = max((1 / controls - 1).mean(), 1) if len(controls) >= _FEWEST_CONTROLS else 1
    inside = np.array([q if isinstance(q, bool) else classifier(_read(q)) for q in asked], float)
    against, share = (1 - inside) / excess, _USUAL
    for _ in range(_ROUNDS):
        outside = share * against / (share * against + (1 - share) * inside)
        share = (outside.sum() + _WORTH_GUESSING * _USUAL) / (len(inside) + _WORTH_GUESSING)
    if share > _IMPLAUSIBLE:
        raise UserError(
            f"{share:.0%} of these questions look unlike the FAQ. Without labels it cannot tell "
            "whether they have no answer or are only worded otherwise, so nothing has changed. "
            "Label some fifty, on the review page or for `pairflow append --traffic`."
        )
    return round(float(np.clip(share, _FEWEST, _MOST)), 2)


def _read(signals: Signals) -> Signals:
    return {name: signals[name] for name in _READ if name in signals}
