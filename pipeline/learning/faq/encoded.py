"""Holds a FAQ's texts with their vectors, and fits its index to any part of its questions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.params import NONE
from pipeline.core.progress import progress
from pipeline.core.tables import read_table
from pipeline.features.faq.bank import Bank, Question
from pipeline.features.faq.encoder import MODEL, Floats, Reader, Tokens
from pipeline.features.faq.entries import Entries, Letters, entry_text
from pipeline.features.faq.heads import Heads, WordHead, grams_of
from pipeline.features.faq.index import Later, LocalIndex, Query
from pipeline.features.faq.parts import TokenMatch
from pipeline.features.faq.queries import segmenter_of
from pipeline.features.faq.ranking import Shortlist
from pipeline.features.faq.shortlist import shortlist
from pipeline.features.faq.signals import SignalReader
from pipeline.features.faq.texts import terms_of
from pipeline.features.faq.tokens import TokenIndex
from pipeline.features.faq.vectors import encode, encode_tokens
from pipeline.learning.faq.classifiers import fit_dense, fit_words, heads_apply
from pipeline.learning.faq.folds import Folds
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout

_FLOOR_QUESTIONS = 1000
_HIGHEST_FLOOR = 0.95
_MOST_ENTRIES = 10_000  # of more, the runs of letters would fill hundreds of megabytes
ONE_WORDING, MANY_ENTRIES = "one wording", "many entries"
"""The kinds of small FAQ that are ranked by their whole entries too."""


@dataclass(frozen=True)
class FittedIndex:
    """The index and the classifiers of a FAQ that knows these questions."""

    questions: list[Question]
    unanswerable: list[Question]
    index: LocalIndex
    heads: Heads | None
    entries: Entries | None = None

    @cached_property
    def signals(self) -> SignalReader:
        return SignalReader((question.text, question.answers) for question in self.questions)

    def with_parts(self, parts: bool) -> "FittedIndex":
        """Gives the same; but without `parts`, a long answer is known by its start alone."""
        return self if parts else replace(self, index=replace(self.index, later=None))

    def shortlist(self, query: Query) -> Shortlist:
        return shortlist(self.index, self.heads, query, entries=self.entries)

    def shortlists(self, queries: Sequence[Query]) -> list[Shortlist]:
        return [*map(self.shortlist, progress(queries, "asking"))]


class EncodedFaq:
    """A FAQ's texts with their terms and vectors: first the answers, then the `questions`."""

    def __init__(
        self,
        bank: Bank,
        others: Sequence[Question],
        terms: list[list[str]],
        vectors: dict[str, Floats],
    ) -> None:
        """`others` are the questions that were put to it, and `vectors` are by encoder."""
        self.bank, self.terms, self.vectors = bank, terms, vectors
        self.folds = Folds(bank, others)
        self.questions = self.folds.questions
        self.texts = [*bank.texts, *(question.text for question in others)]
        self.heads_apply, self.regime = heads_apply(bank), regime_of(bank)
        self.floors = {encoder: self._floor(encoded) for encoder, encoded in vectors.items()}
        self.later = dict[str, Later]()
        """The later parts of long answers by encoder, if any answer is long."""
        self.entry_vectors: dict[tuple[int, int], Floats] = {}
        """The vector of each answer with each of its questions, by the numbers of the two."""
        self.tokens: list[Tokens] = []
        """Each text's tokens by the untrained encoder, if the FAQ is ranked by those."""
        self.lost = 0
        """So many real questions are left out, since the FAQ no longer has their answers."""
        self.newly_encoded = dict[str, int]()
        self._word_head = lru_cache(1)(self._fit_words)
        self._kept: dict[tuple[str, tuple[int, ...]], FittedIndex] = {}

    def encode_entries(self, encoder: Path) -> int:
        """Encodes the whole entries, if this kind of FAQ uses them. Gives how many were new."""
        if not (self.bank.too_small and self.regime in (ONE_WORDING, MANY_ENTRIES)):
            return 0
        texts = {
            (answer, n): entry_text(question.text, self.bank.answers[answer].text)
            for n, question in enumerate(self.bank.questions)
            for answer in question.answers
        }
        vectors, new = encode(encoder, [*texts.values()], range(len(texts)))
        self.entry_vectors = dict(zip(texts, vectors, strict=True))
        return new

    def queries(self, numbers: Sequence[int], encoder: str | Path) -> list[Query]:
        """Makes queries of some questions. `encoder` is a key of `vectors`, or a folder."""
        rows = [len(self.bank.answers) + n for n in numbers]
        if not (texts := [self.texts[row] for row in rows]):
            return []
        tokens: Sequence[Tokens | None] = [self.tokens[r] if self.tokens else None for r in rows]
        if isinstance(encoder, str):
            vectors = self.vectors[encoder][rows]
        elif self.tokens:
            vectors, tokens, _ = encode_tokens(encoder, texts)
        else:
            vectors, _ = encode(encoder, texts)
        return [*map(Query, texts, vectors, (self.terms[row] for row in rows), tokens)]

    def fit(
        self, encoder: str, known: tuple[int, ...], heads: bool = True, keep: bool = False
    ) -> FittedIndex:
        """Fits an index to the `known` questions. With `keep`, a later call gets it for free."""
        if kept := self._kept.get((encoder, known)):
            return kept if heads else replace(kept, heads=None)
        count, vectors = len(self.bank.answers), self.vectors[encoder]
        inside = [n for n in known if self.questions[n].answers]
        outside = [n for n in known if not self.questions[n].answers]
        questions, unanswerable = ([self.questions[n] for n in some] for some in (inside, outside))
        rows = [*range(count), *(count + n for n in inside)]
        terms = [self.terms[row] for row in rows]
        index = LocalIndex.of(vectors[rows], terms, [question.answers for question in questions])
        classifiers = None
        if heads and self.heads_apply:
            examples, answers = self._examples(known)
            dense = fit_dense(vectors[examples], answers, self.floors[encoder])
            foreign = vectors[[count + n for n in outside]] if outside else None
            tokens = None
            if self.tokens:
                tokens = TokenIndex.of([self.tokens[row] for row in examples], answers)
            classifiers = Heads(dense, self._word_head(known), foreign, tokens)
        index = replace(index, later=self.later.get(encoder))
        entries = self._entries(vectors, inside) if self.entry_vectors else None
        fitted = FittedIndex(questions, unanswerable, index, classifiers, entries)
        if keep and heads:
            self._kept[encoder, known] = fitted
        return fitted

    def _entries(self, vectors: Floats, known: list[int]) -> Entries:
        """Joins each answer with those of the FAQ's own questions that are known, if it has any."""
        count = len(self.bank.answers)
        wordings: list[list[int]] = [[] for _ in range(count)]
        for n in known:
            for answer in self.questions[n].answers if n < len(self.bank.questions) else ():
                wordings[answer].append(n)
        rows = [
            [self.entry_vectors[answer, n] for n in numbers] or [vectors[answer]]
            for answer, numbers in enumerate(wordings)
        ]
        letters = None
        if self.regime == MANY_ENTRIES:
            texts = ([a, *(count + n for n in numbers)] for a, numbers in enumerate(wordings))
            letters = Letters.of(
                [
                    [g for t in some for g in grams_of(self.texts[t], self.terms[t])]
                    for some in texts
                ]
            )
        sizes = np.array([*map(len, rows)])
        return Entries(np.concatenate(rows), sizes.cumsum() - sizes, letters)

    def _examples(self, numbers: tuple[int, ...]) -> tuple[list[int], list[int]]:
        """An answer's own text is one more of its wordings, and to have no answer is a class."""
        count = len(self.bank.answers)
        asked = [(count + n, a) for n in numbers for a in self.questions[n].answers or [count]]
        return [*range(count), *(row for row, _ in asked)], [*range(count), *(a for _, a in asked)]

    def _fit_words(self, numbers: tuple[int, ...]) -> WordHead:
        examples, answers = self._examples(numbers)
        return fit_words([grams_of(self.texts[row], self.terms[row]) for row in examples], answers)

    def _floor(self, vectors: Floats) -> float:
        """Gives the mean cosine of training questions that have different answers."""
        train = self.bank.numbers(["train"])
        some = train[:: 1 + len(train) // _FLOOR_QUESTIONS]
        answers = np.array([self.questions[n].answers[0] for n in some])
        sample = vectors[[len(self.bank.answers) + n for n in some]]
        cosines = (sample @ sample.T)[answers[:, None] != answers]
        return round(float(np.clip(cosines.mean(), 0, _HIGHEST_FLOOR)), 4) if len(cosines) else 0


def regime_of(bank: Bank) -> str:
    """Names the kind of FAQ whose prior suits this one."""
    count = len(bank.answers)
    several = len(bank.questions) >= 2 * count
    if heads_apply(bank):
        return "several wordings" if several else ONE_WORDING
    return "no heads" if several or bank.open_ended or count > _MOST_ENTRIES else MANY_ENTRIES


def read_faq(
    run: str,
    dataset: str,
    bank: Bank,
    segmentation: dict[str, Any],
    unanswerable: dict[str, str],
    parts: Collection[str],
) -> EncodedFaq:
    """Reads and encodes a run's texts. `unanswerable` names a file of examples for each split.

    `parts` names those of the ranking, if they are known by now.
    """
    folder = Path("data/faq", run)
    others, lost = _read_asked(Path(f"data/asked/{dataset}.parquet"), bank)
    for split, file in ((s, Path(name)) for s, name in unanswerable.items() if name != NONE):
        cells = read_column(file, Layout())
        others += [Question(text, split, [], -1, file.name, line) for line, text in cells]
    texts, segment = [*bank.texts, *(q.text for q in others)], segmenter_of(segmentation)
    terms = [terms_of(segment(text)) for text in progress(texts, "segmenting")]
    later_parts = Reader(folder / "untrained", "document").later_parts
    later = [(n, part) for n, entry in enumerate(bank.answers) for part in later_parts(entry.text)]
    documents = {*range(len(bank.answers)), *range(len(texts), len(texts) + len(later))}
    every, tokens = [*texts, *(part for _, part in later)], list[Tokens]()
    if TokenMatch.name in parts:  # a small FAQ's, which has no tuned encoder
        vectors, tokens, count = encode_tokens(folder / "untrained", every, documents)
        encoded = {"untrained": (vectors, count)}
    else:
        present = (name for name in ("untrained", "tuned") if (folder / name / MODEL).exists())
        encoded = {name: encode(folder / name, every, documents) for name in present}
    faq = EncodedFaq(bank, others, terms, {n: v[: len(texts)] for n, (v, _) in encoded.items()})
    faq.tokens = tokens
    faq.lost, faq.newly_encoded = lost, {name: new for name, (_, new) in encoded.items()}
    faq.newly_encoded["untrained"] += faq.encode_entries(folder / "untrained")
    if later:
        owners = np.array([answer for answer, _ in later], np.int64)
        faq.later = {name: Later(v[len(texts) :], owners) for name, (v, _) in encoded.items()}
    return faq


def _read_asked(path: Path, bank: Bank) -> tuple[list[Question], int]:
    """Reads the questions that were put to a FAQ, and counts those whose answer is gone."""
    numbers = {entry.id: n for n, entry in enumerate(bank.answers)}
    rows = read_table(path, "asked").to_pylist()
    questions = [
        Question(text, kind, [] if entry is None else [numbers[entry]], -1, file, line)
        for text, entry, kind, file, line in map(dict.values, rows)
        if entry is None or entry in numbers
    ]
    return questions, len(rows) - len(questions)
