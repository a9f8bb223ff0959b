"""Concurrent multi-search, with the embedded engine's scores to the last bit."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pipeline.core.progress import progress
from pipeline.features.retrieval.search import LEGACY_FACTOR, Hits, Passage, boost, query_terms
from pipeline.features.retrieval.server.connection import Connection
from pipeline.features.retrieval.server.index import SEAL, Index, require_whole

_QUERIES_A_REQUEST = 50
_REQUESTS_AT_ONCE = 4
_OVER_ALL_SHARDS = {"search_type": "dfs_query_then_fetch"}
"""Counts terms over the whole index, where the server insists on several shards."""
_WANTED = ("status", "error", "timed_out", "terminated_early", "_shards", "hits.hits.sort")


class ServerEngine:
    def __init__(self, server: Connection, analyzer: str) -> None:
        self.server = server
        self.analyzer = analyzer
        self.facts: dict[str, Any] = {"url": server.address, **server.about, "indices": {}}

    def __call__(
        self, documents: Sequence[Passage], queries: Sequence[Passage], depth: int
    ) -> Hits:
        own_terms = self.analyzer == "whitespace"
        texts = [" ".join(item.terms) if own_terms else item.text for item in documents]
        index = Index(self.server, texts, self.analyzer)
        self.facts["indices"][index.name] = "reused" if index.ensure() else "built"
        legacy = self._is_legacy(index)
        hits = Hits.empty(len(queries), depth)

        def fetch(first: int) -> None:
            asked = [self._query(q, legacy) for q in queries[first : first + _QUERIES_A_REQUEST]]
            for row, matches in enumerate(self._search(index, asked, depth), first):
                hits.scores[row, : len(matches)] = [score for score, _ in matches]
                hits.documents[row, : len(matches)] = [number for _, number in matches]

        firsts = range(0, len(queries), _QUERIES_A_REQUEST)
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            for _ in progress(pool.map(fetch, firsts), "searching", len(firsts)):
                pass
        finally:
            pool.shutdown(cancel_futures=True)
        return hits

    def _query(self, question: Passage, legacy: bool) -> dict[str, Any]:
        """Builds a query of `term` and `match` clauses, neither of which has a syntax."""
        if self.analyzer != "whitespace":
            return {"match": {"text": {"query": question.text, "boost": boost(1, legacy)}}}
        clauses = [
            {"term": {"text": {"value": term, "boost": boost(count, legacy)}}}
            for term, count in query_terms(question.terms)
        ]
        return {"bool": {"should": clauses}} if clauses else {"match_none": {}}

    def _search(self, index: Index, queries: list[Any], depth: int) -> list[list[list[Any]]]:
        """Gives each query's hits, as score and number."""
        options = {
            "size": depth,
            "sort": [{"_score": "desc"}, {"number": "asc"}],
            "stored_fields": "_none_",
            "track_total_hits": False,
        }
        replies = self.server.send_items(
            f"/{index.name}/_msearch?filter_path={','.join(f'responses.{n}' for n in _WANTED)}",
            [(_OVER_ALL_SHARDS, {"query": query, **options}) for query in queries],
            lambda reply: reply.get("responses", []),
        )
        for reply in replies:
            require_whole(self.server, reply)
        return [[hit["sort"] for hit in r.get("hits", {}).get("hits", [])] for r in replies]

    def _is_legacy(self, index: Index) -> bool:
        """Asks the server which BM25 it has: the seal is its field's only word and document."""
        [[[score, _]]] = self._search(index, [SEAL], 1)
        factor = score / (math.log(1 + 0.5 / 1.5) / LEGACY_FACTOR)
        if not any(math.isclose(factor, known, rel_tol=1e-4) for known in (1, LEGACY_FACTOR)):
            raise self.server.fault("does not score by Lucene's BM25", passing=False)
        return not math.isclose(factor, 1, rel_tol=1e-4)
