"""An index of answers, named by its content.

Documents are only ever created, never replaced or deleted. So any number of runs can fill the same
index at once, a retried request does no harm, and an interrupted build is simply finished.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.features.retrieval.search import MOST_QUERY_TERMS
from pipeline.features.retrieval.server.connection import Connection, reason

SEAL = {"term": {"seal": "complete"}}
"""Finds the document that is written last. Having no `text`, it changes no answer's score."""

_BULK_DOCUMENTS = 2000
_BULK_CHARACTERS = 2_000_000
_GONE = 410  # Serverless's answer to a call that it does not offer


class Index:
    def __init__(self, server: Connection, texts: Sequence[str], analyzer: str) -> None:
        self.server = server
        self.texts = texts
        self.definition = self._define(analyzer)
        content = json.dumps([self.definition, self._content()], sort_keys=True)
        self.digest = hashlib.sha256(content.encode()).hexdigest()
        self.name = f"pairflow-{self.digest[:32]}"

    def ensure(self) -> bool:
        """Returns whether the index was complete already."""
        self._create()
        reused = self._count(SEAL) == 1
        if not reused:
            for numbers in progress(self._bulks(), "indexing"):
                self._add({str(n): self._document(n) for n in numbers})
            self._refresh()
        self._require_ours()  # again: had it been deleted meanwhile, a bulk would have made another
        stored = self._count({"exists": {"field": "number"}})
        statistics = self.server.request("GET", f"/{self.name}/_stats/docs", allow=[_GONE])
        deleted = "error" not in statistics and statistics["_all"]["primaries"]["docs"]["deleted"]
        if stored != len(self.texts) or deleted:
            raise UserError(
                f"The index {self.name} at {self.server.address} was edited ({stored:,} of "
                f"{len(self.texts):,} answers), which shifts scores. Delete it, and run this again."
            )
        if not reused:
            self._add({"seal": {"seal": "complete"}})
            self._refresh()
        return reused

    def _define(self, analyzer: str) -> dict[str, Any]:
        return _definition(analyzer)

    def _content(self) -> Any:
        """Gives all that the documents are made from."""
        return self.texts

    def _document(self, number: int) -> dict[str, Any]:
        return {"text": self.texts[number], "number": number}

    def _create(self) -> None:
        mappings = self.definition["mappings"] | {"_meta": {"pairflow": self.digest}}
        if "error" in self.server.request("GET", f"/{self.name}/_mapping", allow=[404]):
            self.server.create_index(self.name, self.definition | {"mappings": mappings})
        self._require_ours()
        # Just made, or just after a restart, its shard is not open yet. Where this may not be
        # asked, or the wait runs out, the next request's retries do the waiting.
        ready = f"/_cluster/health/{self.name}?wait_for_status=yellow&wait_for_active_shards=1"
        self.server.request("GET", f"{ready}&timeout=60s", allow=[403, 408, _GONE])

    def _require_ours(self) -> None:
        mapping = self.server.request("GET", f"/{self.name}/_mapping").get(self.name, {})
        if mapping.get("mappings", {}).get("_meta") != {"pairflow": self.digest}:
            raise UserError(
                f"{self.server.address} has an index or alias {self.name} that pairflow did not "
                "make, and so leaves alone. Remove it, or use another server."
            )

    def _bulks(self) -> list[range]:
        bulks, start, size = [], 0, 0
        for stop, text in enumerate(self.texts, 1):
            size += len(text)
            full = size >= _BULK_CHARACTERS or stop - start == _BULK_DOCUMENTS
            if full or stop == len(self.texts):
                bulks.append(range(start, stop))
                start, size = stop, 0
        return bulks

    def _add(self, documents: dict[str, dict[str, Any]]) -> None:
        self.server.create_documents(self.name, documents)

    def _refresh(self) -> None:
        require_whole(self.server, self.server.request("POST", f"/{self.name}/_refresh"))

    def _count(self, query: dict[str, Any]) -> int:
        reply = self.server.request("POST", f"/{self.name}/_count", {"query": query})
        require_whole(self.server, reply)
        return int(reply["count"])


def require_whole(server: Connection, reply: dict[str, Any]) -> None:
    """Refuses a partial result, which a server gives by default and only notes in passing."""
    shards = reply.get("_shards", {})
    if shards.get("failed") or not shards.get("successful"):
        causes = [reason({"error": item.get("reason")}) for item in shards.get("failures", [])]
        raise server.fault(f"reports a failed shard ({'; '.join(causes) or 'no reason given'})")
    if reply.get("timed_out") or reply.get("terminated_early"):
        raise server.fault("timed out on a search, and gave partial results")


def _definition(analyzer: str) -> dict[str, Any]:
    """Defines an index with one shard and no replica, as each shard would count terms alone."""
    text = {"type": "text", "analyzer": analyzer, "similarity": "BM25"}
    settings: dict[str, Any] = {
        "number_of_shards": 1,
        "number_of_replicas": 0,
        "max_result_window": 1_000_000,
    }
    searched = text
    if analyzer == "standard":  # the same analyzer, cut short of the server's clause limit
        settings["analysis"] = {
            "filter": {"first": {"type": "limit", "max_token_count": MOST_QUERY_TERMS}},
            "analyzer": {"question": {"tokenizer": "standard", "filter": ["lowercase", "first"]}},
        }
        searched = text | {"search_analyzer": "question"}
    fields = {"text": searched, "number": {"type": "integer"}, "seal": text}
    return {"settings": settings, "mappings": {"dynamic": "strict", "properties": fields}}
