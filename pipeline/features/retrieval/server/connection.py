"""Requests to the server that the environment names, with bounded retries.

Elasticsearch is reached through its own client. That client serves no other product, so OpenSearch
gets the same requests from the transport beneath it.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import elastic_transport as transport
from elasticsearch import ApiError, helpers

from pipeline.core.errors import PassingError, UserError
from pipeline.core.progress import say
from pipeline.features.retrieval.server.client import make_client

WAITS_S = (0.5, 1, 2, 4, 8)
"""The longest wait before each retry."""
_TIMEOUT_S, _BRIEFLY_S = 120, 5
_BUSY, _EXISTS = 429, 409
_PASSING = (_BUSY, 502, 503, 504)
_NOT_ON_SERVERLESS = ("number_of_shards", "number_of_replicas", "max_result_window")

Answer = tuple[transport.ApiResponseMeta, Any]


class Connection:
    def __init__(self, environment: Mapping[str, str] = os.environ, patient: bool = True) -> None:
        """Sets up a connection. Unless it is `patient`, it tries only once, and briefly."""
        self._waits = WAITS_S if patient else ()
        self._retries: dict[str, Any] = {
            "request_timeout": _TIMEOUT_S if patient else _BRIEFLY_S,
            "max_retries": len(self._waits),
            "retry_on_status": (),  # the client would not wait between these; see _patiently
            "retry_on_timeout": True,
            "retry_backoff_base": 2 * WAITS_S[0],  # the client's first wait is up to half of this
            "retry_backoff_cap": WAITS_S[-1],
        }
        self.client = make_client(environment, **self._retries)
        [node] = (node.config for node in self.client.transport.node_pool.all())
        self.address = f"{node.scheme}://{node.host}:{node.port}{node.path_prefix}"
        """Without credentials."""

    @cached_property
    def about(self) -> dict[str, Any]:
        """Gives `distribution`, `version` and `client`. An index-only key reads no version."""
        meta, reply = self._probe("/")
        if meta.status == 403:  # Elasticsearch does not name itself in a refusal
            meta, _ = self._probe("/pairflow-probe/_mapping?ignore_unavailable=true")
        version = reply.get("version", {}) if isinstance(reply, dict) else {}
        elastic = meta.headers.get("x-elastic-product") == "Elasticsearch"
        return {
            "distribution": "elasticsearch" if elastic else version.get("distribution"),
            "version": version.get("number"),
            "client": "elasticsearch" if elastic else "elastic-transport",
        }

    def request(
        self, method: str, target: str, body: Any = None, allow: Sequence[int] = ()
    ) -> dict[str, Any]:
        """Sends a request. A status in `allow` is no failure, and its reply has an `error`."""
        return self._request(method, target, body, "application/json", allow)

    def create_index(self, name: str, definition: dict[str, Any]) -> None:
        """Makes an index if need be. Serverless chooses its shards itself, so search it with
        `search_type=dfs_query_then_fetch`, which counts terms over all of them."""
        reply = self.request("PUT", f"/{name}", definition, allow=[400])
        if "error" in reply and "serverless mode" in reason(reply):
            kept = {k: v for k, v in definition["settings"].items() if k not in _NOT_ON_SERVERLESS}
            reply = self.request("PUT", f"/{name}", definition | {"settings": kept}, allow=[400])
        if "error" in reply and "resource_already_exists" not in reason(reply):
            raise self.fault(f"cannot make an index: {reason(reply)}", passing=False)

    def create_documents(self, index: str, documents: Mapping[str, dict[str, Any]]) -> None:
        """Stores documents by their ids, in one bulk. One that exists is left as it is."""
        if self.about["client"] != "elasticsearch":
            self.send_items(
                f"/{index}/_bulk",
                [({"create": {"_id": name}}, document) for name, document in documents.items()],
                lambda reply: [item["create"] for item in reply.get("items", [])],
                allow=[_EXISTS],
            )
            return
        actions = ({"_op_type": "create", "_id": k, "_source": v} for k, v in documents.items())
        with self._plain_errors():
            for _, item in helpers.streaming_bulk(
                self.client,
                actions,
                retry_on_status=_PASSING,
                index=index,
                chunk_size=len(documents),
                max_retries=len(WAITS_S),
                initial_backoff=WAITS_S[0],
                max_backoff=WAITS_S[-1],
                raise_on_error=False,
                yield_ok=False,
            ):
                self._require_done(item["create"], allow=[_EXISTS])

    def send_items(
        self,
        target: str,
        items: Sequence[tuple[Any, Any]],
        replies_of: Callable[[dict[str, Any]], list[dict[str, Any]]],
        allow: Sequence[int] = (),
    ) -> list[dict[str, Any]]:
        """Sends a bulk or multi-search request, which answers 200 even when its items fail.

        Items that the server was too busy for are sent again. Any other failure is an error.
        """
        replies: list[dict[str, Any]] = [{}] * len(items)
        pending = list(range(len(items)))
        for wait in (*self._waits, None):
            lines = [part for index in pending for part in items[index]]
            answered = replies_of(self._request("POST", target, lines, "application/x-ndjson", ()))
            if len(answered) != len(pending):
                raise self.fault(f"answered {len(answered)} of {len(pending)} items")
            for index, reply in zip(pending, answered, strict=True):
                replies[index] = reply
                self._require_done(reply, allow if wait is None else (_BUSY, *allow))
            pending = [index for index in pending if replies[index]["status"] == _BUSY]
            if not pending or wait is None:
                break
            say(f"The search server is busy ({reason(replies[pending[0]])}). Trying again.")
            time.sleep(wait)
        return replies

    def fault(self, what: str, passing: bool = True) -> UserError:
        kind = PassingError if passing else UserError
        return kind(f"The search server at {self.address} {what}.")

    def _probe(self, target: str) -> Answer:
        with self._plain_errors():
            return _patiently(
                lambda: self._by_transport("GET", target, None, {}, [403]), self._waits
            )

    def _require_done(self, item: dict[str, Any], allow: Sequence[int]) -> None:
        status = item.get("status", 500)
        if ("error" in item or status >= 300) and status not in allow:
            raise self.fault(f"failed an item: {reason(item)}", status >= 500 or status == _BUSY)

    def _request(
        self, method: str, target: str, body: Any, mimetype: str, allow: Sequence[int]
    ) -> dict[str, Any]:
        headers = {"accept": "application/json", "content-type": mimetype}
        elastic = self.about["client"] == "elasticsearch"
        send = self._by_client if elastic else self._by_transport
        with self._plain_errors():
            meta, reply = _patiently(
                lambda: send(method, target, body, headers, allow), self._waits
            )
        if meta.status in allow:
            return {"error": f"HTTP {meta.status}", **(reply if isinstance(reply, dict) else {})}
        if not isinstance(reply, dict):
            raise self.fault(f"answers HTTP {meta.status}: {reason(None)}", passing=False)
        return reply

    def _by_client(
        self, method: str, target: str, body: Any, headers: dict[str, str], allow: Sequence[int]
    ) -> Answer:
        client = self.client.options(ignore_status=allow)
        answer = client.perform_request(method, target, headers=headers, body=body)
        return answer.meta, answer.body

    def _by_transport(
        self, method: str, target: str, body: Any, headers: dict[str, str], allow: Sequence[int]
    ) -> Answer:
        signed = {**self.client._headers, **headers}  # the client keeps the credentials there
        answer = self.client.transport.perform_request(
            method, target, body=body, headers=signed, **self._retries
        )
        if answer.meta.status >= 300 and answer.meta.status not in allow:
            raise ApiError("", answer.meta, answer.body)
        return answer

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        tried = f"(tried {len(self._waits) + 1} times)" if self._waits else "(tried once)"
        try:
            yield
        except transport.TlsError as error:
            raise UserError(
                f"No TLS connection to {self.address} ({error.message}). Check the URL's scheme, "
                "and PAIRFLOW_SEARCH_CA_FILE or PAIRFLOW_SEARCH_CA_FINGERPRINT."
            ) from None
        except (transport.ConnectionError, transport.ConnectionTimeout):
            raise self.fault(f"does not answer; check that it is running {tried}") from None
        except transport.SerializationError:
            raise self.fault(f"gives {reason(None)}", passing=False) from None
        except ApiError as error:
            status = error.meta.status
            why = reason(error.body if isinstance(error.body, dict) else None)
            if status in (401, 403):
                raise self._refusal(status, why) from None
            if status in _PASSING:
                raise self.fault(f"answers HTTP {status}: {why} {tried}") from None
            raise self.fault(f"answers HTTP {status}: {why}", passing=status >= 500) from None

    def _refusal(self, status: int, why: str) -> UserError:
        """Explains a refusal. A full disk or a read-only index gives 403 too."""
        if status == 401:
            return UserError(
                f"The search server at {self.address} refused the credentials (HTTP 401): {why}. "
                "Check PAIRFLOW_SEARCH_API_KEY, or PAIRFLOW_SEARCH_USER and "
                "PAIRFLOW_SEARCH_PASSWORD."
            )
        advice = " docs/retrieval.md lists the privileges." * ("security_exception" in why)
        return UserError(f"The search server at {self.address} refused (HTTP 403): {why}.{advice}")


def _patiently(send: Callable[[], Answer], waits: Sequence[float]) -> Answer:
    for wait in waits:
        try:
            return send()
        except ApiError as error:
            if error.meta.status not in _PASSING:
                raise
            say(f"The search server answers HTTP {error.meta.status}. Trying again in {wait} s.")
            time.sleep(wait)
    return send()


def reason(reply: dict[str, Any] | None) -> str:
    if reply is None:
        return "no search server's reply; check PAIRFLOW_SEARCH_URL"
    error = reply.get("error") or reply.get("message") or "no reason given"
    if not isinstance(error, dict):
        return str(error)
    first = (error.get("root_cause") or [error])[0]
    reasons = dict.fromkeys([first.get("reason"), error.get("caused_by", {}).get("reason")])
    return f"{first.get('type')}: {'; '.join(filter(None, reasons))}"


def _tell_retry(record: logging.LogRecord) -> bool:
    """Tells of a retry briefly, where the transport would log it with a traceback."""
    if retry := str(record.msg).startswith("Retrying request"):
        say("The search server does not answer. Trying again.")
    return not retry


logging.getLogger("elastic_transport.transport").addFilter(_tell_retry)
