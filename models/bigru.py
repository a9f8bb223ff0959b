"""Each text through one bidirectional GRU and max pooling, with no interaction before the head.

A baseline of MRIIM's paper (Yuan and Liao). The head is an MLP over [a; b; |a − b|; a ∘ b].

Options: `hidden` is the size of each direction, and `mlp_hidden` the head's. `input_dropout` acts
on the word vectors, and `dropout` before the head.
"""

from dataclasses import dataclass

from torch import nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.heads import ComparingHead
from models.layers.recurrent import BiLSTM
from models.layers.siamese import PooledEncoder


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 150
    mlp_hidden: int = 300
    input_dropout: float = 0.2
    dropout: float = 0.2


class BiGRU(BiLSTM):
    def __init__(self, size: int, hidden: int) -> None:
        nn.Module.__init__(self)
        for direction in ("ahead", "behind"):
            self.add_module(direction, nn.GRU(size, hidden))


class SiameseGRU(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.encode = PooledEncoder(BiGRU(inputs.size, options.hidden), options.input_dropout)
        self.head = ComparingHead(
            2 * options.hidden, options.mlp_hidden, inputs.classes, options.dropout
        )

    def forward(self, batch: Batch) -> Output:
        a, b = (self.encode(self.embed(text), text.mask) for text in (batch.left, batch.right))
        return Output(self.head(a, b) + self.prior(batch))
