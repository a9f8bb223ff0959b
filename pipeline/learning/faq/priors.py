"""What a FAQ starts from, before its own questions can tell: numbers fitted on other FAQs.

`python -m benchmarks.priors` writes them.
"""

from pathlib import Path

import numpy as np

from pipeline.core.formats import checked, read_json
from pipeline.core.params import Params
from pipeline.features.faq.bank import Bank

FILE = Path(__file__).with_name("priors.json")
OTHER = "other"
"""Stands for an encoder that has none of its own. Those are fitted on all the others together."""


class Prior(Params):
    weights: dict[str, float]
    """The mix."""
    shares: list[float]
    confidence: list[list[float]]
    """For each of those shares of unanswerable questions: each signal's weight, then the bias."""

    def confidence_at(self, share: float) -> list[float]:
        return [float(np.interp(share, self.shares, one)) for one in np.transpose(self.confidence)]


def regime_of(bank: Bank, heads: bool) -> str:
    if not heads:
        return "no heads"
    return "several wordings" if len(bank.questions) >= 2 * len(bank.answers) else "one wording"


def prior_for(encoder: str | None, regime: str) -> Prior:
    priors = checked(read_json(FILE), "faq_priors", FILE)["encoders"]
    return Prior(**priors.get(encoder, priors[OTHER])[regime])
