"""Reads the weights that a small FAQ starts from, which were fitted on other FAQs.

`python -m benchmarks.priors` writes them.
"""

from pathlib import Path
from typing import Any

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
    answerable: dict[str, float] = {}
    """The weights that tell whether a question has an answer at all, where half have one."""

    def calibration(self, share: float) -> Calibration:
        at = {name: float(np.interp(share, self.shares, w)) for name, w in self.confidence.items()}
        return Calibration(bias=at.pop("bias"), weights=at, share=share)


def prior_for(encoder: str | None, regime: str) -> Prior:
    priors = _read()["encoders"]
    return Prior(**priors.get(encoder, priors[OTHER])[regime])


def survives_int8(encoder: str | None) -> bool:
    """Says whether an encoder's vectors stayed nearly the same in int8, on other FAQs."""
    return encoder in _read()["survive_int8"]


def check_weights() -> dict[str, Any]:
    """Gives the fields of the near-miss check's `CheckWeights`."""
    return dict(_read()["check"])


def _read() -> dict[str, Any]:
    return checked(read_json(FILE), "faq_priors", FILE, 2)
