"""[batch, words, size] → [batch, size], over the real words. An empty text gives zeros."""

import torch
from torch import Tensor


def mean_pool(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def max_pool(x: Tensor, mask: Tensor) -> Tensor:
    highest = torch.where(mask.unsqueeze(-1), x, torch.finfo(x.dtype).min).amax(1)
    return highest.masked_fill(~mask.any(1, keepdim=True), 0)
