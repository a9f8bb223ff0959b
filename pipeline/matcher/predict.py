"""A model's answers for a set of rows."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from models.base import Matcher
from pipeline.compute.buckets import Rows, sorted_batches
from pipeline.core.progress import progress
from pipeline.matcher.examples import Examples

_BATCH = 128


@dataclass(frozen=True)
class Predictions:
    probabilities: NDArray[np.float64]  # [rows, classes]
    stage: NDArray[np.int64] | None


@torch.no_grad()
def predict(model: Matcher, examples: Examples, rows: Rows) -> Predictions:
    """Always in fp32, so that a pair's score does not depend on its batch."""
    model.eval()
    batches = sorted_batches(examples.lengths[rows], _BATCH)
    logits, stages = [], []
    for batch in progress(batches, "scoring"):
        output = model(examples.batch(rows[batch])[0])
        logits.append(output.logits)
        stages.append(output.stage)
    order = np.argsort(np.concatenate(batches))
    return Predictions(
        torch.cat(logits).cpu().double().softmax(-1).numpy()[order],
        None if stages[0] is None else torch.cat(stages).cpu().numpy()[order],
    )
