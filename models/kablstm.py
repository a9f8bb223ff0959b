"""KABLSTM (Shen et al., 2018), adapted to WordNet: attentive pooling over words and entities.

A BiLSTM reads the words, and its states weigh each word's candidate entities for a CNN. Both views
are pooled by their attention to the other text. An MLP reads the results, their bilinear similarity
and the overlap features.

Options: `hidden` is the size of each direction of the BiLSTM, and `mlp_hidden` the head's.
`dropout` acts on the word vectors and before the head.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.dropout import Dropout
from models.layers.knowledge import CoAttention, Entities, JoinHead, KnowledgeEncoder, word_weights
from models.layers.overlap import pair_features
from models.layers.recurrent import BiLSTM


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 200
    mlp_hidden: int = 200
    dropout: float = 0.5

    @property
    def needs(self) -> set[str]:
        return {"vectors", "graph"}


class KABLSTM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        assert inputs.graph is not None
        size = 2 * options.hidden
        self.dropout = Dropout(options.dropout)
        self.context = BiLSTM(inputs.size, options.hidden)
        self.entities = Entities(inputs.graph.candidates, inputs.graph.entities)
        self.knowledge = KnowledgeEncoder(inputs.graph.entities.shape[1], size)
        self.word_attention, self.knowledge_attention = CoAttention(size), CoAttention(size)
        self.head = JoinHead(2 * size, options.mlp_hidden, inputs.classes, options.dropout)

    def forward(self, batch: Batch) -> Output:
        assert batch.left.match is not None and batch.right.match is not None
        (q_w, q_k), q_mask = self._views(batch.left), batch.left.mask
        (a_w, a_k), a_mask = self._views(batch.right), batch.right.mask
        q_by_w, a_by_w = self.word_attention(q_w, q_mask, a_w, a_mask)
        q_by_k, a_by_k = self.knowledge_attention(q_k, q_mask, a_k, a_mask)
        q = (word_weights(q_by_w, q_mask) + word_weights(q_by_k, q_mask)) @ torch.cat(
            [q_w, q_k], -1
        )
        a = (word_weights(a_by_w, a_mask) + word_weights(a_by_k, a_mask)) @ torch.cat(
            [a_w, a_k], -1
        )
        overlap = pair_features(batch.left.match, batch.right.match)
        return Output(self.head(q[:, 0] / 2, a[:, 0] / 2, overlap) + self.prior(batch))

    def _views(self, text: Text) -> tuple[Tensor, Tensor]:
        context = self.context(self.dropout(self.embed(text)), text.mask)
        return context, self.knowledge(*self.entities(text.words), context, text.mask)
