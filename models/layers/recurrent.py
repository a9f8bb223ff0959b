"""A bidirectional LSTM whose backward half never reads padding."""

import torch
from torch import Tensor, nn


class BiLSTM(nn.Module):
    """Runs the backward half forwards, over each row reversed within its own length.

    Packed sequences give the same values, but bypass the CPU's fused LSTM kernel and need the
    lengths on the host.
    """

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(size, hidden)
        self.behind = nn.LSTM(size, hidden)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[batch, words, size] → [batch, words, 2 · hidden]; padding comes out as zeros."""
        batch, words, _ = x.shape
        step = torch.arange(words, device=x.device).unsqueeze(1)
        row = torch.arange(batch, device=x.device)
        mirrored = torch.where(mask.T, mask.sum(1) - 1 - step, step)  # [words, batch]
        flat = x.flatten(0, 1)
        ahead, _ = self.ahead(_rows(flat, row * words + step))
        behind, _ = self.behind(_rows(flat, row * words + mirrored))
        behind = _rows(behind.flatten(0, 1), mirrored.T * batch + row.unsqueeze(1))
        return torch.cat([ahead.transpose(0, 1), behind], -1) * mask.unsqueeze(-1)


def _rows(matrix: Tensor, index: Tensor) -> Tensor:
    return matrix.index_select(0, index.flatten()).view(*index.shape, -1)
