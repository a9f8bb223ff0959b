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
_GPU_TOKENS = 2**15  # in a batch of short texts; with fewer, a GPU waits for Python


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
    sizes, size = examples.sizes[rows], _BATCH
    if examples.device.type == "cuda":
        size = max(size, _GPU_TOKENS // max(1, int(sizes.max(0).sum())))
    batches = sorted_batches(sizes, size)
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
