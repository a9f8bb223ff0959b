"""A BiLSTM with its own backward pass, for training on a CPU.

Unlike torch's fused kernel, it leaves out the padding, and gives frozen inputs no gradient. All
steps of both directions share one product for their inputs.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn


def unrolled(ahead: nn.LSTM, behind: nn.LSTM, parts: Sequence[Tensor], mask: Tensor) -> Tensor:
    """Runs on the parts side by side, in their precision. Shapes are as for `BiLSTM`."""
    both = ahead.all_weights[0], behind.all_weights[0]
    inward, recurrent, *biases = (torch.stack(pair) for pair in zip(*both, strict=True))
    weights = inward.flatten(0, 1), recurrent, (biases[0] + biases[1]).flatten()
    cast = [weight.to(parts[0].dtype) for weight in weights]
    packing = _Packing(mask)
    packed = [part.flatten(0, 1).index_select(0, packing.places) for part in parts]
    states: Tensor = _Unrolled.apply(packing, *cast, *packed)  # type: ignore[no-untyped-call]
    padded = states.new_zeros(mask.numel(), states.shape[1])
    return padded.index_copy_(0, packing.places, states).view(*mask.shape, -1)


class _Packing:
    """Orders the real words: all first ones, then all second ones, the longest text's in front."""

    def __init__(self, mask: Tensor) -> None:
        rows = mask.sum(1).argsort(descending=True, stable=True)
        real = mask[rows].T
        steps, ranks = real.nonzero().unbind(1)
        self.places = rows[ranks] * mask.shape[1] + steps
        counts = real.sum(1)
        self.counts: list[int] = counts[counts > 0].tolist()
        self._later = steps.nonzero()[:, 0]
        self._earlier = self._later - counts[steps[self._later] - 1]

    def steps(self, side: int, *tensors: Tensor) -> list[tuple[Tensor, ...]]:
        """Cuts one direction of each tensor into its steps."""
        return [tensor[:, side].split_with_sizes(self.counts) for tensor in tensors]

    def walk(self, backwards: bool) -> Iterator[tuple[int, int, int]]:
        """Yields each step, the one before it, and the number of texts that both have."""
        order = range(len(self.counts))[:: -1 if backwards else 1]
        for before, now in zip([-1, *order], order, strict=False):
            yield now, before, min(self.counts[before], self.counts[now]) if before >= 0 else 0

    def previous(self, x: Tensor) -> Tensor:
        """Gives what each direction had one step before, and zeros where it starts."""
        moved = torch.zeros_like(x)
        for side, (to, of) in enumerate(
            [(self._later, self._earlier), (self._earlier, self._later)]
        ):
            moved[:, side].index_copy_(0, to, x[:, side].index_select(0, of))
        return moved


class _Unrolled(torch.autograd.Function):
    """Gates are [real words, 2 directions, 4 · hidden], in torch's order: i, f, g, o.

    Cells and states are [real words, 2, hidden].
    """

    @staticmethod
    def forward(
        ctx: Any, packing: _Packing, inward: Tensor, recurrent: Tensor, bias: Tensor, *parts: Tensor
    ) -> Tensor:
        x = torch.cat(parts, -1)
        gates = torch.addmm(bias, x, inward.T).view(len(x), *recurrent.shape[:2])
        cells, squashed, states = gates.new_empty(3, len(x), 2, recurrent.shape[2]).unbind()
        for side in range(2):
            weight = recurrent[side].T.contiguous()
            whole, *rest = packing.steps(side, gates, *gates.chunk(4, -1), cells, squashed, states)
            i, f, g, o, c, t, h = rest
            for now, before, shared in packing.walk(backwards=side == 1):
                if shared:
                    whole[now][:shared].addmm_(h[before][:shared], weight)
                candidate = _tanh(g[now])
                whole[now].sigmoid_()
                torch.mul(i[now], g[now].copy_(candidate), out=c[now])
                if shared:
                    c[now][:shared].addcmul_(f[now][:shared], c[before][:shared])
                torch.mul(o[now], _tanh(c[now], out=t[now]), out=h[now])
        ctx.save_for_backward(x, inward, recurrent, gates, cells, squashed, states)
        ctx.packing, ctx.sizes = packing, [part.shape[1] for part in parts]
        return states.flatten(1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        x, inward, recurrent, gates, cells, squashed, states = ctx.saved_tensors
        packing: _Packing = ctx.packing
        d_states = outer.clone(memory_format=torch.contiguous_format).view_as(states)
        d_gates, d_cells = _slopes(gates, packing.previous(cells), squashed)
        by_gate, forget = d_gates.view(len(x), 2, 4, states.shape[2]), gates.chunk(4, -1)[1]
        for side in range(2):
            whole, ifg, o, c, f, h = packing.steps(
                side, d_gates, by_gate[..., :3, :], by_gate[..., 3, :], d_cells, forget, d_states
            )
            for now, after, shared in packing.walk(backwards=side == 0):
                if shared:
                    h[now][:shared].addmm_(whole[after][:shared], recurrent[side])
                c[now].mul_(h[now])
                if shared:
                    c[now][:shared].addcmul_(c[after][:shared], f[after][:shared])
                ifg[now].mul_(c[now].unsqueeze(1))
                o[now].mul_(h[now])
        d_recurrent = d_gates.permute(1, 2, 0) @ packing.previous(states).transpose(0, 1)
        flat = d_gates.flatten(1)
        d_parts = [
            flat @ columns if needed else None
            for columns, needed in zip(
                inward.split(ctx.sizes, 1), ctx.needs_input_grad[4:], strict=True
            )
        ]
        return None, flat.T @ x, d_recurrent, flat.sum(0), *d_parts


def _tanh(x: Tensor, out: Tensor | None = None) -> Tensor:
    """By way of the sigmoid, which is quicker than MKL's tanh, but too coarse in bf16."""
    if x.dtype == torch.bfloat16:
        return torch.tanh(x, out=out)
    return torch.add(x, x, out=out).sigmoid_().mul_(2).sub_(1)


def _slopes(gates: Tensor, previous_cells: Tensor, squashed: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the slopes of the cell by i, f and g, and of the state by o and by the cell."""
    i, f, g, o = gates.chunk(4, -1)
    by_i, by_f, by_g, by_o = (slopes := torch.empty_like(gates)).chunk(4, -1)
    for factor, gate, slope in ((g, i, by_i), (previous_cells, f, by_f), (squashed, o, by_o)):
        torch.ops.aten.sigmoid_backward(factor, gate, grad_input=slope)
    torch.ops.aten.tanh_backward(i, g, grad_input=by_g)
    return slopes, torch.ops.aten.tanh_backward(o, squashed)
