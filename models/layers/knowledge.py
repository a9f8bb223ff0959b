"""What KABLSTM and CKANN share: knowledge-based word vectors, pooling weights and the head."""

import torch
from torch import Tensor, nn

from models.layers.attention import masked_softmax
from models.layers.convolution import Convolution
from models.layers.dropout import Dropout
from models.layers.overlap import PAIR_FEATURES
from models.layers.pooling import max_pool


class Entities(nn.Module):
    """Looks up each word's candidate entities. The tables are fixed, and stored on their own."""

    candidates: Tensor
    vectors: Tensor

    def __init__(self, candidates: Tensor, vectors: Tensor) -> None:
        super().__init__()
        self.register_buffer("candidates", candidates, persistent=False)
        self.register_buffer("vectors", vectors, persistent=False)

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, words, candidates, size], and which candidates there are."""
        ids = self.candidates[words * (words < len(self.candidates))]  # a new word has none
        return self.vectors[ids], ids > 0


class KnowledgeEncoder(nn.Module):
    """Weighs each word's candidates by its context, then convolves over the words."""

    def __init__(self, entity_size: int, size: int) -> None:
        super().__init__()
        self.of_entity = nn.Linear(entity_size, entity_size)
        self.of_context = nn.Linear(size, entity_size, bias=False)
        self.score = nn.Linear(entity_size, 1, bias=False)
        self.convolutions = nn.ModuleList(Convolution(entity_size, size, n) for n in (2, 3))
        self.projection = nn.Linear(2 * size, size)

    def forward(self, entities: Tensor, present: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        fit = self.score((self.of_entity(entities) + self.of_context(context).unsqueeze(2)).tanh())
        weights = masked_softmax(fit.flatten(0, 1).mT, present.flatten(0, 1))
        chosen = (weights @ entities.flatten(0, 1)).view(*mask.shape, -1)
        local = [convolution(chosen, mask).tanh() for convolution in self.convolutions]
        knowledge: Tensor = self.projection(torch.cat(local, -1))
        return knowledge


class CoAttention(nn.Module):
    """Attentive pooling's scores: each word's best value of tanh(q U a) over the other text."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.bilinear = nn.Linear(size, size, bias=False)

    def forward(
        self, q: Tensor, q_mask: Tensor, a: Tensor, a_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        scores = (self.bilinear(q) @ a.mT).tanh()
        return max_pool(scores.mT, a_mask), max_pool(scores, q_mask)


def word_weights(scores: Tensor, mask: Tensor) -> Tensor:
    """[batch, words] → [batch, 1, words]"""
    return masked_softmax(scores.unsqueeze(1), mask)


class JoinHead(nn.Module):
    """An MLP over both texts' vectors, their bilinear similarity and the overlap features."""

    def __init__(self, size: int, hidden: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.bilinear = nn.Linear(size, size, bias=False)
        self.dropout = Dropout(dropout)
        self.layers = nn.Sequential(
            nn.Linear(2 * size + 1 + PAIR_FEATURES, hidden), nn.Tanh(), nn.Linear(hidden, classes)
        )

    def forward(self, q: Tensor, a: Tensor, overlap: Tensor) -> Tensor:
        q, a = self.dropout(q), self.dropout(a)
        similarity = (self.bilinear(q) * a).sum(-1, keepdim=True)
        logits: Tensor = self.layers(torch.cat([q, similarity, a, overlap], -1))
        return logits
