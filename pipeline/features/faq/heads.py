"""Classifiers over the answers, which read a question's vector, its words, or its tokens."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.index import Query
from pipeline.features.faq.texts import readable
from pipeline.features.faq.tokens import TokenIndex
from pipeline.readers.spelling import folded

_RUNS = range(2, 6)
_LETTERS_READ = 1000


@dataclass(frozen=True)
class WordHead:
    grams: dict[str, int]
    idf: Floats  # [grams]
    weights: NDArray[np.floating]  # [grams, answers]; most of a model's size, and so in 16 bits
    bias: Floats  # [answers]

    def __call__(self, text: str, terms: list[str]) -> Floats:
        counts = Counter(map(self.grams.get, grams_of(text, terms)))
        del counts[None]
        rows = np.array(list(counts), np.int64)
        tf_idf = (1 + np.log(np.array(list(counts.values()), np.float32))) * self.idf[rows]
        tf_idf /= max(np.linalg.norm(tf_idf), 1e-9)
        scores: Floats = tf_idf @ self.weights[rows].astype(np.float32) + self.bias
        return scores


@dataclass(frozen=True)
class Heads:
    dense: Floats  # [answers, size]
    words: WordHead
    outside: Floats | None = None
    """The vectors of unanswerable questions. With them, every head has one more class, last."""
    tokens: TokenIndex | None = None

    def __call__(self, query: Query) -> dict[str, Floats]:
        """Gives each classifier's scores of the answers, by the name of its part."""
        scores = {"head": self.dense @ query.vector, "words": self.words(query.text, query.terms)}
        if self.tokens and query.tokens:
            scores["tokens"] = self.tokens(query.tokens)
        return scores


def grams_of(text: str, terms: list[str]) -> list[str]:
    """Lists the terms and their pairs; and runs of letters, which outlast a typing error."""
    runs = map(_runs, folded(readable(text[:_LETTERS_READ])).split())
    return [*terms, *map(" ".join, pairwise(terms)), *chain.from_iterable(runs)]


@lru_cache(2**11)
def _runs(word: str) -> tuple[str, ...]:
    padded = f" {word} "
    return tuple(f"#{padded[at : at + n]}" for n in _RUNS for at in range(len(padded) - n + 1))
