"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Module):
    """On a CPU, cuts four 16-bit draws from each 64-bit random number.

    Torch draws one number an element on one thread, which can cost more than the layer that the
    dropout feeds. The rate is rounded to a multiple of 1/65,536.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        if not 0 <= rate < 1:
            raise ValueError(f"a dropout rate must be at least 0 and below 1, not {rate}")
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.device.type != "cpu":
            return nn.functional.dropout(x, self.rate)
        dropped = min(round(self.rate * _LEVELS), _LEVELS - 1)
        words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: x.numel()].view(x.shape)
        # Integer arithmetic gives the 0/1 mask several times faster than a comparison does.
        cut = dropped - _LEVELS // 2
        kept = draws.clamp_(cut - 1, cut).sub_(cut - 1) if dropped else torch.ones_like(draws)
        factors, scale = kept.to(x.dtype), _LEVELS / (_LEVELS - dropped)
        # One product serves both ways, but half precision would round the scale.
        return x * factors.mul_(scale) if x.dtype == torch.float32 else x * factors * scale
