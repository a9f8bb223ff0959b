"""What both engines take and give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

MOST_QUERY_TERMS = 1000  # under Lucene's default limit of 1,024 clauses
K1, B = np.float32(1.2), np.float32(0.75)
LEGACY_FACTOR = 1 + K1
"""1 + k1, by which Elasticsearch and OpenSearch 2 scale Lucene's scores."""
_EXACT_LENGTHS = 24
_LONGEST_TERM = 120  # Lucene's tokenizers would split a term of over 255 UTF-16 units


class Passage(NamedTuple):
    text: str
    terms: list[str]


@dataclass(frozen=True)
class Hits:
    """Each [queries, depth], by falling score and then rising document number."""

    documents: NDArray[np.int32]  # -1 past the last hit
    scores: NDArray[np.float32]

    @classmethod
    def empty(cls, queries: int, depth: int) -> "Hits":
        return cls(np.full((queries, depth), -1, np.int32), np.zeros((queries, depth), np.float32))


class Engine(Protocol):
    def __call__(
        self, documents: Sequence[Passage], queries: Sequence[Passage], depth: int
    ) -> Hits: ...


def passage(text: str, words: list[str]) -> Passage:
    """Makes a passage, whose terms are the words that contain a letter or digit."""
    return Passage(text, [term for term in map(_term, words) if term])


@lru_cache(2**18)  # bounded, since a service meets new words for ever
def _term(word: str) -> str:
    return word[:_LONGEST_TERM] if any(character.isalnum() for character in word) else ""


def stored_length(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rounds lengths as Lucene's one byte does: exact below 24, then with four leading bits."""
    excess = np.maximum(lengths - _EXACT_LENGTHS, 0)
    shift = np.maximum(np.frexp(excess)[1] - 4, 0)
    stored: NDArray[np.int64] = lengths - excess + (excess >> shift << shift)
    return stored


def query_terms(terms: list[str]) -> list[tuple[str, int]]:
    """Gives each distinct term with its count, by which Lucene multiplies its weight."""
    return list(Counter(terms).items())[:MOST_QUERY_TERMS]


@cache
def boost(count: int, legacy: bool = False) -> float:
    """Gives the weight of a term that stands `count` times in a question.

    A `legacy` server multiplies it by LEGACY_FACTOR in float32, so it is sent the quotient. Where
    that product misses the count by its last bit, the other engines use the product too.
    """
    quotient = np.float32(count) / LEGACY_FACTOR
    return float(quotient if legacy else quotient * LEGACY_FACTOR)
