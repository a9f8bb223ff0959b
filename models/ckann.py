"""CKANN (Deng et al., 2021), adapted from its abstract and to WordNet.

It is KABLSTM with a graph convolution over each entity's neighbours, and with attention from three
views: the other text's words, the other text's entities, and the text's own overall meaning.

Options: `hidden` is the size of each direction of the BiLSTM, and `mlp_hidden` the head's.
`dropout` acts on the word vectors and before the head.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.dropout import Dropout
from models.layers.knowledge import CoAttention, Entities, JoinHead, KnowledgeEncoder, word_weights
from models.layers.overlap import pair_features
from models.layers.pooling import mean_pool
from models.layers.recurrent import BiLSTM


@dataclass(frozen=True)
class Options(BaseOptions):
    hidden: int = 200
    mlp_hidden: int = 200
    dropout: float = 0.5

    @property
    def needs(self) -> set[str]:
        return {"vectors", "graph"}


class CKANN(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        graph = inputs.graph
        assert graph is not None
        size, entity_size = 2 * options.hidden, graph.entities.shape[1]
        self.dropout = Dropout(options.dropout)
        self.context = BiLSTM(inputs.size, options.hidden)
        self.entities = Entities(graph.candidates, torch.cat([graph.entities, graph.neighbours], 1))
        self.graph_convolution = nn.Linear(2 * entity_size, entity_size)
        self.knowledge = KnowledgeEncoder(entity_size, size)
        self.word_view, self.knowledge_view = CoAttention(size), CoAttention(size)
        self.semantic_view = nn.Linear(2 * size, 2 * size, bias=False)
        self.head = JoinHead(2 * size, options.mlp_hidden, inputs.classes, options.dropout)

    def forward(self, batch: Batch) -> Output:
        assert batch.left.match is not None and batch.right.match is not None
        (q_w, q_k), q_mask = self._views(batch.left), batch.left.mask
        (a_w, a_k), a_mask = self._views(batch.right), batch.right.mask
        q_by_w, a_by_w = self.word_view(q_w, q_mask, a_w, a_mask)
        q_by_k, a_by_k = self.knowledge_view(q_k, q_mask, a_k, a_mask)
        q = self._pool(torch.cat([q_w, q_k], -1), q_by_w + q_by_k, q_mask)
        a = self._pool(torch.cat([a_w, a_k], -1), a_by_w + a_by_k, a_mask)
        overlap = pair_features(batch.left.match, batch.right.match)
        return Output(self.head(q, a, overlap) + self.prior(batch))

    def _views(self, text: Text) -> tuple[Tensor, Tensor]:
        context = self.context(self.dropout(self.embed(text)), text.mask)
        entities, present = self.entities(text.words)
        convolved = self.graph_convolution(entities).tanh()
        return context, self.knowledge(convolved, present, context, text.mask)

    def _pool(self, x: Tensor, by_other: Tensor, mask: Tensor) -> Tensor:
        by_meaning = (x @ self.semantic_view(mean_pool(x, mask)).unsqueeze(-1)).squeeze(-1).tanh()
        return (word_weights(by_other + by_meaning, mask) @ x).squeeze(1)
