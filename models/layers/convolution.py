"""Convolution over words."""

import torch
from torch import Tensor, nn


class Convolution(nn.Module):
    """Sees zeros past a text's ends, whatever the padding holds.

    It is one matrix product over windows of words, which spares Conv1d's two transposes.
    """

    def __init__(self, size: int, filters: int, width: int, wide: bool = False) -> None:
        super().__init__()
        self.width = width
        self.margins = (width - 1, width - 1) if wide else ((width - 1) // 2, width // 2)
        self.filters = nn.Linear(size * width, filters)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[batch, words, size] → [batch, words, filters]; if wide, width − 1 more positions."""
        x = nn.functional.pad(x * mask.unsqueeze(-1), (0, 0, *self.margins))
        result: Tensor = self.filters(torch.cat(windows(x, self.width), -1))
        return result


def windows(x: Tensor, width: int) -> list[Tensor]:
    """The first, second, … member of every run of `width` positions."""
    count = x.shape[1] - width + 1
    return [x[:, offset : offset + count] for offset in range(width)]
