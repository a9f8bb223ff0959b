"""ESIM (Chen et al., 2017): encode, align, compare, compose and pool.

From "Enhanced LSTM for Natural Language Inference", whose equation numbers these are. One BiLSTM
encodes, dot-product attention aligns, and a second BiLSTM composes the comparisons. An MLP reads
their mean and maximum.

Options: `hidden` is the size of each direction and of each dense layer. `dropout` acts between
layers.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.attention import align
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool, mean_pool
from models.layers.recurrent import BiLSTM


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 300
    dropout: float = 0.5


class ESIM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        hidden = options.hidden
        self.dropout = Dropout(options.dropout)
        self.encoder = BiLSTM(inputs.size, hidden)
        self.projection = nn.Sequential(nn.Linear(8 * hidden, hidden), nn.ReLU(), self.dropout)
        self.composition = BiLSTM(hidden, hidden)
        self.head = nn.Sequential(
            self.dropout,
            nn.Linear(8 * hidden, hidden),
            nn.Tanh(),
            self.dropout,
            nn.Linear(hidden, inputs.classes),
        )

    def forward(self, batch: Batch) -> Output:
        a_mask, b_mask = batch.left.mask, batch.right.mask
        a, b = self.dropout(self.embed(batch.left)), self.dropout(self.embed(batch.right))
        a, b = self.encoder.both(a, a_mask, b, b_mask)  # (1), (2)
        a_aligned, b_aligned, attention = align(a @ b.mT, a, a_mask, b, b_mask)  # (11) to (13)
        a, b = self._compare(a, a_aligned), self._compare(b, b_aligned)
        a, b = self.composition.both(a, a_mask, b, b_mask)  # (16), (17)
        sides = (a, a_mask), (b, b_mask)
        pooled = [pool(*side) for side in sides for pool in (mean_pool, max_pool)]  # (18) to (20)
        return Output(self.head(torch.cat(pooled, -1)) + self.prior(batch), attention)

    def _compare(self, x: Tensor, aligned: Tensor) -> Tensor:
        enhanced = torch.cat([x, aligned, x - aligned, x * aligned], -1)  # (14), (15)
        projected: Tensor = self.projection(enhanced)
        return projected
