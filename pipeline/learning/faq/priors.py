"""Reads the weights that a small FAQ starts from, which were fitted on other FAQs.

`python -m benchmarks.priors` writes them.
"""

from pathlib import Path

import numpy as np

from pipeline.core.formats import checked, read_json
from pipeline.core.params import Params
from pipeline.features.faq.confidence import Calibration

FILE = Path(__file__).with_name("priors.json")
OTHER = "other"
"""Stands for an encoder that has none of its own. Those are fitted on all the others together."""


class Prior(Params):
    weights: dict[str, float]
    """The weight of each part of the ranking."""
    shares: list[float]
    confidence: dict[str, list[float]]
    """Each signal's weight, and the `bias`, at each of those shares of unanswerable questions."""

    def calibration(self, share: float) -> Calibration:
        at = {name: float(np.interp(share, self.shares, w)) for name, w in self.confidence.items()}
        return Calibration(bias=at.pop("bias"), weights=at, share=share)


def prior_for(encoder: str | None, regime: str) -> Prior:
    priors = checked(read_json(FILE), "faq_priors", FILE, 2)["encoders"]
    return Prior(**priors.get(encoder, priors[OTHER])[regime])
