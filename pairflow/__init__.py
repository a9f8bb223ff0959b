"""pairflow: a reproducible pipeline for text matching.

import pairflow

model = pairflow.load("tickets-model")
model.predict([("How do I pay?", "Which ways to pay are there?")])
pairflow.load("help-model").ask("Can I pay by card?").answers[0].answer
"""

import os

from pairflow.api import Answer, Candidate, Faq, Model, PairflowError, Reply, dataset, load, scores
from pairflow.launcher import QUIET

os.environ.update(QUIET)

__all__ = [
    "Answer",
    "Candidate",
    "Faq",
    "Model",
    "PairflowError",
    "Reply",
    "dataset",
    "load",
    "scores",
]
