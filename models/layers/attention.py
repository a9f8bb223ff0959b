"""Attention that gives padding no weight at all."""

import torch
from torch import Tensor


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Normalises [batch, queries, keys] over the real keys. With none, the weights are zero."""
    keys = mask.unsqueeze(1)
    weights = scores.masked_fill(~keys, torch.finfo(scores.dtype).min).softmax(-1)
    return weights * keys


def attend(scores: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    return masked_softmax(scores, mask) @ values


def align(
    scores: Tensor, left: Tensor, left_mask: Tensor, right: Tensor, right_mask: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Each text expressed through the other's words, and the left text's attention weights."""
    weights = masked_softmax(scores, right_mask)
    return weights @ right, attend(scores.mT, left, left_mask), weights
