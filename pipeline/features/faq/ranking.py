"""From a question to its shortlist of answers, and from that list's scores to an order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.core.params import Params
from pipeline.features.faq.codes import Codes
from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.filters import Chosen
from pipeline.features.faq.heads import Heads
from pipeline.features.faq.index import Index, Numbers, Query, best_of

PARTS = ("dense", "bm25", "head", "words")
SIGNALS = (*PARTS, "rerank", "lead", "inside")
"""What a confidence is made of: the first answer's own scores, its lead over all else, and its lead
over the unanswerable questions alone. After them comes a mark for a code that differs."""
NEVER = 2.0
"""A discount that no cosine makes up for."""
_WIDEST_LEAD = 15
_SCANNED = 2000  # a filter that leaves no more than so many entries has them all scored
_FILTERED_OUT = 4.0
"""Taken off the score of an entry that a filter leaves out, as a rival of the first answer. So the
same entry for another product does not lower the confidence, and one that fits far better does."""

Rerank = Callable[[str, Sequence[int]], Floats]
"""A question's score for each of some answers."""


class Shortlist(NamedTuple):
    answers: Numbers
    scores: Floats  # [6, answers] the index's four, and the heads' two
    outside: Floats | None = None
    """The nearest unanswerable question's cosine, and the heads' scores for that class."""
    allowed: NDArray[np.bool_] | None = None
    """Under a filter, the answers that may be given. The others are listed as rivals."""

    def without(self, hidden: Sequence[int]) -> "Shortlist":
        kept = ~np.isin(self.answers, hidden)
        return Shortlist(self.answers[kept], self.scores[:, kept], self.outside)


def shortlist(
    index: Index, heads: Heads | None, query: Query, among: Chosen | None = None
) -> Shortlist:
    wanted = np.flatnonzero(among.entries if among else [])
    wanted, wide = (wanted[:0], among) if len(wanted) > _SCANNED else (wanted, None)
    if heads is None:
        answers, scores = index.search(query, wanted, wide)
        scores = np.concatenate([scores, np.zeros_like(scores[:2])])
        return Shortlist(answers, scores, None, among.entries[answers] if among else None)
    classes, outside = heads(query), None
    if heads.outside is not None:
        outside = np.append((heads.outside @ query.vector).max(), classes[:, -1])
        classes = classes[:, :-1]
    answers, scores = index.search(query, np.concatenate([wanted, *map(best_of, classes)]), wide)
    scores = np.concatenate([scores, classes[:, answers]])
    return Shortlist(answers, scores, outside, among.entries[answers] if among else None)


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
    floor: float = 0
    """The cosine of unrelated questions in this FAQ, from which `dense` counts. Some encoders give
    0.1 there and others 0.8."""

    @property
    def uses_heads(self) -> bool:
        return "head" in self.weights or "words" in self.weights

    def parts(self, listed: Shortlist) -> Floats:
        """[PARTS, answers]"""
        answer, known, by_answer, by_known, head, words = listed.scores
        bm25 = np.maximum(by_answer, by_known) if self.known_terms else by_answer
        # BM25 grows with a question's length, so it counts as a share of the best.
        share = bm25 / (bm25.max(initial=0) + 1)
        return np.stack(
            [self._above_floor(np.maximum(answer, known - self.discount)), share, head, words]
        )

    def rank(
        self,
        listed: Shortlist,
        question: str = "",
        rerank: Rerank | None = None,
        codes: Codes | None = None,
    ) -> Ranking:
        parts = self.parts(listed)
        weights = np.array([self.weights.get(part, 0) for part in PARTS], np.float32)
        scores = weights @ parts
        order = np.argsort(-scores, kind="stable")
        judged, rivals = np.zeros_like(scores), scores[:0]
        if listed.allowed is not None:
            order, rivals = order[listed.allowed[order]], scores[~listed.allowed] - _FILTERED_OUT
        if rerank and "rerank" in self.weights:
            first = order[: self.depth]
            judged[first] = rerank(question, listed.answers[first].tolist())
            scores[first] += self.weights["rerank"] * (judged[first] - judged[first].min())
            order[: self.depth] = first[np.argsort(-scores[first], kind="stable")]
        scores, best, inside = scores[order], order[0], 0.0
        rivals = np.concatenate([scores[1:], rivals])
        others = np.logaddexp.reduce(rivals, initial=scores[0] - _WIDEST_LEAD)
        if listed.outside is not None:  # they compete as one more answer, with the same BM25
            rival = [self._above_floor(listed.outside[0]), parts[1, best], *listed.outside[1:]]
            inside = min(float(weights @ (parts[:, best] - rival)), _WIDEST_LEAD)
            others = np.logaddexp(others, scores[0] - inside)
        kept = [part in self.weights for part in PARTS]
        differs = codes is not None and codes.differ(question, int(listed.answers[best]))
        signals = [*parts[:, best] * kept, judged[best], scores[0] - others, inside, differs]
        return Ranking(listed.answers[order], scores, [*map(float, signals)])

    def _above_floor(self, cosine: Any) -> Any:
        return (cosine - self.floor) / (1 - self.floor)
