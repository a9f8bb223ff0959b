"""A BiLSTM with its own backward pass, for training on a CPU.

Unlike torch's fused kernel, it leaves out the padding, and gives frozen inputs no gradient. The
two directions take their steps together, and all steps share one product for their inputs.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_MINUS_ONE = torch.tensor(-1.0)  # a Python number would be converted anew at every step


def unrolled(ahead: nn.LSTM, behind: nn.LSTM, parts: Sequence[Tensor], mask: Tensor) -> Tensor:
    """Runs on the parts side by side, in their precision. Shapes are as for `BiLSTM`."""
    both = ahead.all_weights[0], behind.all_weights[0]
    inward, recurrent, *biases = (torch.stack(pair) for pair in zip(*both, strict=True))
    inward = torch.cat([inward, (biases[0] + biases[1]).unsqueeze(-1)], -1)
    weights = [weight.to(parts[0].dtype) for weight in (inward, recurrent)]
    packing = _Packing(mask)
    packed = [packing.pack(part) for part in parts]
    ones = packed[0].new_ones(*packing.places.shape, 1)  # the input whose weights are the biases
    states = _Unrolled.apply(packing, *weights, *packed, ones)  # type: ignore[no-untyped-call]
    return packing.unpack(states)


class _Packing:
    """Orders the real words: all first ones, then all second ones, the longest text's in front.

    The second direction counts from each text's end, so both have as many texts at every step.
    """

    def __init__(self, mask: Tensor) -> None:
        lengths, rows = mask.sum(1).sort(descending=True, stable=True)
        real = mask[rows].T
        steps, ranks = real.nonzero().unbind(1)
        self.places = rows[ranks] * mask.shape[1] + torch.stack([steps, lengths[ranks] - 1 - steps])
        counts = real.sum(1)
        self.counts: list[int] = counts[counts > 0].tolist()
        self._shape = mask.shape

    def pack(self, x: Tensor) -> Tensor:
        """[batch, words, size] → [2, real words, size]."""
        words = x.flatten(0, 1).index_select(0, self.places.flatten())
        return torch.unflatten(words, 0, (2, -1))

    def unpack(self, states: Tensor) -> Tensor:
        """[2, real words, hidden] → [batch, words, 2 · hidden]."""
        halves = 2 * self.places + torch.arange(2).unsqueeze(1)
        padded = states.new_zeros(2 * self._shape.numel(), states.shape[2])
        return padded.index_copy_(0, halves.flatten(), states.flatten(0, 1)).view(*self._shape, -1)

    def steps(self, *tensors: Tensor) -> list[tuple[Tensor, ...]]:
        return [tensor.split_with_sizes(self.counts, 1) for tensor in tensors]

    def previous(self, x: Tensor) -> Tensor:
        """Gives what each word's direction had one step before, and zeros where it starts."""
        [steps] = self.steps(x)
        earlier = [step[:, :count] for step, count in zip(steps, self.counts[1:], strict=False)]
        return torch.cat([torch.zeros_like(x[:, : sum(self.counts[:1])]), *earlier], 1)


class _Unrolled(torch.autograd.Function):
    """Gates are [2 directions, real words, 4 · hidden], in torch's order: i, f, g, o.

    Cells and states are [2, real words, hidden].
    """

    @staticmethod
    def forward(
        ctx: Any, packing: _Packing, inward: Tensor, recurrent: Tensor, *parts: Tensor
    ) -> Tensor:
        x, weight = torch.cat(parts, -1), recurrent.mT.contiguous()
        gates = x @ inward.mT
        cells, squashed, states = gates.new_empty(3, *x.shape[:2], weight.shape[1]).unbind()
        whole, i, f, g, o, c, t, h = packing.steps(
            gates, *gates.chunk(4, -1), cells, squashed, states
        )
        for now, count in enumerate(packing.counts):
            if now:
                _add_products(whole[now], h[now - 1][:, :count], weight)
            candidate = _tanh(g[now], out=t[now])
            whole[now].sigmoid_()
            torch.mul(i[now], g[now].copy_(candidate), out=c[now])
            if now:
                c[now].addcmul_(f[now], c[now - 1][:, :count])
            torch.mul(o[now], _tanh(c[now], out=t[now]), out=h[now])
        ctx.save_for_backward(x, inward, recurrent, gates, cells, squashed, states)
        ctx.packing, ctx.sizes = packing, [part.shape[2] for part in parts]
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        x, inward, recurrent, gates, cells, squashed, states = ctx.saved_tensors
        packing: _Packing = ctx.packing
        d_states = outer.clone(memory_format=torch.contiguous_format)
        d_gates, d_cells = _slopes(gates, packing.previous(cells), squashed)
        by_gate, forget = torch.unflatten(d_gates, 2, (4, -1)), gates.chunk(4, -1)[1]
        whole, ifg, o, c, f, h = packing.steps(
            d_gates, by_gate[:, :, :3], by_gate[:, :, 3], d_cells, forget, d_states
        )
        for now, going_on in reversed([*enumerate([*packing.counts, 0][1:])]):
            if going_on:
                _add_products(h[now][:, :going_on], whole[now + 1], recurrent)
            c[now].mul_(h[now])
            if going_on:
                c[now][:, :going_on].addcmul_(c[now + 1], f[now + 1])
            ifg[now].mul_(c[now].unsqueeze(2))
            o[now].mul_(h[now])
        d_parts = [
            d_gates @ columns if needed else None
            for columns, needed in zip(
                inward.split(ctx.sizes, 2), ctx.needs_input_grad[3:], strict=True
            )
        ]
        return None, d_gates.mT @ x, d_gates.mT @ packing.previous(states), *d_parts


def _add_products(sums: Tensor, x: Tensor, weights: Tensor) -> None:
    """The batched kernels want `sums` in one piece, which a step's two directions are not."""
    for side in range(2):
        sums[side].addmm_(x[side], weights[side])


def _tanh(x: Tensor, out: Tensor) -> Tensor:
    """By way of the sigmoid, which is quicker than MKL's tanh, but too coarse in bf16."""
    if x.dtype == torch.bfloat16:
        return torch.tanh(x, out=out)
    return torch.add(_MINUS_ONE, torch.add(x, x, out=out).sigmoid_(), alpha=2, out=out)


def _slopes(gates: Tensor, previous_cells: Tensor, squashed: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the slopes of the cell by i, f and g, and of the state by o and by the cell."""
    i, f, g, o = gates.chunk(4, -1)
    by_i, by_f, by_g, by_o = (slopes := torch.empty_like(gates)).chunk(4, -1)
    for factor, gate, slope in ((g, i, by_i), (previous_cells, f, by_f), (squashed, o, by_o)):
        torch.ops.aten.sigmoid_backward(factor, gate, grad_input=slope)
    torch.ops.aten.tanh_backward(i, g, grad_input=by_g)
    return slopes, torch.ops.aten.tanh_backward(o, squashed)
