"""BM25's inverted index, with Lucene's arithmetic, so that it ranks as a server does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.features.retrieval.search import K1, B, query_terms, stored_length


class Inverted(NamedTuple):
    """Each term's postings. A posting scores idf - idf / damping."""

    terms: dict[str, int]
    starts: NDArray[np.int64]  # [terms + 1]
    documents: NDArray[np.int64]  # [postings]
    idf: NDArray[np.float32]  # [terms]
    damping: NDArray[np.float32]  # [postings]


def invert(documents: Sequence[list[str]]) -> Inverted:
    numbers: dict[str, int] = defaultdict(count().__next__)
    lengths, size = np.array([*map(len, documents)], np.int64), max(1, len(documents))
    every_term = map(numbers.__getitem__, chain.from_iterable(documents))
    terms = np.fromiter(every_term, np.int64, lengths.sum())
    owners = np.repeat(np.arange(len(documents)), lengths)
    postings, frequency = np.unique(terms * size + owners, return_counts=True)
    term, document = np.divmod(postings, size)
    starts = np.searchsorted(term, np.arange(len(numbers) + 1))

    # Each step below rounds to float32 where Lucene's BM25Similarity does.
    indexed, holding = max(1, int(np.count_nonzero(lengths))), np.diff(starts)
    idf = np.log(1 + (indexed - holding + 0.5) / (holding + 0.5)).astype(np.float32)
    average = np.float32(max(1, lengths.sum()) / indexed)
    inverse_norm = 1 / (K1 * ((1 - B) + B * stored_length(lengths).astype(np.float32) / average))
    damping = 1 + frequency.astype(np.float32) * inverse_norm[document]
    return Inverted(dict(numbers), starts, document, idf, damping)


@dataclass(frozen=True)
class Postings:
    """An inverted index with its scores worked out, to store and to ask one question at a time."""

    terms: dict[str, int]
    starts: NDArray[np.int64]
    documents: NDArray[np.int32]
    weights: NDArray[np.float32]
    size: int

    @classmethod
    def of(cls, texts: Sequence[list[str]]) -> "Postings":
        terms, starts, documents, idf, damping = invert(texts)
        idf = np.repeat(idf, np.diff(starts))
        return cls(terms, starts, documents.astype(np.int32), idf - idf / damping, len(texts))

    def scores(self, terms: list[str]) -> NDArray[np.float32]:
        sums = np.zeros(self.size, np.float32)
        for term, times in query_terms(terms):
            if (number := self.terms.get(term)) is not None:
                part = slice(self.starts[number], self.starts[number + 1])
                np.add.at(sums, self.documents[part], times * self.weights[part])
        return sums
