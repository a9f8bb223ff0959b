"""A bidirectional LSTM whose backward half never reads padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from models.layers.unrolled import unrolled

_CALL = 320  # on a CPU, a further call in training costs about as much as so many positions


class BiLSTM(nn.Module):
    """Runs the backward half forwards, over each row reversed within its own length.

    Packed sequences give the same values, but bypass the CPU's fused LSTM kernel and need the
    lengths on the host.
    """

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(size, hidden)
        self.behind = nn.LSTM(size, hidden)

    def forward(self, x: Tensor | Sequence[Tensor], mask: Tensor) -> Tensor:
        """[batch, words, size] → [batch, words, 2 · hidden]; padding comes out as zeros.

        A wide `x` that is partly frozen trains quicker if it comes in its parts.
        """
        if not isinstance(x, Tensor):
            if self.training and mask.is_cpu and _in_bf16("cpu"):
                return unrolled(self.ahead, self.behind, [part.bfloat16() for part in x], mask)
            x = torch.cat(list(x), -1)
        batch, words, _ = x.shape
        step = torch.arange(words, device=x.device).unsqueeze(1)
        row = torch.arange(batch, device=x.device)
        mirrored = torch.where(mask.T, mask.sum(1) - 1 - step, step)  # [words, batch]
        flat = x.flatten(0, 1)
        ahead = states_of(self.ahead, _rows(flat, row * words + step))
        behind = states_of(self.behind, _rows(flat, row * words + mirrored))
        behind = _rows(behind.flatten(0, 1), mirrored.T * batch + row.unsqueeze(1))
        return torch.cat([ahead.transpose(0, 1), behind], -1) * mask.unsqueeze(-1)

    def both(self, a: Tensor, a_mask: Tensor, b: Tensor, b_mask: Tensor) -> tuple[Tensor, Tensor]:
        """A pair's two texts. In training they share one call, if that adds little padding."""
        (batch, left), right = a_mask.shape, b_mask.shape[1]
        if not self.training or batch * abs(left - right) > _CALL:
            return self(a, a_mask), self(b, b_mask)
        short = max(right - left, 0), max(left - right, 0)
        x = torch.cat([pad(a, (0, 0, 0, short[0])), pad(b, (0, 0, 0, short[1]))])
        mask = torch.cat([pad(a_mask, (0, short[0])), pad(b_mask, (0, short[1]))])
        a, b = self(x, mask).chunk(2)
        return a[:, :left], b[:, :right]


def states_of(layer: nn.RNNBase, x: Tensor) -> Tensor:
    """Under bf16 on a GPU, the layer runs in fp32.

    Autocast gives cuDNN's recurrent kernels fp16 whichever type was asked for. bf16 training does
    not scale its loss, so their small gradients would round to zero.
    """
    device = x.device.type
    if device == "cpu" or not _in_bf16(device):
        states: Tensor = layer(x)[0]
        return states
    with torch.autocast(device, enabled=False):
        exact: Tensor = layer(x.float())[0]
    return exact.bfloat16()


def _in_bf16(device: str) -> bool:
    return torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.bfloat16


def _rows(matrix: Tensor, index: Tensor) -> Tensor:
    return matrix.index_select(0, index.flatten()).view(*index.shape, -1)
