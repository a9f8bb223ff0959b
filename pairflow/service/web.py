"""The service and the review page share these ways to listen, send files and refuse."""

import logging
import os
import re
import socket
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import AnyHttpUrl, ValidationError

from pipeline.core.errors import UserError

PAGES = Path(__file__).with_name("pages")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_NO_TELEMETRY: Any = dict.fromkeys(["tracing", "metrics", "logs", "auto_configure"], False)
"""FastAPI would report requests to any OpenTelemetry agent in the process."""
_LAST_REQUESTS_S = 5
_DECLINED = re.compile("Unsupported upgrade request|No supported WebSocket library")
"""Java's client offers an upgrade with every request, and declining it is no fault."""


def new_app(title: str, **options: Any) -> FastAPI:
    # FastAPI's own pages load their scripts from the internet.
    app = FastAPI(title=title, docs_url=None, redoc_url=None, telemetry=_NO_TELEMETRY, **options)

    @app.exception_handler(RequestValidationError)
    async def refuse(_: Any, error: RequestValidationError) -> JSONResponse:
        """Names the faults without the input itself, which may be large or no valid text."""
        faults = [f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors()[:3]]
        return refusal(422, "; ".join(faults))

    @app.exception_handler(UserError)
    async def explain(_: Any, error: UserError) -> JSONResponse:
        return refusal(422, str(error))

    return app


def refusal(status: int, why: str) -> JSONResponse:
    headers = {"Retry-After": "1"} if status == 503 else {}
    return JSONResponse({"detail": why.encode(errors="replace").decode()[:500]}, status, headers)


def add_file(app: FastAPI, file: Path, path: str | None = None) -> None:
    content = file.read_bytes()

    @app.get(path or f"/{file.name}", include_in_schema=False)
    async def get() -> Response:
        return Response(content, headers=HEADERS, media_type=_TYPES[file.suffix])


def origin_of(address: str, flag: str) -> str:
    """Gives a site's origin as browsers send it: in lower case, with no path or default port."""
    try:
        url = AnyHttpUrl(address)
    except ValidationError:
        url = None
    if not url or "*" in address:
        raise UserError(f"{flag} takes one site's address, such as https://help.example.com.")
    is_default = url.port == {"http": 80, "https": 443}[url.scheme]
    return f"{url.scheme}://{url.host}{'' if is_default else f':{url.port}'}"


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Gives the socket and its address."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise UserError(f"Cannot listen on {host}:{port}: {why}. See --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{f'[{host}]' if ':' in host else host}:{port}"


def run(app: FastAPI, listener: socket.socket) -> None:
    """Answers until it is interrupted, and then gives the open requests a few seconds."""
    # The quicker parser, httptools, drops the body of a request that offers an upgrade to HTTP/2.
    config = uvicorn.Config(
        app, log_level="warning", http="h11", ws="none", timeout_graceful_shutdown=_LAST_REQUESTS_S
    )
    logging.getLogger("uvicorn.error").addFilter(lambda line: not _DECLINED.match(str(line.msg)))
    uvicorn.Server(config).run([listener])
