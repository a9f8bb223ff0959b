"""QA-CNN (Feng et al., 2015; dos Santos et al., 2016): the cosine of two pooled convolutions.

Both texts share one convolution, with max pooling and tanh. A linear head turns the cosine into
classes.

Options: `filters` of `width` words; and `dropout`, on the word vectors.
"""

from dataclasses import dataclass

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.convolution import Convolution
from models.layers.heads import CosineHead, cosine
from models.layers.siamese import PooledEncoder


@dataclass(frozen=True)
class Options(BaseOptions):
    filters: int = 400
    width: int = 3
    dropout: float = 0.2


class QACNN(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        convolution = Convolution(inputs.size, options.filters, options.width)
        self.encode = PooledEncoder(convolution, options.dropout)
        self.head = CosineHead(inputs.classes)

    def forward(self, batch: Batch) -> Output:
        q, a = (self.encode(self.embed(text), text.mask) for text in (batch.left, batch.right))
        return Output(self.head(cosine(q.tanh(), a.tanh())) + self.prior(batch))
