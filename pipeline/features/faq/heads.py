"""Classifiers over the answers, which read a question's vector, its words, or its tokens."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.index import Query
from pipeline.features.faq.ranking import Numbers
from pipeline.features.faq.texts import readable
from pipeline.features.faq.tokens import TokenIndex
from pipeline.readers.spelling import folded

_RUNS = range(2, 6)
_LETTERS_READ = 1000
_WORDS_KEPT = 2**11


@dataclass(frozen=True)
class WordHead:
    grams: dict[str, int]
    idf: Floats  # [grams]
    weights: NDArray[np.floating]  # [grams, answers]; most of a model's size, and so in 16 bits
    bias: Floats  # [answers]

    def __call__(self, text: str, terms: list[str]) -> Floats:
        by_word = map(self._rows_of_word, _spelt(text))
        every_row = np.concatenate([self._rows(_phrases(terms)), *by_word])
        rows, counts = np.unique(every_row, return_counts=True)
        tf_idf = (1 + np.log(counts, dtype=np.float32)) * self.idf[rows]
        tf_idf /= max(np.linalg.norm(tf_idf), 1e-9)
        scores: Floats = tf_idf @ self.weights[rows].astype(np.float32) + self.bias
        return scores

    def _rows(self, grams: Iterable[str]) -> Numbers:
        return np.array([row for row in map(self.grams.get, grams) if row is not None], np.int64)

    @cached_property
    def _rows_of_word(self) -> Callable[[str], Numbers]:
        return lru_cache(_WORDS_KEPT)(lambda word: self._rows(_runs(word)))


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
    return [*_phrases(terms), *chain.from_iterable(map(_runs, _spelt(text)))]


def _phrases(terms: list[str]) -> list[str]:
    return [*terms, *map(" ".join, pairwise(terms))]


def _spelt(text: str) -> list[str]:
    return folded(readable(text[:_LETTERS_READ])).split()


@lru_cache(_WORDS_KEPT)
def _runs(word: str) -> tuple[str, ...]:
    padded = f" {word} "
    return tuple(f"#{padded[at : at + n]}" for n in _RUNS for at in range(len(padded) - n + 1))
