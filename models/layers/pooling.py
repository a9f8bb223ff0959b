"""[batch, words, size] → [batch, size], over the real words. An empty text gives zeros."""

import torch
from torch import Tensor


def mean_pool(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def max_pool(x: Tensor, mask: Tensor) -> Tensor:
    """Padding gets a penalty rather than a new value, so its gradient needs no mask."""
    penalty = x.new_zeros(mask.shape).masked_fill_(~mask, torch.finfo(x.dtype).min)
    x = x + penalty.unsqueeze(-1)
    # The gradient of `max` is a scatter, which a GPU does repeatably only by sorting.
    highest = x.amax(1) if x.is_cuda else x.max(1).values
    return highest.masked_fill(~mask.any(1, keepdim=True), 0)
