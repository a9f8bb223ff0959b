"""The guard refuses a request for its headers, or for a body that is late or too large."""

import asyncio
import ipaddress
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 2_000_000
BODY_S = 20
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class Guard:
    app: ASGIApp
    token: str | None = None
    most_bytes: int = MOST_BYTES
    checks_host: bool = True
    """It is off where an outer layer has settled who may call."""
    count: Callable[[str, int, float], None] | None = None
    """This is told each POST's path, status and seconds."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, refusal, body = time.perf_counter(), self._refusal(scope), list[Message]()

        async def counting(message: Message) -> None:
            if self.count and scope["method"] == "POST" and "status" in message:
                self.count(scope["path"], message["status"], time.perf_counter() - started)
            await send(message)

        async def again() -> Message:
            return body.pop() if body else await receive()

        if not refusal and scope["method"] == "POST":
            try:
                if whole := await _whole(receive, self.most_bytes):
                    body.append(whole)
                else:
                    refusal = self._too_large
            except TimeoutError:
                refusal = 408, f"The body did not come within {BODY_S} seconds."
        if refusal:
            status, why = refusal
            response = JSONResponse({"detail": why}, status, _HEADERS.get(status))
            return await response(scope, receive, counting)
        if scope["method"] == "HEAD":  # the server's own scope still says so, and it sends no body
            scope = {**scope, "method": "GET"}
        return await self.app(scope, again, counting)

    @property
    def _too_large(self) -> tuple[int, str]:
        return 413, f"A request may have {self.most_bytes:,} bytes. Send it in parts."

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        # Else a web page could reach this port under a name of its own.
        if self.checks_host and not (self.token or is_loopback(host_name(headers.get("host", "")))):
            return 403, "With no token, this service answers only at localhost."
        if scope["method"] != "POST":
            return None
        scheme, _, sent = headers.get("authorization", "").encode("latin-1").partition(b" ")
        fits = secrets.compare_digest(sent.strip(), (self.token or "").encode())
        if self.token and not (fits and scheme.lower() == b"bearer"):
            return 401, "Send the token, as the header `Authorization: Bearer TOKEN`."
        if int(headers.get("content-length", 0)) > self.most_bytes:
            return self._too_large
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return 415, "Send JSON, with the header `Content-Type: application/json`."
        return None


async def _whole(receive: Receive, most_bytes: int) -> Message | None:
    """Reads a body, or gives None once it exceeds `most_bytes`. Chunks tell no size ahead."""
    body = bytearray()
    async with asyncio.timeout(BODY_S):
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > most_bytes:
                return None
            if not message.get("more_body"):
                return {"type": "http.request", "body": bytes(body)}
    return message


def host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
