"""A BiLSTM with its own backward pass, for training on wide inputs in bf16 on a CPU.

All steps of both directions share one product for their inputs, and inputs that are frozen get no
gradient. On narrow inputs, torch's fused kernel is the quicker.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

_SHUT = -1e4  # a gate with this input is zero, and so is its slope


def unrolled(ahead: nn.LSTM, behind: nn.LSTM, parts: Sequence[Tensor], mask: Tensor) -> Tensor:
    """Runs on the parts side by side, in their precision. Shapes are as for `BiLSTM`."""
    both = ahead.all_weights[0], behind.all_weights[0]
    inward, recurrent, *biases = (torch.stack(pair) for pair in zip(*both, strict=True))
    weights = inward.flatten(0, 1), recurrent, (biases[0] + biases[1]).flatten()
    cast = [weight.to(parts[0].dtype) for weight in weights]
    states: Tensor = _Unrolled.apply(mask, *cast, *parts)  # type: ignore[no-untyped-call]
    return states


class _Unrolled(torch.autograd.Function):
    """Gates are [words, batch, 2 directions, 4 · hidden], in torch's order: i, f, g, o.

    Cells and states are [words, batch, 2, hidden]. Every gate is shut at padding, so states and
    gradients are zero there, and the backward direction can start from the padded end.
    """

    @staticmethod
    def forward(
        ctx: Any, mask: Tensor, inward: Tensor, recurrent: Tensor, bias: Tensor, *parts: Tensor
    ) -> Tensor:
        batch, words = mask.shape
        x = torch.cat([part.transpose(0, 1) for part in parts], -1).flatten(0, 1)
        gates = torch.addmm(bias, x, inward.T)
        gates[(~mask).T.flatten().nonzero()[:, 0]] = _SHUT
        gates = gates.view(words, batch, 2, -1)
        cells, squashed, states = gates.new_empty(3, words, batch, 2, recurrent.shape[2]).unbind()
        for side, order in enumerate(_orders(words)):
            weight = recurrent[side].T.contiguous()
            whole, *rest = _steps(side, gates, *gates.chunk(4, -1), cells, squashed, states)
            i, f, g, o, c, t, h = rest
            for before, now in _with_previous(order):
                if before is not None:
                    whole[now].addmm_(h[before], weight)
                candidate = g[now].tanh()
                whole[now].sigmoid_()
                torch.mul(i[now], g[now].copy_(candidate), out=c[now])
                if before is not None:
                    c[now].addcmul_(f[now], c[before])
                torch.mul(o[now], torch.tanh(c[now], out=t[now]), out=h[now])
        ctx.save_for_backward(x, inward, recurrent, gates, cells, squashed, states)
        ctx.sizes = [part.shape[2] for part in parts]
        return states.flatten(2).transpose(0, 1).contiguous()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        x, inward, recurrent, gates, cells, squashed, states = ctx.saved_tensors
        words, batch, _, hidden = states.shape
        d_states = outer.transpose(0, 1).clone(memory_format=torch.contiguous_format)
        d_states = d_states.view_as(states)
        d_gates, d_cells = _slopes(gates, cells, squashed)
        by_gate = d_gates.view(words, batch, 2, 4, hidden)
        forget, d_recurrent = gates.chunk(4, -1)[1], []
        for side, order in enumerate(_orders(words)):
            whole, ifg, o, c, f, h = _steps(
                side, d_gates, by_gate[..., :3, :], by_gate[..., 3, :], d_cells, forget, d_states
            )
            for after, now in _with_previous(order[::-1]):
                if after is not None:
                    h[now].addmm_(whole[after], recurrent[side])
                c[now].mul_(h[now])
                if after is not None:
                    c[now].addcmul_(c[after], f[after])
                ifg[now].mul_(c[now].unsqueeze(1))
                o[now].mul_(h[now])
            earlier, later = _SHIFTS[side]
            d_recurrent.append(
                d_gates[later, :, side].flatten(0, 1).T @ states[earlier, :, side].flatten(0, 1)
            )
        flat = d_gates.view(words * batch, -1)
        d_parts = [
            (flat @ columns).view(words, batch, -1).transpose(0, 1) if needed else None
            for columns, needed in zip(
                inward.split(ctx.sizes, 1), ctx.needs_input_grad[4:], strict=True
            )
        ]
        return None, flat.T @ x, torch.stack(d_recurrent), flat.sum(0), *d_parts


_SHIFTS = (slice(-1), slice(1, None)), (slice(1, None), slice(-1))
"""For each direction, the steps that have a next one, and those next ones."""


def _orders(words: int) -> tuple[range, range]:
    return range(words), range(words)[::-1]


def _with_previous(order: range) -> Iterator[tuple[int | None, int]]:
    return zip([None, *order], order, strict=False)


def _steps(side: int, *tensors: Tensor) -> list[tuple[Tensor, ...]]:
    return [tensor[:, :, side].unbind() for tensor in tensors]


def _slopes(gates: Tensor, cells: Tensor, squashed: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the slopes of the cell by i, f and g, and of the state by o and by the cell."""
    i, _, g, o = gates.chunk(4, -1)
    slopes = torch.addcmul(gates, gates, gates, value=-1)
    by_i, by_f, by_g, by_o = slopes.chunk(4, -1)
    by_i.mul_(g)
    by_o.mul_(squashed)
    torch.addcmul(i, i * g, g, value=-1, out=by_g)
    for side, (earlier, later) in enumerate(_SHIFTS):
        by_f[later, :, side].mul_(cells[earlier, :, side])
        by_f[-side, :, side] = 0
    return slopes, torch.addcmul(o, o * squashed, squashed, value=-1)
