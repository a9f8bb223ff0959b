"""The block and the prediction layer of RE2, which MSMM builds on."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from models.layers.attention import masked_softmax
from models.layers.convolution import Convolution
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool


class Block(nn.Module):
    """Encoder → alignment → fusion."""

    def __init__(
        self,
        size: int,
        hidden: int,
        layers: int,
        width: int,
        dropout: float,
        temperature: float | None,
    ) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.encoder = nn.ModuleList(
            Convolution(hidden if layer else size, hidden, width) for layer in range(layers)
        )
        joined = size + hidden
        self.projection = _dense(joined, hidden)
        self.temperature = nn.Parameter(torch.tensor(temperature or hidden**-0.5))
        self.comparisons = nn.ModuleList(nn.Linear(2 * joined, hidden) for _ in range(3))
        self.fusion = _dense(3 * hidden, hidden)
        _initialise(self)

    def forward(
        self, q: Tensor, q_mask: Tensor, a: Tensor, a_mask: Tensor, factor: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Both texts fused, and the attention. `factor` multiplies the alignment scores."""
        q, a = self._encode(q, q_mask), self._encode(a, a_mask)
        scores = self.projection(q) @ self.projection(a).mT * self.temperature
        if factor is not None:
            scores = scores * factor
        attention, back = masked_softmax(scores, a_mask), masked_softmax(scores.mT, q_mask)
        q_fused, a_fused = self._fuse(q, attention, a, back)
        return q_fused, a_fused, attention

    def _encode(self, x: Tensor, mask: Tensor) -> Tensor:
        states = x
        for convolution in self.encoder:
            states = self.dropout(gelu(convolution(states, mask)))
        return torch.cat([x, states], -1)

    def _fuse(self, q: Tensor, attention: Tensor, a: Tensor, back: Tensor) -> Iterator[Tensor]:
        """Compares each text x with its aligned y through [x; y], [x; x − y] and [x; x ∘ y].

        The three dense layers' weights are regrouped by x, y and x ∘ y, so that those long vectors
        are never built. The answer's y is a mean of the question's words, so its weights act on
        those, which are fewer.
        """
        parameters: list[Tensor] = list(self.comparisons.parameters())
        (x1, y1), (x2, minus), (x3, times) = (weight.chunk(2, 1) for weight in parameters[::2])
        of_x, of_y = torch.cat([x1, x2 + minus, x3]), torch.cat([y1, -minus])
        bias, q_aligned = torch.cat(parameters[1::2]), attention @ a
        sides = (q, q_aligned, linear(q_aligned, of_y)), (a, back @ q, back @ linear(q, of_y))
        for x, y, by_y in sides:
            compared = linear(x, of_x, bias) + torch.cat([by_y, linear(x * y, times)], -1)
            yield self.fusion(self.dropout(gelu(compared)))


class Prediction(nn.Module):
    """An MLP over both texts' maxima and, if it is to `compare`, their difference and product."""

    def __init__(self, hidden: int, classes: int, dropout: float, compare: bool) -> None:
        super().__init__()
        self.compare = compare
        self.layers = nn.Sequential(
            Dropout(dropout),
            _dense((4 if compare else 2) * hidden, hidden),
            Dropout(dropout),
            nn.Linear(hidden, classes),
        )

    def forward(self, q: Tensor, q_mask: Tensor, a: Tensor, a_mask: Tensor) -> Tensor:
        q, a = max_pool(q, q_mask), max_pool(a, a_mask)
        features = [q, a, q - a, q * a] if self.compare else [q, a]
        logits: Tensor = self.layers(torch.cat(features, -1))
        return logits


def _dense(size: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden), nn.GELU())


def _initialise(module: nn.Module) -> None:
    """He's initialisation; under torch's default the signal fades through a block's layers."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
