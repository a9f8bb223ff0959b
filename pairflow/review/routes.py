"""The review page's routes. Only its own page can call them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request
from pydantic import BaseModel, Field

from pairflow.review import uploads
from pairflow.review.access import PAGES, Access, Gate, add_login
from pairflow.review.actions import Action
from pairflow.review.desk import Desk
from pairflow.review.entries import form_of, search
from pairflow.review.problems import problems
from pairflow.review.publishing import Publisher
from pairflow.service import web
from pairflow.service.guard import Guard
from pipeline.core.errors import UserError
from pipeline.core.progress import say

_MOST_BYTES = 30_000_000


class Words(BaseModel):
    text: str = Field("", max_length=10_000)
    retired: bool = False
    start: int = Field(0, ge=0)


class Numbered(BaseModel):
    number: int = Field(ge=0, lt=2**62)


class Threshold(BaseModel):
    threshold: float = Field(ge=0, le=1)


def _user(request: Request) -> Any:
    return request.state.user


User = Annotated[str | None, Depends(_user)]


def make_app(desk: Desk, access: Access) -> FastAPI:
    """Every call is a POST of JSON, which a browser lets no other site send unasked."""
    publisher = Publisher(desk)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(publisher.stop)

    app = web.new_app(f"Review {desk.name}", openapi_url=None, lifespan=lifespan)
    app.add_middleware(Guard, most_bytes=_MOST_BYTES, checks_host=False)
    app.add_middleware(Gate, access=access)
    if access.password:
        add_login(app, access)
    web.add_file(app, PAGES / "index.html", "/")
    shared = web.PAGES / "style.css", web.PAGES / "asking.js"
    for file in (*shared, *PAGES.glob("*.css"), *PAGES.glob("*.js")):
        web.add_file(app, file)

    @app.post("/about")
    def about(user: User) -> Any:
        named = {"name": desk.dataset, "user": user, "signed_in": bool(access.password)}
        return named | {"waiting": len(desk.steps.waiting())}

    @app.post("/ask")
    def ask(body: Words) -> Any:
        return desk.ask(body.text)

    @app.post("/inbox")
    def inbox() -> Any:
        batches = [batch._asdict() for batch in desk.steps.batches()]
        return desk.cards() | {"logged": desk.log is not None, "uploads": batches}

    @app.post("/decided")
    def decided(body: Words) -> Any:
        return desk.decided(body.text, body.start)

    @app.post("/entries")
    def entries(body: Words) -> Any:
        return search(desk.draft()[0], body.text, body.retired, body.start, desk.ask)

    @app.post("/entry")
    def entry(body: Words) -> Any:
        faq = desk.draft()[0]
        if body.text and body.text not in faq.store.served:
            raise UserError("That entry has been retired or merged meanwhile.")
        return form_of(faq, body.text)

    @app.post("/problems")
    def list_problems() -> Any:
        return problems(desk)

    @app.post("/changes")
    def changes() -> Any:
        return publisher.state() | {"steps": desk.changes()}

    @app.post("/decide")
    def decide(body: Action, user: User) -> Any:
        return {"number": desk.decide(body, user)}

    @app.post("/undo")
    def undo(body: Numbered, user: User) -> None:
        desk.undo(body.number, user)

    @app.post("/upload-preview")
    def preview(body: uploads.UploadedFile) -> Any:
        return uploads.preview(desk, body)

    @app.post("/upload")
    def upload(body: uploads.UploadedFile, user: User) -> Any:
        return uploads.upload(desk, body, user)._asdict()

    @app.post("/upload-undo")
    def undo_upload(body: Numbered) -> None:
        desk.steps.drop_upload(body.number)

    @app.post("/apply")
    def apply() -> None:
        publisher.start(publisher.apply)

    @app.post("/threshold")
    def threshold(body: Threshold, user: User) -> None:
        publisher.start(partial(publisher.set_threshold, body.threshold, user))

    @app.post("/calibrate")
    def calibrate(user: User) -> None:
        publisher.start(partial(publisher.calibrate, user))

    @app.post("/promote")
    def promote(user: User) -> None:
        publisher.start(partial(publisher.promote, user))

    @app.post("/version")
    def version(body: Words, user: User) -> None:
        publisher.start(partial(publisher.go_to, body.text, user))

    return app


def serve_review(
    root: Path, name: str, log: Path | None, host: str, port: int, access: Access
) -> None:
    access.cookie += f"-{port}"  # browsers share a host's cookies among its ports
    app = make_app(Desk(root, name, log), access)
    listener, address = web.listen(host, port)
    say(f"Review {name} at {address}. Ctrl+C ends it, and loses nothing.")
    web.run(app, listener)
