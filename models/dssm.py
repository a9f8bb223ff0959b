"""DSSM (Huang et al., 2013): the cosine of two bags of characters, each through an MLP.

From "Learning Deep Structured Semantic Models for Web Search using Clickthrough Data". It reads no
word vectors, and a linear head turns the cosine into classes.

Options: `hidden` is the size of the first two layers, and `semantic_size` that of the last.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.heads import CosineHead, cosine


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 300
    semantic_size: int = 128

    @property
    def needs(self) -> set[str]:
        return set()


class DSSM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        # Summing rows is the first layer's product with the vector of counts.
        self.counts = nn.EmbeddingBag(inputs.characters, options.hidden, mode="sum", padding_idx=0)
        nn.init.xavier_uniform_(self.counts.weight)
        self.layers = nn.Sequential(
            nn.Tanh(),
            nn.Linear(options.hidden, options.hidden),
            nn.Tanh(),
            nn.Linear(options.hidden, options.semantic_size),
            nn.Tanh(),
        )
        self.head = CosineHead(inputs.classes)

    def forward(self, batch: Batch) -> Output:
        relevance = cosine(self._meaning(batch.left), self._meaning(batch.right))
        return Output(self.head(relevance) + self.prior(batch))

    def _meaning(self, text: Text) -> Tensor:
        assert text.characters is not None
        meaning: Tensor = self.layers(self.counts(text.characters.flatten(1)))
        return meaning
