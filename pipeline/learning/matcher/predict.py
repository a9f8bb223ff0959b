"""A model's answers for a set of rows."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from models.base import Matcher
from pipeline.compute.buckets import Rows, sorted_batches
from pipeline.compute.device import Compute
from pipeline.core.progress import progress
from pipeline.learning.matcher.examples import Examples

_BATCH = 128


@dataclass(frozen=True)
class Predictions:
    probabilities: NDArray[np.float64]  # [rows, classes]
    stage: NDArray[np.int64] | None


@torch.no_grad()
def predict(
    model: Matcher, examples: Examples, rows: Rows, compute: Compute | None = None
) -> Predictions:
    """In fp32, unless `compute` has another precision."""
    model.eval()
    batches = sorted_batches(examples.sizes[rows], _BATCH)
    logits, stages = [], []
    for batch in progress(batches, "scoring"):
        with compute.autocast() if compute else nullcontext():
            output = model(examples.batch(rows[batch])[0])
        logits.append(output.logits)
        stages.append(output.stage)
    order = np.argsort(np.concatenate(batches))
    return Predictions(
        torch.cat(logits).cpu().double().softmax(-1).numpy()[order],
        None if stages[0] is None else torch.cat(stages).cpu().numpy()[order],
    )
