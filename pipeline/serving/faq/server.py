"""A FAQ's index in Elasticsearch or OpenSearch, with the local index's shortlists and scores.

The nearest neighbours are exact. They are found by a script over each shard's vectors, since the
two products have different vector fields, and OpenSearch has its own only with a plugin.
"""

import json
import math
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from pipeline.core.errors import PassingError, UserError
from pipeline.core.hashing import file_digest
from pipeline.core.progress import say
from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.filters import Chosen, tag
from pipeline.features.faq.index import FLOORS, Query
from pipeline.features.faq.migration import ANSWERS
from pipeline.features.faq.queries import segmenter_of
from pipeline.features.faq.ranking import DEPTH, Numbers
from pipeline.features.faq.texts import terms_of
from pipeline.features.retrieval.search import LEGACY_FACTOR, query_terms
from pipeline.features.retrieval.server.connection import Connection
from pipeline.features.retrieval.server.index import SEAL, Index, require_whole
from pipeline.readers.corpus import values_of
from pipeline.serving.faq.store import read_config, read_entries, read_known_questions

ENTRIES_A_SHARD = 50_000
_KINDS = ("answer", "question")
_COSINE = """
    def stored = doc['vector']; List asked = params.vector; double sum = 0;
    for (int i = 0; i < asked.size(); i++) {
        long packed = stored.get(i);
        sum += Float.intBitsToFloat((int) packed) * (double) asked.get(i);
    }
    return sum;
"""


