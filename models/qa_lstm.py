"""QA-LSTM (Tan et al., 2015): the cosine of two max-pooled BiLSTM encodings.

From "LSTM-based Deep Learning Models for Non-factoid Answer Selection". Both texts share the
BiLSTM, and a linear head turns the cosine into classes.

Options: `hidden` is the size of each direction. `dropout` acts on the word vectors.
"""

from dataclasses import dataclass

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.heads import CosineHead, cosine
from models.layers.recurrent import BiLSTM
from models.layers.siamese import PooledEncoder


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 141
    dropout: float = 0.2


class QALSTM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.encode = PooledEncoder(BiLSTM(inputs.size, options.hidden), options.dropout)
        self.head = CosineHead(inputs.classes)

    def forward(self, batch: Batch) -> Output:
        q, a = (self.encode(self.embed(text), text.mask) for text in (batch.left, batch.right))
        return Output(self.head(cosine(q, a)) + self.prior(batch))
