"""How likely a first answer is to be right, and below what chance it is not given as certain."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.core.params import Params
from pipeline.features.faq.ranking import SIGNALS

DEFAULT_CUT = 0.5
_OTHER_CODE = 0.4
"""What is left of a confidence where a code differs. It stays below the default cut."""


class Calibration(Params):
    weights: list[float]
    """One for each of ranking's SIGNALS; version 1 has none for the last."""
    bias: float
    threshold: float = DEFAULT_CUT
    share: float = 0.1
    """The share of unanswerable questions that it was fitted for."""

    def __call__(self, signals: Sequence[float]) -> float:
        logit = np.dot(self.weights, signals[: len(self.weights)]) + self.bias
        return float(np.exp(-np.logaddexp(0, -logit))) * (
            _OTHER_CODE if code_differs(signals) else 1
        )

    def write(self, path: Path) -> None:
        write_json(path, stamped("faq_calibration", {"calibration": self.model_dump()}, 2))

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        return cls(**checked(read_json(path), "faq_calibration", path, 2)["calibration"])


def code_differs(signals: Sequence[float]) -> bool:
    return any(signals[len(SIGNALS) :])
