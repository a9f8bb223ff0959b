"""Late interaction: each word piece of a question looks for its like among an answer's wordings.

A text's one vector blurs the word that tells two intents apart. The score is ColBERT's (Khattab and
Zaharia, 2020), from the encoder as it is, with each piece weighted by its rarity as in BERTScore.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.features.faq.encoder import Floats, Tokens
from pipeline.features.faq.ranking import Numbers
from pipeline.features.faq.rounded import RoundedVectors


@dataclass(frozen=True)
class TokenIndex:
    """Has a vector for each piece of each answer: the mean over that answer's wordings."""

    vectors: RoundedVectors
    starts: Numbers  # [answers], where each answer's vectors begin
    idf: Floats  # [pieces + 1]; the last is that of all later ids

    @classmethod
    def of(cls, texts: Sequence[Tokens], answers: Sequence[int]) -> "TokenIndex":
        """Each answer, from 0 to the last, must have a text."""
        ids, states = (np.concatenate(part) for part in zip(*texts, strict=True))
        owners = np.repeat(answers, [len(text.ids) for text in texts])
        (owners, ids), places = np.unique([owners, ids], axis=1, return_inverse=True)
        sums = np.zeros((len(ids), states.shape[1]), np.float32)
        np.add.at(sums, places, _unit(states))
        starts = np.unique(owners, return_index=True)[1]
        idf = np.log((len(starts) + 1) / (np.append(np.bincount(ids), 0) + 0.5))
        return cls(RoundedVectors.of(_unit(sums)), starts, idf.astype(np.float32))

    def __call__(self, question: Tokens) -> Floats:
        cosines = self.vectors.products(_unit(question.states))
        weights = self.idf.take(question.ids, mode="clip")
        scores: Floats = weights / weights.sum() @ np.maximum.reduceat(cosines, self.starts, 1)
        return scores


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled
