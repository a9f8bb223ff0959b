"""The answers and the known questions, each by its vector and by its terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.filters import Chosen
from pipeline.features.faq.ranking import DEPTH, Numbers
from pipeline.features.retrieval.bm25 import Postings

FLOORS = {"answer_cosine": -1, "question_cosine": -1, "answer_bm25": 0, "question_bm25": 0}
"""The names of an index's scores, each with its value for an answer that has nothing to score."""


class Query(NamedTuple):
    text: str
    vector: Floats
    terms: list[str]


class Later(NamedTuple):
    """The parts of long answers that lie past the encoder's first window."""

    vectors: Floats
    answers: Numbers


class Index(Protocol):
    def search(
        self, query: Query, also: Numbers, among: Chosen | None = None
    ) -> tuple[Numbers, Floats]:
        """Gives the shortlisted answers in rising order, and their [FLOORS, answers] scores.

        An answer is scored by its nearest part, and by its nearest known question. Those in `also`
        are listed too, and so are the best `among` some entries.
        """

    def check(self) -> None:
        """Raises a `PassingError` while it cannot be searched."""


@dataclass(frozen=True)
class LocalIndex:
    vectors: Floats  # [answers + known questions, size]
    by_answer: Postings
    by_question: Postings
    links: Numbers  # [2, links] an answer, and a known question of it; sorted by the answer
    later: Later | None = None

    @classmethod
    def of(
        cls, vectors: Floats, terms: Sequence[list[str]], answers_of: Sequence[list[int]]
    ) -> "LocalIndex":
        answers = len(vectors) - len(answers_of)
        links = sorted((answer, n) for n, right in enumerate(answers_of) for answer in right)
        postings = Postings.of(terms[:answers]), Postings.of(terms[answers:])
        return cls(vectors, *postings, np.array(links, np.int64).reshape(-1, 2).T.copy())

    def search(
        self, query: Query, also: Numbers, among: Chosen | None = None
    ) -> tuple[Numbers, Floats]:
        answers, (worded, starts) = self.by_answer.size, self._runs
        cosines = np.vecdot(self.vectors, query.vector)  # `@` would wake BLAS's spinning threads
        scores = np.empty((4, answers), np.float32)
        scores[0], scores[2] = cosines[:answers], self.by_answer.scores(query.terms)
        if self.later:
            parts = np.vecdot(self.later.vectors, query.vector)
            np.maximum.at(scores[0], self.later.answers, parts)
        floors = list(FLOORS.values())
        for row, known in ((1, cosines[answers:]), (3, self.by_question.scores(query.terms))):
            scores[row] = floors[row]
            scores[row, worded] = np.maximum.reduceat(known[self.links[1]], starts)
        listed = np.zeros(answers, bool)
        for some in (also, *map(best_of, scores, floors)):
            listed[some] = True
        if among:
            chosen = np.flatnonzero(among.entries)
            for some in map(best_of, scores[:, chosen], floors):
                listed[chosen[some]] = True
        return np.flatnonzero(listed), scores[:, listed]

    def check(self) -> None:
        """It lies in this process, and so is never down."""

    @cached_property
    def _runs(self) -> tuple[Numbers, Numbers]:
        """Gives the answers that have known questions, and where their links begin."""
        return np.unique(self.links[0], return_index=True)


def best_of(scores: Floats, floor: float = -np.inf) -> Numbers:
    """Finds the DEPTH highest scores above the floor. Of equal ones, it takes the earlier."""
    above = np.flatnonzero(scores > floor)
    if len(above) > DEPTH:
        kept = scores[above]
        above = above[kept >= np.partition(kept, -DEPTH)[-DEPTH]]
    if len(above) > DEPTH:
        above = above[np.argsort(-scores[above], kind="stable")[:DEPTH]]
    return above
