"""Scores of a ranking, from where the first right answer stands."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.features.faq.ranking import DEPTH, Numbers

SCORES = ("p_at_1", "mrr", "hit_at_10")
BASELINES = {
    "bm25": "BM25",
    "untrained": "the untrained encoder",
    "untrained_head": "a linear head on the untrained encoder",
}


def rank_of(answers: Numbers, right: Sequence[int]) -> int:
    """Counts the first right answer's place from 1. It is 0 if none of the first DEPTH is right."""
    return next((n for n, answer in enumerate(answers[:DEPTH].tolist(), 1) if answer in right), 0)


def credits(ranks: ArrayLike) -> NDArray[np.float64]:
    """Gives each question's share in the scores, as [questions, SCORES]."""
    rank = np.where(np.asarray(ranks) > 0, ranks, np.inf)
    return np.stack([rank == 1, 1 / rank, rank <= 10], 1)


def rank_scores(ranks: ArrayLike) -> dict[str, float]:
    return dict(zip(SCORES, credits(ranks).mean(0).tolist(), strict=True))
