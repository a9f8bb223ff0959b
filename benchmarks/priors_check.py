"""Fits the near-miss check for `benchmarks.priors`: its probe, then the evidence's weights."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from pipeline.features.faq.check.model import CheckWeights, Inspection, doubt
from pipeline.learning.faq.calibration import MOST_TRUST

USED = ("dense", "bm25", "lead")
"""The heads' own scores grow with the number of answers, and so do not carry over."""
HARM, WORTH_WRITTEN = 0.6, 3
"""A near miss's weight; and that of the few written rows, in the check's own fit."""
DENSE_SCALE = 30
"""Lets the probe's one input from the encoder count beside its hundreds of others."""


class Reply(NamedTuple):
    corpus: str
    question: str
    signals: dict
    inspection: Inspection | None
    """It is None where the check does not run."""
    right: bool
    answerable: bool
    is_near_miss: bool


class Probe:
    """Learns from the checked replies which first answers are wrong."""

    def __init__(self, replies):
        checked = {_key(reply): reply for reply in replies if reply.inspection}
        states = np.stack([reply.inspection.state for reply in checked.values()])
        wrong, questions = zip(*((not r.right, r.question) for r in checked.values()), strict=True)
        scales = np.append(np.ones(states.shape[1] - 1), DENSE_SCALE)
        model = LogisticRegression(C=0.02, max_iter=500)
        options = {"groups": questions, "cv": GroupKFold(5), "method": "predict_proba"}
        unseen = cross_val_predict(model, states * scales, wrong, **options)[:, 1]
        self._unseen = dict(zip(checked, unseen, strict=True))
        model.fit(states * scales, wrong)
        self.weights = np.append(model.coef_[0] * scales, model.intercept_).round(4).tolist()

    def evidence(self, reply):
        """Gives a reply's evidence, by a probe that has not seen it, as a user's question is."""
        if not (inspection := reply.inspection):
            return {}
        if (differs := self._unseen.get(_key(reply))) is None:
            return CheckWeights(weights={}, probe=self.weights).evidence(inspection)
        return inspection.evidence | {"other_question": differs * inspection.resemblance}


def _key(reply):
    """Tells one pair of texts from another by the inference model's outputs alone."""
    return reply.inspection.state[:3].tobytes()


def fit_check(replies_by_regime, probe):
    """Fits the check together with each regime's confidence, since the two are multiplied."""
    replies = [reply for some in replies_by_regime for reply in some]
    regimes = np.repeat(range(len(replies_by_regime)), [*map(len, replies_by_regime)])
    by_reply = [*map(probe.evidence, replies)]
    names = [*next(filter(None, by_reply))]
    signals = np.array([[*(reply.signals[name] for name in USED), 1] for reply in replies])
    evidence = np.array([[*(given.get(n, 0) for n in names), 1] for given in by_reply])
    right, checked = np.array([(reply.right, bool(reply.inspection)) for reply in replies]).T
    weights = np.array(weights_at(0.1, replies, checked=True))
    weights *= [WORTH_WRITTEN if reply.corpus == "written" else 1 for reply in replies]

    def loss(step):
        rows = step[len(names) + 1 :].reshape(-1, len(USED) + 1)[regimes]
        passes = 1 - MOST_TRUST * checked * doubt(evidence @ step[: len(names) + 1])
        chances = (expit((signals * rows).sum(1)) * passes).clip(1e-6, 1 - 1e-6)
        return 0.05 * step @ step - weights @ np.log(np.where(right, chances, 1 - chances))

    start = [*[3] * len(names), -3, *[*[0] * len(USED), -1] * len(replies_by_regime)]
    bounds = [(0 if value >= 0 else None, None) for value in start]
    best = minimize(loss, start, bounds=bounds).x
    named = dict(zip([*names, "bias"], best.round(3).tolist(), strict=False))
    return CheckWeights(weights=named, probe=probe.weights)


def weights_at(share, replies, checked):
    """Makes unanswerable questions `share` of the weight. Near misses count apart, where there is a
    check to notice them: they are far rarer among real questions than here, but do most harm."""
    inside = sum(reply.answerable for reply in replies)
    others = sum(not (reply.answerable or reply.is_near_miss) for reply in replies)
    outside, harm = share / (1 - share) * inside / others, checked * HARM * min(share / 0.1, 1)
    return [1 if r.answerable else harm if r.is_near_miss else outside for r in replies]
