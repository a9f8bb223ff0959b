"""A FAQ's index and heads as they are when only some of its questions are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from pipeline.core.formats import require
from pipeline.core.progress import progress
from pipeline.core.tables import read_about
from pipeline.features.faq.bank import Bank, Question, read_bank
from pipeline.features.faq.codes import Codes
from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.heads import Heads, WordHead, grams_of
from pipeline.features.faq.index import Later, LocalIndex, Query
from pipeline.features.faq.ranking import Shortlist, shortlist
from pipeline.features.faq.texts import terms_of
from pipeline.features.faq.vectors import encode
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import Segmenter
from pipeline.features.tokens.words import read_words, tokens_path
from pipeline.learning.faq.asked import read_asked
from pipeline.learning.faq.classifiers import fit_dense, fit_words, heads_apply
from pipeline.learning.faq.exams import Exams

_FLOOR_QUESTIONS = 1000
_HIGHEST_FLOOR = 0.95


@dataclass(frozen=True)
class Knowledge:
    questions: list[Question]
    unanswerable: list[Question]
    index: LocalIndex
    heads: Heads | None

    @cached_property
    def codes(self) -> Codes:
        return Codes((one.text, one.answers) for one in self.questions)

    def by_starts(self) -> "Knowledge":
        """Gives the same, with each long answer known by its first part alone."""
        return replace(self, index=replace(self.index, later=None))

    def shortlists(self, queries: Sequence[Query]) -> list[Shortlist]:
        return [shortlist(self.index, self.heads, query) for query in progress(queries, "asking")]


class Materials:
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
        self.exams = Exams(bank, others)
        self.questions = self.exams.questions
        self.texts = [*bank.texts, *(one.text for one in others)]
        self.heads_apply = heads_apply(bank)
        self.floors = {name: self._floor(own) for name, own in vectors.items()}
        self.later = dict[str, Later]()
        """By encoder, where any answer is long."""
        self._word_head = lru_cache(1)(self._fit_words)

    def queries(self, numbers: Sequence[int], encoder: str | Path) -> list[Query]:
        """`encoder` is a key of `vectors`, or a folder."""
        rows = [len(self.bank.answers) + n for n in numbers]
        if not (texts := [self.texts[row] for row in rows]):
            return []
        vectors = (
            self.vectors[encoder][rows] if isinstance(encoder, str) else encode(encoder, texts)[0]
        )
        return [*map(Query, texts, vectors, (self.terms[row] for row in rows))]

    def knowledge(self, encoder: str, numbers: tuple[int, ...], heads: bool = True) -> Knowledge:
        count, vectors = len(self.bank.answers), self.vectors[encoder]
        inside, outside = (
            [n for n in numbers if bool(self.questions[n].answers) == has] for has in (True, False)
        )
        known, others = ([self.questions[n] for n in some] for some in (inside, outside))
        rows = [*range(count), *(count + n for n in inside)]
        terms = [self.terms[row] for row in rows]
        index = LocalIndex.of(vectors[rows], terms, [question.answers for question in known])
        index = replace(index, later=self.later.get(encoder))
        if not (heads and self.heads_apply):
            return Knowledge(known, others, index, None)
        examples, answers = self._examples(numbers)
        dense = fit_dense(vectors[examples], answers, self.floors[encoder])
        foreign = vectors[[count + n for n in outside]] if outside else None
        return Knowledge(known, others, index, Heads(dense, self._word_head(numbers), foreign))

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
        own = vectors[[len(self.bank.answers) + n for n in some]]
        cosines = (own @ own.T)[answers[:, None] != answers]
        return round(float(np.clip(cosines.mean(), 0, _HIGHEST_FLOOR)), 4) if len(cosines) else 0


class RunMaterials(Materials):
    """All that the earlier stages of a FAQ run have made."""

    def __init__(self, run: str, dataset: str, unanswerable: dict[str, str]) -> None:
        self.folder, bank, words = Path("data/faq", run), read_bank(dataset), read_words(dataset)
        self.segmentation = about = read_about(tokens_path(dataset), "tokens")
        others, self.lost = read_asked(dataset, bank, unanswerable)
        terms = [terms_of(words[text]) for text in bank.texts]
        stored: dict[str, Any] = load_file(require(self.folder / "vectors.safetensors"))
        vectors = {name: own for name, own in stored.items() if name in ("untrained", "tuned")}
        if texts := [one.text for one in others]:
            segment = Segmenter(SegmentParams(**about["segment"]), about["dictionary"])
            terms += [terms_of(segment(text)) for text in texts]
            for name, own in vectors.items():
                vectors[name] = np.concatenate([own, encode(self.folder / name, texts)[0]])
        super().__init__(bank, others, terms, vectors)
        if "later" in stored:
            self.later = {name: Later(stored[f"{name}.later"], stored["later"]) for name in vectors}
