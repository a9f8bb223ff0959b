"""A bidirectional LSTM whose backward half never reads padding."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from models.layers.unrolled import unrolled

_CALL = 320  # on a CPU, a further call in training costs about as much as so many positions

Words = Tensor | Sequence[Tensor]
"""[batch, words, size], whole or in parts of the last axis."""


class BiLSTM(nn.Module):
    """Runs the backward half forwards, over each row reversed within its own length.

    Packed sequences give the same values, but bypass the CPU's fused LSTM kernel and need the
    lengths on the host.
    """

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(size, hidden)
        self.behind = nn.LSTM(size, hidden)

    def forward(self, x: Words, mask: Tensor) -> Tensor:
        """[batch, words, size] → [batch, words, 2 · hidden]; padding comes out as zeros.

        An `x` that is largely frozen trains quicker on a CPU if it comes in its parts.
        """
        if self._unrolls(x, mask):
            parts = [part.bfloat16() if _in_bf16("cpu") else part for part in x]
            return unrolled(self.ahead, self.behind, parts, mask)
        x = _whole(x)
        batch, words, _ = x.shape
        step = torch.arange(words, device=x.device).unsqueeze(1)
        mirrored = torch.where(mask.T, mask.sum(1) - 1 - step, step)  # [words, batch]
        places = (mirrored * batch + torch.arange(batch, device=x.device)).flatten()
        x = x.transpose(0, 1).contiguous()
        ahead = states_of(self.ahead, x)
        behind = _mirror(states_of(self.behind, _mirror(x, places)), places)
        both = [ahead.transpose(0, 1), behind.transpose(0, 1)]
        return torch.cat(both, -1) * mask.unsqueeze(-1)

    def both(self, a: Words, a_mask: Tensor, b: Words, b_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Reads a pair's two texts. In training they share one call, where that is quicker."""
        (batch, left), right = a_mask.shape, b_mask.shape[1]
        dearer = batch * abs(left - right) > _CALL and not self._unrolls(a, a_mask)
        if not self.training or (dearer and a_mask.is_cpu):
            return self(a, a_mask), self(b, b_mask)
        mask = _stacked(a_mask, b_mask)
        x = _stacked(a, _whole(b)) if isinstance(a, Tensor) else [*map(_stacked, a, b)]
        a_states, b_states = self(x, mask).chunk(2)
        return a_states[:, :left], b_states[:, :right]

    def _unrolls(self, x: Words, mask: Tensor) -> bool:
        """In bf16, torch's fused kernel is the quicker on inputs narrower than the gates."""
        if isinstance(x, Tensor) or not (self.training and mask.is_cpu):
            return False
        return not _in_bf16("cpu") or self.ahead.input_size >= 4 * self.ahead.hidden_size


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


def _whole(x: Words) -> Tensor:
    return x if isinstance(x, Tensor) else torch.cat(list(x), -1)


def _stacked(a: Tensor, b: Tensor) -> Tensor:
    """Puts one batch under the other, at the wider one's number of words."""
    words, margins = max(a.shape[1], b.shape[1]), (0, 0) * (a.dim() - 2)
    return torch.cat(
        [x if x.shape[1] == words else pad(x, (*margins, 0, words - x.shape[1])) for x in (a, b)]
    )


def _mirror(x: Tensor, places: Tensor) -> Tensor:
    """Reverses each text of [words, batch, size]. `places` count over the first two axes."""
    if x.requires_grad:
        mirrored: Tensor = _Mirror.apply(x, places)  # type: ignore[no-untyped-call]
        return mirrored
    return x.flatten(0, 1).index_select(0, places).view_as(x)


class _Mirror(torch.autograd.Function):
    """The gradient is mirrored too. Torch would scatter it, which a GPU must sort to repeat."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, places: Tensor) -> Tensor:
        ctx.save_for_backward(places)
        return _mirror(x.detach(), places)

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None]:
        return _mirror(outer, *ctx.saved_tensors), None
