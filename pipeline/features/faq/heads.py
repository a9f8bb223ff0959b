"""Two linear classifiers over the answers: one reads a question's vector, the other its words."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.index import Query
from pipeline.features.faq.texts import readable
from pipeline.readers.spelling import folded

_RUNS = range(2, 6)
_LETTERS_READ = 1000


@dataclass(frozen=True)
class WordHead:
    grams: dict[str, int]
    idf: Floats  # [grams]
    weights: Floats  # [grams, answers]
    bias: Floats  # [answers]

    def __call__(self, text: str, terms: list[str]) -> Floats:
        counts = Counter(self.grams[g] for g in grams_of(text, terms) if g in self.grams)
        rows = np.array(list(counts), np.int64)
        tf_idf = (1 + np.log(np.array(list(counts.values()), np.float32))) * self.idf[rows]
        scores: Floats = tf_idf / max(np.linalg.norm(tf_idf), 1e-9) @ self.weights[rows] + self.bias
        return scores


@dataclass(frozen=True)
class Heads:
    dense: Floats  # [answers, size]
    words: WordHead
    outside: Floats | None = None
    """The vectors of unanswerable questions. With them, both heads have one more class, last."""

    def __call__(self, query: Query) -> Floats:
        """[2, answers]"""
        return np.stack([self.dense @ query.vector, self.words(query.text, query.terms)])


def grams_of(text: str, terms: list[str]) -> list[str]:
    """Lists the terms and their pairs; and runs of letters, which outlast a typing error."""
    words = (f" {word} " for word in folded(readable(text[:_LETTERS_READ])).split())
    runs = (f"#{w[at : at + n]}" for w in words for n in _RUNS for at in range(len(w) - n + 1))
    return [*terms, *map(" ".join, pairwise(terms)), *runs]
