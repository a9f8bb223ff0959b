"""The answers and the known questions, each by its vector and by its terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats, Tokens
from pipeline.features.faq.filters import Chosen
from pipeline.features.faq.ranking import DEPTH, Numbers
from pipeline.features.faq.rounded import RoundedVectors
from pipeline.features.retrieval.bm25 import Postings

FLOORS = {"answer_cosine": -1, "question_cosine": -1, "answer_bm25": 0, "question_bm25": 0}
"""The names of an index's scores, each with its value for an answer that has nothing to score."""
_FLOAT_ERROR = 1e-5


class Query(NamedTuple):
    text: str
    vector: Floats
    terms: list[str]
    tokens: Tokens | None = None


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
        """Scans the rounded vectors, and works out exactly each cosine that could count."""
        answers, chosen = self.by_answer.size, np.flatnonzero(among.entries) if among else None
        centre, offsets, rounded = self._rounded
        cosines = rounded.products((moved := query.vector - centre)[None])[0]
        cosines += offsets + moved @ centre
        margin = rounded.margin(moved) + _FLOAT_ERROR
        scores = np.empty((4, answers), np.float32)
        scores[2] = self.by_answer.scores(query.terms)
        scores[3] = self._nearest(self.by_question.scores(query.terms)[self.links[1]], 0)
        later = np.full(answers, -np.inf, np.float32)
        if self.later:  # `@` would wake BLAS's spinning threads
            np.maximum.at(later, self.later.answers, np.vecdot(self.later.vectors, query.vector))
        known = cosines[answers:][self.links[1]]
        scores[0], scores[1] = np.maximum(cosines[:answers], later), self._nearest(known, -1)

        likely = _listed(scores, also, chosen, margin)
        exact = np.vecdot(self.vectors[:answers][likely], query.vector)
        scores[0, likely] = np.maximum(exact, later[likely])
        lowest = np.where(likely, scores[1] - margin, np.inf)
        close = np.flatnonzero(known >= lowest[self.links[0]])
        known[close] = np.vecdot(self.vectors[answers + self.links[1, close]], query.vector)
        scores[1] = self._nearest(known, -1)
        listed = _listed(scores, also, chosen)
        return np.flatnonzero(listed), scores[:, listed]

    def check(self) -> None:
        """It lies in this process, and so is never down."""

    def _nearest(self, by_link: Floats, floor: float) -> Floats:
        """Gives each answer the best of its known questions' scores."""
        best, (worded, starts) = np.full(self.by_answer.size, floor, np.float32), self._runs
        best[worded] = np.maximum.reduceat(by_link, starts)
        return best

    @cached_property
    def _rounded(self) -> tuple[Floats, Floats, RoundedVectors]:
        """Gives the mean vector, each vector's product with it, and the rest of each, rounded.

        Some encoders put all texts close together, and would leave little but rounding errors.
        """
        centre = self.vectors.mean(0)
        return centre, np.vecdot(self.vectors, centre), RoundedVectors.of(self.vectors, centre)

    @cached_property
    def _runs(self) -> tuple[Numbers, Numbers]:
        """Gives the answers that have known questions, and where their links begin."""
        return np.unique(self.links[0], return_index=True)


def _listed(
    scores: Floats, also: Numbers, chosen: Numbers | None, margin: float = 0
) -> NDArray[np.bool_]:
    """Marks `also`, and the best by each score, of all and of the `chosen`.

    With a `margin`, it marks those too whose cosine lies no further behind.
    """
    listed = np.zeros(scores.shape[1], bool)
    listed[also] = True
    if listed.all():
        return listed
    for answers in (np.arange(len(listed)), *([] if chosen is None else [chosen])):
        among = scores if answers is not chosen else scores[:, chosen]
        for row, (name, floor) in zip(among, FLOORS.items(), strict=True):
            listed[answers[best := best_of(row, floor)]] = True
            if margin and name.endswith("cosine") and len(best):
                listed[answers[row >= row[best].min() - margin]] = True
    return listed


def best_of(scores: Floats, floor: float = -np.inf) -> Numbers:
    """Finds the DEPTH highest scores above the floor. Of equal ones, it takes the earlier."""
    above: Numbers = (scores > floor).nonzero()[0]
    if len(above) > DEPTH:
        kept = scores[above]
        above = above[kept >= np.partition(kept, -DEPTH)[-DEPTH]]
    if len(above) > DEPTH:
        above = above[np.argsort(-scores[above], kind="stable")[:DEPTH]]
    return above
