"""Scores whole entries: a question with its answer, as one text. Answers hold much of the evidence
where an entry has only one wording."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.heads import grams_of
from pipeline.features.faq.index import Query
from pipeline.features.faq.ranking import Numbers
from pipeline.features.faq.texts import readable

_BUCKETS = 2**20  # Japanese has too many runs of letters for a vocabulary, so they are hashed


def entry_text(question: str, answer: str) -> str:
    return f"{question} {readable(answer)}"


@dataclass(frozen=True)
class Letters:
    """An inverted index of the TF-IDF of each entry's words and runs of letters."""

    starts: NDArray[np.int32]  # [buckets + 1], into the other two
    answers: NDArray[np.int32]
    weights: Floats

    @classmethod
    def of(cls, grams_by_answer: Sequence[list[str]]) -> "Letters":
        buckets, counts = zip(*map(_counted, grams_by_answer), strict=True)
        answers = np.repeat(np.arange(len(buckets), dtype=np.int32), [*map(len, buckets)])
        frequencies = np.bincount(bucket := np.concatenate(buckets), minlength=_BUCKETS)
        weights = np.concatenate(counts) * _idf(frequencies[bucket], len(buckets))
        weights /= np.sqrt(np.bincount(answers, weights**2))[answers]
        order, starts = np.argsort(bucket, kind="stable"), np.append(0, frequencies.cumsum())
        return cls(starts.astype(np.int32), answers[order], weights[order].astype(np.float32))

    def cosines(self, grams: list[str], entries: int) -> Floats:
        buckets, counts = _counted(grams)
        sizes = self.starts[buckets + 1] - self.starts[buckets]
        asked = counts * _idf(sizes, entries) * (sizes > 0)
        asked /= max(float(np.linalg.norm(asked)), 1e-9)
        rows = np.arange(sizes.sum()) + np.repeat(self.starts[buckets + 1] - sizes.cumsum(), sizes)
        products = self.weights[rows] * np.repeat(asked, sizes)
        return np.bincount(self.answers[rows], products, entries).astype(np.float32)


@dataclass(frozen=True)
class Entries:
    vectors: Floats  # [texts, size]
    starts: Numbers  # [answers], where each answer's texts begin
    letters: Letters | None = None
    """Stands in for the word classifier, where there are too many answers to fit one."""

    def __call__(self, query: Query) -> dict[str, Floats]:
        """Gives the scores of the answers, by the name of their part."""
        scores = {"entry": np.maximum.reduceat(np.vecdot(self.vectors, query.vector), self.starts)}
        if self.letters:
            grams = grams_of(query.text, query.terms)
            scores["letters"] = self.letters.cosines(grams, len(self.starts))
        return scores


def _counted(grams: list[str]) -> tuple[Numbers, NDArray[np.float64]]:
    """Gives the buckets of some grams, and the damped count of each."""
    hashes = [zlib.crc32(gram.encode(errors="replace")) % _BUCKETS for gram in grams]
    buckets, counts = np.unique(np.array(hashes, np.int64), return_counts=True)
    return buckets, 1 + np.log(counts)


def _idf(frequencies: NDArray[np.integer], entries: int) -> NDArray[np.float64]:
    return 1 + np.log((1 + entries) / (1 + frequencies))
