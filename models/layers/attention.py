"""Attention that gives padding no weight at all."""

from typing import Any

import torch
from torch import Tensor


def dots(x: Tensor, y: Tensor) -> Tensor:
    """Gives `x @ y.mT`, for two batches of words."""
    products: Tensor = _Dots.apply(x, y)  # type: ignore[no-untyped-call]
    return products


class _Dots(torch.autograd.Function):
    """Torch would work out y's gradient transposed, which is slow to make and to add to others."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor) -> Tensor:
        ctx.save_for_backward(x, y)
        return x @ y.mT

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, Tensor]:
        x, y = (saved.to(outer.dtype) for saved in ctx.saved_tensors)
        return outer @ y, outer.mT @ x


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
