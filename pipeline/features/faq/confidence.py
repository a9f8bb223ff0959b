"""Gives the chance that a first answer is right, and the threshold for a confident reply."""

from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.formats import stamped, write_json
from pipeline.core.params import Params
from pipeline.features.faq import migration
from pipeline.features.faq.signals import NearMiss, Signals, veto_factor

DEFAULT_THRESHOLD = 0.5


def logistic(logit: Any) -> Any:
    """Gives the logistic function, since answering does without SciPy."""
    return np.exp(-np.logaddexp(0, -logit))


class Calibration(Params):
    """A logistic regression on a ranking's signals."""

    weights: dict[str, float]
    """The weight of each part and signal, by its name."""
    bias: float
    threshold: float = DEFAULT_THRESHOLD
    share: float = 0.1
    """The share of unanswerable questions that it was fitted for."""
    trust: float = 0
    """The share of the confidence that a certain near miss takes away."""

    def __call__(self, signals: Signals) -> float:
        logit = self.bias + sum(w * signals.get(name, 0) for name, w in self.weights.items())
        passes = 1 - self.trust * signals.get(NearMiss.name, 0)
        return float(logistic(logit)) * passes * veto_factor(signals)

    def write(self, path: Path) -> None:
        content = {"calibration": self.model_dump()}
        write_json(path, stamped("faq_calibration", content, migration.CALIBRATION_VERSION))

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        return cls(**migration.read_calibration(path))
