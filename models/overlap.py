"""The word-overlap baseline: an MLP over counts and IDF sums that ignore meaning and order.

Its features extend the word counts of "WikiQA: A Challenge Dataset for Open-Domain Question
Answering" (Yang et al., 2015).

Options: `hidden` is the size of both hidden layers.
"""

from dataclasses import dataclass, replace

from models.base import BaseOptions, Batch, Inputs, Matcher, Output
from models.layers.overlap import OverlapHead


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 128

    @property
    def needs(self) -> set[str]:
        return set()


class Overlap(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(replace(inputs, match_features=False))  # they are all that it reads
        self.head = OverlapHead(inputs.classes, options.hidden)

    def forward(self, batch: Batch) -> Output:
        return Output(self.head(batch.left.match, batch.right.match))
