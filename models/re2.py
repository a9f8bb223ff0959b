"""RE2 (Yang et al., 2019): alignment blocks joined by augmented residual connections.

From "Simple and Effective Text Matching with Richer Alignment Features". Each block encodes with
convolutions, aligns the texts and fuses three comparisons. An MLP reads the last maxima.

Options: `blocks`, each with `layers` convolutions of `width` words and `hidden` filters.
`temperature` starts the alignment's learned factor. `dropout` acts between layers, and `compare`
chooses the head's input.
"""

from dataclasses import dataclass

import torch
from torch import nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.dropout import Dropout
from models.layers.re2 import Block, Prediction


@dataclass(frozen=True)
class Options(BaseOptions):
    blocks: int = 2
    hidden: int = 150
    layers: int = 2
    width: int = 3
    temperature: float | None = None
    """The first value of the alignment's learned factor; else 1/√hidden."""
    dropout: float = 0.2
    compare: bool = True
    """Whether a head reads [q; a; q − a; q ∘ a], or [q; a] alone."""


class RE2(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        shape = options.hidden, options.layers, options.width, options.dropout, options.temperature
        self.dropout = Dropout(options.dropout)
        self.blocks = nn.ModuleList(
            Block(inputs.size + options.hidden * (n > 0), *shape) for n in range(options.blocks)
        )
        self.head = Prediction(options.hidden, inputs.classes, options.dropout, options.compare)

    def forward(self, batch: Batch) -> Output:
        a0, a_mask = self.dropout(self.embed(batch.left)), batch.left.mask
        b0, b_mask = self.dropout(self.embed(batch.right)), batch.right.mask
        a, b, attention = self.blocks[0](a0, a_mask, b0, b_mask)
        a_in, b_in = a, b
        for block in list(self.blocks)[1:]:  # each reads the words, and the two blocks before it
            a_new, b_new, attention = block(
                torch.cat([a_in, a0], -1), a_mask, torch.cat([b_in, b0], -1), b_mask
            )
            a_in, b_in = (a + a_new) * 0.5**0.5, (b + b_new) * 0.5**0.5
            a, b = a_new, b_new
        return Output(self.head(a, a_mask, b, b_mask) + self.prior(batch), attention)
