"""Who may use the review page: this machine, whoever has the password, or whom a proxy names."""

import base64
import hashlib
import os
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel, Field
from starlette.types import ASGIApp, Receive, Scope, Send

from pairflow.service import web
from pairflow.service.guard import host_name, is_loopback
from pipeline.core.errors import UserError

PASSWORD = "PAIRFLOW_REVIEW_PASSWORD"
PAGES = Path(__file__).with_name("pages")
_SHORTEST, _SESSION_S, _LOGIN_BYTES = 12, 12 * 3600, 10_000
_TRIES, _TRIES_S = 10, 60


@dataclass
class Access:
    password: str | None = field(default=None, repr=False)
    origin: str | None = None
    """The page's address at a proxy."""
    user_header: str | None = None
    sessions: dict[str, tuple[str, float]] = field(default_factory=dict, repr=False)
    """Each cookie's user, and when it expires. A restart signs everybody out."""
    cookie: str = "pairflow-review"


def access_for(host: str, public_url: str | None, user_header: str | None) -> Access:
    """Takes the password out of the environment, so that no stage or git hook inherits it."""
    password = os.environ.pop(PASSWORD, "").strip() or None
    if password and len(password) < _SHORTEST:
        raise UserError(f"{PASSWORD} needs {_SHORTEST} characters or more.")
    if not (password or is_loopback(host)):
        raise UserError(
            f"Other machines can reach {host}, so set {PASSWORD} to a password of {_SHORTEST} "
            "characters or more."
        )
    if public_url and not (password or user_header):
        raise UserError(f"Behind a proxy, name its header with --user-header, or set {PASSWORD}.")
    if user_header and not public_url:
        raise UserError("--user-header goes with --public-url, the page's address at the proxy.")
    return Access(password, public_url and web.origin_of(public_url, "--public-url"), user_header)


@dataclass
class Gate:
    """This lies around all routes, so that a new one is closed unless it is the login."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        access, headers, path = self.access, request.headers, request.scope["path"]
        host = headers.get("host", "")
        # Else a web page could reach this port under a name of its own, and name any user.
        is_public = bool(access.origin) and host_name(host) == urlsplit(access.origin).hostname
        if not (access.password or is_public or is_loopback(host_name(host))):
            return web.refusal(403, "With no password, this page answers only at localhost.")
        own = (None, f"http://{host}", f"https://{host}", access.origin)
        if request.method == "POST" and headers.get("origin") not in own:
            return web.refusal(403, "Another site's page may not do this.")
        user = None
        if access.password and path == "/login":
            size = int(headers.get("content-length", _LOGIN_BYTES * (request.method == "POST")))
            return web.refusal(413, "That is too long.") if size >= _LOGIN_BYTES else None
        if access.password:
            user, until = access.sessions.get(request.cookies.get(access.cookie, ""), (None, 0.0))
            if until < time.time():
                ask = web.refusal(
                    401, "You are signed out. Sign in again, in a new tab if need be."
                )
                return RedirectResponse("login", 303) if path == "/" else ask
        if access.user_header:
            named = headers.get(access.user_header, "").encode("latin-1").decode(errors="replace")
            if not (user := _name(named)):
                return web.refusal(403, f"The proxy has named no user in {access.user_header}.")
        request.state.user = user
        return None


class Login(BaseModel):
    name: str = Field(max_length=100)
    password: str = Field(repr=False)


def add_login(app: FastAPI, access: Access) -> None:
    failures = deque[tuple[float, str]](maxlen=10_000)
    page, headers = _login_page()

    @app.get("/login")
    async def form() -> Response:
        return HTMLResponse(page, headers=headers)

    @app.post("/login")
    async def login(body: Login, request: Request, response: Response) -> None:
        now, client = time.time(), request.client.host if request.client else ""
        if sum(when > now - _TRIES_S and who == client for when, who in failures) >= _TRIES:
            raise HTTPException(429, "Too many wrong passwords. Try again in a minute.")
        given, right = (p.encode(errors="replace") for p in (body.password, access.password or ""))
        if not secrets.compare_digest(given.strip(), right):
            failures.append((now, client))
            raise HTTPException(401, "That is not the password.")
        if not (name := _name(body.name)):
            raise UserError("Give your name. It is recorded with your changes.")
        access.sessions = {key: held for key, held in access.sessions.items() if held[1] > now}
        access.sessions[token := secrets.token_urlsafe(32)] = name, now + _SESSION_S
        is_tls = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(access.cookie, token, _SESSION_S, secure=is_tls, httponly=True)

    @app.post("/logout")
    async def logout(request: Request, response: Response) -> None:
        access.sessions.pop(request.cookies.get(access.cookie, ""), None)
        response.delete_cookie(access.cookie)


def _login_page() -> tuple[str, dict[str, str]]:
    """The page carries its style and its script, since no other route answers before the login."""
    page, headers = (PAGES / "login.html").read_text(encoding="utf-8"), dict(web.HEADERS)
    for tag, file in (("style", web.PAGES / "style.css"), ("script", PAGES / "login.js")):
        content = file.read_text(encoding="utf-8")
        page = page.replace(f"</{tag}>", f"{content}</{tag}>")
        allowed = f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
        policy = headers["Content-Security-Policy"]
        headers["Content-Security-Policy"] = policy.replace(
            f"{tag}-src 'self'", f"{tag}-src {allowed}"
        )
    return page, headers


def _name(text: str) -> str:
    """A name goes into commits and tags, so it is one line of plain text."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:100]
