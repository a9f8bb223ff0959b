"""From a question to its shortlist of answers, and from that list's scores to an order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.core.params import Params
from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.heads import Heads
from pipeline.features.faq.index import Index, Numbers, Query, best_of

PARTS = ("dense", "bm25", "head", "words")
SIGNALS = (*PARTS, "rerank", "lead")
"""What a confidence is made of: the first answer's own scores, and its lead over the others."""
NEVER = 2.0
"""A discount that no cosine makes up for."""
_WIDEST_LEAD = 15

Rerank = Callable[[str, Sequence[int]], Floats]
"""A question's score for each of some answers."""


class Shortlist(NamedTuple):
    answers: Numbers
    scores: Floats  # [6, answers] the index's four, and the heads' two

    def without(self, hidden: Sequence[int]) -> "Shortlist":
        kept = ~np.isin(self.answers, hidden)
        return Shortlist(self.answers[kept], self.scores[:, kept])


def shortlist(
    index: Index, heads: Heads | None, query: Query, also: Sequence[int] = ()
) -> Shortlist:
    wanted = np.array(also, np.int64)
    if heads is None:
        return unheaded(*index.search(query, wanted))
    classes = heads(query)
    answers, scores = index.search(query, np.concatenate([wanted, *map(best_of, classes)]))
    return Shortlist(answers, np.concatenate([scores, classes[:, answers]]))


def unheaded(answers: Numbers, scores: Floats) -> Shortlist:
    return Shortlist(answers, np.concatenate([scores, np.zeros_like(scores[:2])]))


@dataclass(frozen=True)
class Ranking:
    answers: Numbers  # best first
    scores: Floats  # as logits
    signals: list[float]


class Mix(Params):
    """How the scores are joined."""

    weights: dict[str, float]
    """The weight of each of PARTS, and of `rerank`."""
    discount: float = 0
    """Taken off a known question's cosine, since questions are nearer each other than answers."""
    known_terms: bool = True
    """Whether BM25 searches the known questions too."""
    depth: int = 10
    """So many answers are reranked."""

    @property
    def uses_heads(self) -> bool:
        return "head" in self.weights or "words" in self.weights

    def parts(self, listed: Shortlist) -> Floats:
        """[PARTS, answers]"""
        answer, known, by_answer, by_known, head, words = listed.scores
        bm25 = np.maximum(by_answer, by_known) if self.known_terms else by_answer
        # BM25 grows with a question's length, so it counts as a share of the best.
        share = bm25 / (bm25.max(initial=0) + 1)
        return np.stack([np.maximum(answer, known - self.discount), share, head, words])

    def rank(self, listed: Shortlist, question: str = "", rerank: Rerank | None = None) -> Ranking:
        parts = self.parts(listed)
        scores = np.array([self.weights.get(part, 0) for part in PARTS], np.float32) @ parts
        order = np.argsort(-scores, kind="stable")
        judged = np.zeros_like(scores)
        if rerank and "rerank" in self.weights:
            first = order[: self.depth]
            judged[first] = rerank(question, listed.answers[first].tolist())
            scores[first] += self.weights["rerank"] * (judged[first] - judged[first].min())
            order[: self.depth] = first[np.argsort(-scores[first], kind="stable")]
        scores, best = scores[order], order[0]
        others = np.logaddexp.reduce(scores[1:], initial=scores[0] - _WIDEST_LEAD)
        kept = [part in self.weights for part in PARTS]
        signals = [*parts[:, best] * kept, judged[best], scores[0] - others]
        return Ranking(listed.answers[order], scores, [*map(float, signals)])


HYBRID = Mix(weights={"dense": 20, "bm25": 5})
"""For a FAQ whose dev split is too small to choose by."""