class _Entries(Index):
    """A document for each answer, each known question, and each later part of a long answer."""

    def __init__(self, server: Connection, folder: Path) -> None:
        self.folder = folder
        entries = read_entries(folder)
        answers, self.fields = entries["text"], entries["fields"]
        questions = read_known_questions(folder)
        self.count, self.links = len(answers), questions["answers"]
        opened: Any = safe_open
        self.arrays = opened(folder / "index.safetensors", "np")
        has_parts = read_config(folder).parts
        self.later = self.arrays.get_tensor("later.answers").tolist() if has_parts else []
        texts = answers + questions["text"] + [""] * len(self.later)
        super().__init__(server, texts, "whitespace")

    def _define(self, analyzer: str) -> dict[str, Any]:
        text = {"type": "text", "analyzer": analyzer, "similarity": "BM25"}
        fields = dict.fromkeys([*_KINDS, "seal"], text) | {
            "number": {"type": "integer"},
            "kind": {"type": "keyword"},
            "tags": {"type": "keyword"},
            "of": {"type": "integer"},
            "vector": {"type": "long", "index": False},
        }
        shards = {"number_of_shards": 1 + len(self.texts) // ENTRIES_A_SHARD}
        return {"settings": shards, "mappings": {"dynamic": "strict", "properties": fields}}

    def _content(self) -> Any:
        files = ("index.safetensors", "terms.json", ANSWERS)
        return [file_digest(self.folder / name) for name in files]

    def _document(self, number: int) -> dict[str, Any]:
        part, kind = number - self.count - len(self.links), _KINDS[number >= self.count]
        if part >= 0:
            vector, answers, document = (
                self._vector("later.vectors", part),
                [self.later[part]],
                {"kind": "answer"},
            )
        else:
            answers = [number] if number < self.count else self.links[number - self.count]
            vector = self._vector("vectors", number)
            document = {"kind": kind, kind: " ".join(terms_of(self._segment(self.texts[number])))}
        fields = (field for answer in answers for field in json.loads(self.fields[answer]).items())
        tags = [tag(name, value) for name, values in fields for value in values_of(values)]
        return document | {"number": number, "of": answers, "tags": tags, "vector": vector}

    def _vector(self, name: str, row: int) -> list[int]:
        """A field's numbers are stored sorted, so each carries its place in its upper half."""
        bits = self.arrays.get_slice(name)[row : row + 1][0].view(np.uint32)
        return list((np.arange(len(bits), dtype=np.int64) << 32 | bits).tolist())

    @cached_property
    def _segment(self) -> Any:
        return segmenter_of(read_config(self.folder).segmentation)


def index_name(server: Connection, folder: Path) -> str:
    return _Entries(server, folder).name


class ServerIndex:
    """A FAQ's index on a server, which is filled unless it is complete already.

    A question never waits for a server that is down. It fails at once, while one thread waits for
    the server, and fills the index again if that was lost.
    """

    def __init__(self, folder: Path) -> None:
        self._entries, self.server = _Entries(Connection(), folder), Connection(patient=False)
        self.name, self._refilling = self._entries.name, threading.Lock()
        self._entries.ensure()

    def check(self) -> None:
        self._send([])

    def search(
        self, query: Query, also: Numbers, among: Chosen | None = None
    ) -> tuple[Numbers, Floats]:
        """One request finds each score's best answers, and a second all four scores of those."""
        best = self._best(query) + (self._best(query, tags=among.tags) if among else [])
        listed = sorted(set(also.tolist()).union(*best))
        floored = zip(self._best(query, listed), FLOORS.values(), strict=True)
        scores = np.array(
            [[best.get(n, floor) for n in listed] for best, floor in floored], np.float32
        )
        return np.array(listed, np.int64), scores

    def _best(
        self, query: Query, among: list[int] | None = None, tags: Sequence[list[str]] = ()
    ) -> list[dict[int, float]]:
        """For each of the four scores, the highest of each answer."""
        cosine = {"source": _COSINE, "params": {"vector": query.vector.tolist()}}
        searches: list[tuple[Any, Any]] = [({"term": {"kind": kind}}, cosine) for kind in _KINDS]
        terms = query_terms(query.terms)
        for kind in _KINDS:  # `term` queries have no syntax
            any_of = [{"term": {kind: {"value": t, "boost": n}}} for t, n in terms]
            matching = {"bool": {"should": any_of}} if any_of else {"match_none": {}}
            searches.append((matching, {"source": "_score"}))
        order = [{"best": "desc"}, {"_key": "asc"}]
        buckets: dict[str, Any] = {"field": "of", "size": DEPTH, "order": order}
        only: list[Any] = [{"terms": {"tags": any_of}} for any_of in tags]
        if among is not None:
            buckets |= {"size": len(among), "include": among}
            only = [{"terms": {"of": among}}]
        bodies = [
            {
                "size": 1,  # with 0, OpenSearch 3 marks a whole result as `terminated_early`
                "_source": False,
                "query": {"bool": {"must": matching, "filter": only}},
                "aggs": {"of": {"terms": buckets, "aggs": {"best": {"max": {"script": script}}}}},
            }
            for matching, script in searches
        ]
        scale, replies = self._send(bodies)
        return [
            {
                bucket["key"]: bucket["best"]["value"] / by
                for bucket in reply["aggregations"]["of"]["buckets"]
            }
            for reply, by in zip(replies, (1, 1, scale, scale), strict=True)
        ]

    def _send(self, bodies: list[dict[str, Any]]) -> tuple[float, list[dict[str, Any]]]:
        """Also finds the seal: it shows that the index is whole, and how the server scales BM25."""
        over_all_shards = {"search_type": "dfs_query_then_fetch"}
        if self._refilling.locked():
            raise PassingError("The search server is down, or its index is being filled again.")
        try:
            sealed, *replies = self.server.send_items(
                f"/{self.name}/_msearch",
                [(over_all_shards, body) for body in ({"query": SEAL, "size": 1}, *bodies)],
                lambda reply: reply.get("responses", []),
            )
            for reply in (sealed, *replies):
                require_whole(self.server, reply)
            if not (hits := sealed["hits"]["hits"]):
                raise self.server.fault("has only a part of the index")
        except UserError as error:
            if self._refilling.acquire(blocking=False):
                say(f"error: {error}")
                threading.Thread(target=_refill, args=[weakref.ref(self)], daemon=True).start()
            raise PassingError(str(error)) from None
        return hits[0]["_score"] / (math.log(4 / 3) / float(LEGACY_FACTOR)), replies


def _refill(held: "weakref.ref[ServerIndex]") -> None:
    """Tries until it works, or until nobody uses that index any more."""
    while index := held():
        with suppress(UserError):
            index.server.request("GET", "/", allow=[403])
            index._entries.ensure()
            say("The search index is available again.")
            return index._refilling.release()
        del index
        time.sleep(1)
    return None
