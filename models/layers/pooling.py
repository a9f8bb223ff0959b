"""[batch, words, size] → [batch, size], over the real words. An empty text gives zeros."""

import torch
from torch import Tensor


def mean_pool(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def max_pool(x: Tensor, mask: Tensor) -> Tensor:
    x = x.masked_fill(~mask.unsqueeze(-1), torch.finfo(x.dtype).min)
    # The gradient of `max` is a scatter, which a GPU does repeatably only by sorting.
    highest = x.amax(1) if x.is_cuda else x.max(1).values
    return highest.masked_fill(~mask.any(1, keepdim=True), 0)
