"""MRIIM: multiple related information interaction method, for whether two questions are the same.

From Yuan and Liao, whose equation numbers these are; docs/methods.md has the reference. Each word
gains its highest cosine to the other text, and passes a BiLSTM and self-attention. The first text
is then expressed through the second, and the second through that result. A linear head reads the
maxima.

Options: `self_attention` and `co_attention` are the paper's ablations, and `score` is the
co-attention's function. `hidden` is the size of each direction. `input_dropout` acts on the word
vectors, and `dropout` before the head. `residual`, `second_values` and `mlp_hidden` choose other
readings of the paper than the literal one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.attention import attend, dots, masked_softmax
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool
from models.layers.recurrent import BiLSTM


@dataclass(frozen=True)
class Options(BaseOptions):
    self_attention: bool = True
    co_attention: Literal["alternating", "parallel"] = "alternating"
    score: Literal["dot", "scaled_dot", "bilinear"] = "dot"
    """How the co-attention scores two words."""
    cosine_gain: float = 1
    """Multiplies the cosine feature, which is one input beside hundreds of the word's vector."""
    residual: bool = False
    """Adds the BiLSTM's states to what self-attention makes of them."""
    second_values: Literal["attended", "first_text"] = "attended"
    """What the second co-attention sums: Ac itself, or As with the weights that Ac gives."""
    mlp_hidden: int | None = None
    """The size of a dense layer before the classifier; with none, the classifier is that layer."""
    hidden: int = 150
    input_dropout: float = 0.2
    """On the word vectors."""
    dropout: float = 0.5
    """Before the output layer."""


class MRIIM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.options = options
        size = 2 * options.hidden
        self.input_dropout = Dropout(options.input_dropout)
        self.encoder = BiLSTM(inputs.size + 1, options.hidden)
        if options.self_attention:
            self.query_key_value = nn.Linear(size, 3 * size, bias=False)
            # Each word starts by attending to itself. Random weights would attend evenly, which
            # gives all words one vector and leaves the co-attention nothing to align.
            gains = torch.tensor([3.0, 3.0, 1.0]).view(3, 1, 1)
            self.query_key_value.weight = nn.Parameter((gains * torch.eye(size)).flatten(0, 1))
        if options.score == "bilinear":
            self.bilinear = nn.Linear(size, size, bias=False)
        wide = options.mlp_hidden
        dense = [nn.Linear(4 * size, wide), nn.ReLU()] if wide else []
        classifier = nn.Linear(wide or 4 * size, inputs.classes)
        self.head = nn.Sequential(Dropout(options.dropout), *dense, classifier)

    def forward(self, batch: Batch) -> Output:
        a, a_mask = self.embed(batch.left), batch.left.mask
        b, b_mask = self.embed(batch.right), batch.right.mask
        cosine = nn.functional.normalize(a, dim=-1, eps=1e-4) @ (
            nn.functional.normalize(b, dim=-1, eps=1e-4).mT
        )  # (1)
        a_parts = self._with_feature(a, max_pool(cosine.mT, b_mask))
        b_parts = self._with_feature(b, max_pool(cosine, a_mask))
        a, b = self.encoder.both(a_parts, a_mask, b_parts, b_mask)  # (3) to (6)
        a_s, b_s = self._self_attended((a, a_mask), (b, b_mask))

        # (11) to (15): Ac expresses As through Bs, then Bc expresses Bs through Ac.
        attention = masked_softmax(self._scores(a_s, b_s), b_mask)
        a_c = attention @ b_s
        through = a_c if self.options.co_attention == "alternating" else a_s
        values = through if self.options.second_values == "attended" else a_s
        b_c = attend(self._scores(b_s, through), values, a_mask)

        sides = (a_s, a_mask), (a_c, a_mask), (b_s, b_mask), (b_c, b_mask)
        maxima = torch.cat([max_pool(*side) for side in sides], -1)  # (16), (17)
        return Output(self.head(maxima) + self.prior(batch), attention)

    def _with_feature(self, words: Tensor, best_cosine: Tensor) -> list[Tensor]:
        feature = best_cosine.unsqueeze(-1) * self.options.cosine_gain
        return [self.input_dropout(words), feature]  # (2)

    def _self_attended(self, *texts: tuple[Tensor, Tensor]) -> Iterator[Tensor]:
        """(7) to (10). The keys' weights join the queries', which spares a product a word."""
        if not self.options.self_attention:
            yield from (states for states, _ in texts)
            return
        query, key, value = self.query_key_value.weight.chunk(3)
        joined = query.T @ key * len(key) ** -0.5
        for states, mask in texts:
            attended = attend(dots(states @ joined, states), states @ value.T, mask)
            yield states + attended if self.options.residual else attended

    def _scores(self, x: Tensor, y: Tensor) -> Tensor:
        if self.options.score == "bilinear":
            x = self.bilinear(x)
        scale = x.shape[-1] ** -0.5 if self.options.score == "scaled_dot" else 1
        return dots(x, y) * scale
