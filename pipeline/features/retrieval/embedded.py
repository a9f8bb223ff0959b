"""Searches for many questions at once, in this process and on all cores."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from pipeline.core.progress import progress
from pipeline.features.kernels import limit_threads
from pipeline.features.retrieval.bm25 import invert
from pipeline.features.retrieval.search import Hits, Passage, boost, query_terms

_QUERIES_AT_ONCE = 4096

Array = NDArray[Any]


def search(documents: Sequence[Passage], queries: Sequence[Passage], depth: int) -> Hits:
    hits = Hits.empty(len(queries), depth)
    numbers, starts, posting_document, idf, damping = invert([doc.terms for doc in documents])
    if not numbers:
        return hits
    limit_threads()
    for first in progress(range(0, len(queries), _QUERIES_AT_ONCE), "retrieving"):
        part = slice(first, first + _QUERIES_AT_ONCE)
        asked = [
            [(numbers[term], times) for term, times in query_terms(query.terms) if term in numbers]
            for query in queries[part]
        ]
        term, times = np.array([*chain.from_iterable(asked)], np.int64).reshape(-1, 2).T.copy()
        _top_hits(
            np.cumsum([0, *map(len, asked)]),
            starts[term],
            starts[term + 1],
            np.array([*map(boost, times.tolist())], np.float32) * idf[term],
            posting_document,
            damping,
            len(documents),
            hits.documents[part],
            hits.scores[part],
        )
    return hits


@numba.njit(parallel=True, cache=True)  # type: ignore[untyped-decorator]
def _top_hits(
    clauses: Array,
    starts: Array,
    stops: Array,
    weights: Array,
    posting_document: Array,
    damping: Array,
    documents: int,
    top: Array,
    top_scores: Array,
) -> None:
    last = top.shape[1] - 1
    for query in numba.prange(len(top)):
        sums = np.zeros(documents)  # Lucene adds a query's clauses in float64
        for clause in range(clauses[query], clauses[query + 1]):
            weight = weights[clause]
            for posting in range(starts[clause], stops[clause]):
                sums[posting_document[posting]] += weight - weight / damping[posting]
        best, best_scores = top[query], top_scores[query]
        for document in range(documents):
            score = np.float32(sums[document])
            if score > best_scores[last]:
                place = last
                while place > 0 and best_scores[place - 1] < score:
                    best[place], best_scores[place] = best[place - 1], best_scores[place - 1]
                    place -= 1
                best[place], best_scores[place] = document, score
