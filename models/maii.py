"""MAII: multi-angle information interaction, for whether two questions are the same.

From Weng and Zhang (2021), whose equation numbers these are; docs/methods.md has the reference.
Each text gets three views: cross-attention between words, cross-attention between phrases, and
self-attention. A BiLSTM reads the words and the views, and an MLP reads both texts' means.

Options: `word_view`, `phrase_view`, `whole_view` and `max_pooling` are the paper's ablations.
`filters` and `width` shape the phrases, `hidden` each direction, and `mlp_hidden` the head.
`input_dropout` acts before the BiLSTM, and `dropout` before the head.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.attention import align, attend
from models.layers.convolution import Convolution, windows
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool, mean_pool
from models.layers.recurrent import BiLSTM


@dataclass(frozen=True)
class Options(BaseOptions):
    word_view: bool = True
    phrase_view: bool = True
    whole_view: bool = True
    max_pooling: bool = False
    """Adds max pooling beside the mean."""
    filters: int = 300
    width: int = 3
    hidden: int = 150
    mlp_hidden: int = 300
    input_dropout: float = 0.2
    """Before the BiLSTM."""
    dropout: float = 0.5
    """Before the MLP."""


class MAII(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.options = options
        size = inputs.size
        joined = size * (1 + options.word_view + options.whole_view)
        if options.phrase_view:
            self.convolution = Convolution(size, options.filters, options.width, wide=True)
            joined += options.filters
        self.input_dropout = Dropout(options.input_dropout)
        self.encoder = BiLSTM(joined, options.hidden)
        self.head = nn.Sequential(
            Dropout(options.dropout),
            nn.Linear(4 * options.hidden * (1 + options.max_pooling), options.mlp_hidden),
            nn.ReLU(),
            nn.Linear(options.mlp_hidden, inputs.classes),
        )

    def forward(self, batch: Batch) -> Output:
        p, p_mask = self.embed(batch.left), batch.left.mask
        h, h_mask = self.embed(batch.right), batch.right.mask
        views = [(p, h)]
        attention = None
        if self.options.word_view:  # (3) to (5)
            alpha, beta, attention = align(p @ h.mT, p, p_mask, h, h_mask)
            views.append((alpha, beta))
        if self.options.phrase_view:  # (6) to (9); we normalise (8) as (4) does
            cp, ch = self._phrases(p, p_mask), self._phrases(h, h_mask)
            views.append(align(cp @ ch.mT, cp, p_mask, ch, h_mask)[:2])
        if self.options.whole_view:
            views.append((_self_attention(p, p_mask), _self_attention(h, h_mask)))
        p_views, h_views = ([*map(self.input_dropout, side)] for side in zip(*views, strict=True))
        p_states, h_states = self.encoder.both(p_views, p_mask, h_views, h_mask)
        left, right = self._summary(p_states, p_mask), self._summary(h_states, h_mask)
        return Output(self.head(torch.cat([left, right], -1)) + self.prior(batch), attention)

    def _phrases(self, x: Tensor, mask: Tensor) -> Tensor:
        """A wide convolution, average-pooled back to the input's length."""
        first, *others = windows(self.convolution(x, mask).tanh(), self.options.width)
        return sum(others, first) / self.options.width

    def _summary(self, states: Tensor, mask: Tensor) -> Tensor:
        if self.options.max_pooling:
            return torch.cat([mean_pool(states, mask), max_pool(states, mask)], -1)
        return mean_pool(states, mask)


def _self_attention(x: Tensor, mask: Tensor) -> Tensor:
    return attend(x @ x.mT * x.shape[-1] ** -0.5, x, mask)
