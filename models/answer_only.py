"""A control that never sees the question: the answer alone, through a BiLSTM and max pooling.

What it scores above the commonest class is what the dataset's construction gives away. Leave
`match_features` off, since those tell of the question.

Options: `hidden` is the size of each direction. `input_dropout` acts on the word vectors, and
`dropout` before the linear head.
"""

from dataclasses import dataclass

from torch import nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.dropout import Dropout
from models.layers.recurrent import BiLSTM
from models.layers.siamese import PooledEncoder


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 100
    input_dropout: float = 0.2
    dropout: float = 0.2


class AnswerOnly(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.encode = PooledEncoder(BiLSTM(inputs.size, options.hidden), options.input_dropout)
        self.head = nn.Sequential(
            Dropout(options.dropout), nn.Linear(2 * options.hidden, inputs.classes)
        )

    def forward(self, batch: Batch) -> Output:
        answer = self.encode(self.embed(batch.right), batch.right.mask)
        return Output(self.head(answer) + self.prior(batch))
