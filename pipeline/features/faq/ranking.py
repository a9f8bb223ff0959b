"""Orders a question's shortlist of answers by a weighted sum of the parts' scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.parts import PARTS, Floats, PartSettings, RawScores

Numbers = NDArray[np.int64]

DEPTH = 100
"""Each kind of score puts so many answers on a question's shortlist."""
_FILTERED_OUT = 4.0
"""Taken off the score of an entry that a filter leaves out, as a rival of the first answer. So the
same entry for another product does not lower the confidence, and one that fits far better does."""
LOOKS_ALIKE = 0.35
"""A first answer with a lower `dense` is no near miss, and is not checked."""
_WITHIN_REACH = 3.0
"""The second answer is checked too if the first fails, and leads by less than this."""

Check = Callable[[str, int, float], float]
"""Gives the probability that a question is a near miss of an answer's entry, given its `dense`."""


class Shortlist(NamedTuple):
    answers: Numbers
    raw: RawScores
    unanswerable: RawScores | None = None
    """The raw scores of the class of unanswerable questions, if the FAQ has examples of them."""
    allowed: NDArray[np.bool_] | None = None
    """Under a filter, the answers that may be given. The others are listed as rivals."""

    def without(self, hidden: Sequence[int]) -> "Shortlist":
        kept = ~np.isin(self.answers, hidden)
        raw = {name: scores[kept] for name, scores in self.raw.items()}
        return Shortlist(self.answers[kept], raw, self.unanswerable)


@dataclass(frozen=True)
class Reranker:
    """This part is a second model, which is so slow that it scores only the first answers."""

    name = "rerank"
    score: Callable[[str, Sequence[int]], Floats]
    """Gives a question's score for each of some answers."""


class Ranking(NamedTuple):
    question: str
    answers: Numbers  # best first
    scores: Floats  # as logits
    parts: dict[str, float]
    """The first answer's score from each part."""
    filtered_out: Floats
    """The scores with which the entries that a filter left out compete."""
    over_unanswerable: float | None
    """The first answer's lead over the class of unanswerable questions, if there is one."""
    near_miss: float = 0
    """The probability that the question only looks like the first answer's."""


class Ranker(PartSettings):
    """Orders a shortlist by the weighted sum of some parts' scores."""

    weights: dict[str, float]
    """The weight of each part that it uses, by the part's name."""
    depth: int = 10
    """So many answers are reranked."""

    @property
    def uses_heads(self) -> bool:
        return any(PARTS[name].needs_heads for name in self._first_stage)

    @property
    def uses_entries(self) -> bool:
        return any(PARTS[name].needs_entries for name in self._first_stage)

    @property
    def _first_stage(self) -> list[str]:
        return [name for name in self.weights if name != Reranker.name]

    def part_scores(self, listed: Shortlist, names: Sequence[str]) -> Floats:
        """Gives the [names, answers] scores of some parts."""
        return np.stack([PARTS[name].score(listed.raw, self) for name in names])

    def rank(
        self,
        listed: Shortlist,
        question: str = "",
        reranker: Reranker | None = None,
        check: Check | None = None,
    ) -> Ranking:
        names = self._first_stage
        weights = np.array([self.weights[name] for name in names], np.float32)
        scores = weights @ (by_part := self.part_scores(listed, names))
        order, filtered_out = np.argsort(-scores, kind="stable"), scores[:0]
        if listed.allowed is not None:
            order = order[listed.allowed[order]]
            filtered_out = scores[~listed.allowed] - _FILTERED_OUT
        parts = dict(zip(names, by_part, strict=True))
        if reranker and reranker.name in self.weights:
            top, parts[reranker.name] = order[: self.depth], np.zeros_like(scores)
            parts[reranker.name][top] = reranked = reranker.score(
                question, listed.answers[top].tolist()
            )
            scores[top] += self.weights[reranker.name] * (reranked - reranked.min())
            order[: self.depth] = top[np.argsort(-scores[top], kind="stable")]
        near_miss = 0.0
        if check and (dense := PARTS["dense"].score(listed.raw, self))[order[0]] >= LOOKS_ALIKE:
            near_miss = _check_first(
                lambda at: check(question, int(listed.answers[at]), float(dense[at])), scores, order
            )
        first, lead = {name: float(part[order[0]]) for name, part in parts.items()}, None
        if listed.unanswerable is not None:
            rivals = (PARTS[name].score_unanswerable(listed.unanswerable, self) for name in names)
            lead = sum(
                self.weights[name] * (first[name] - float(rival))
                for name, rival in zip(names, rivals, strict=True)
                if rival is not None
            )
        answers = listed.answers[order]
        return Ranking(question, answers, scores[order], first, filtered_out, lead, near_miss)


def _check_first(check: Callable[[int], float], scores: Floats, order: Numbers) -> float:
    """Gives the first answer's probability of a near miss, once the first two are in order.

    Of two opposite entries, the encoder often prefers the wrong one by a little. If only the second
    passes the check, and so becomes the likelier, they change places in `order` and `scores`.
    """
    first = check(order[0])
    if first < 0.5 or len(order) < 2 or scores[order[0]] - scores[order[1]] > _WITHIN_REACH:
        return first
    second = check(order[1])
    lowered = scores[order[0]] + np.log(max(1 - first, 1e-6) / max(1 - second, 1e-6))
    if second >= 0.5 or lowered >= scores[order[1]]:
        return first
    scores[order[0]] = scores[order[2:3]].max(initial=lowered)
    order[:2] = order[[1, 0]]
    return second
