"""The review page's routes. Only its own page, on this machine, can call them."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from pydantic import Base64Bytes, BaseModel, Field

from pairflow.review.actions import Action
from pairflow.review.desk import Desk
from pairflow.review.publishing import Publisher
from pairflow.service import web
from pairflow.service.guard import Guard
from pipeline.core.progress import say

_PAGES = Path(__file__).with_name("pages")
_MOST_BYTES = 30_000_000


class Words(BaseModel):
    text: str = Field("", max_length=10_000)
    retired: bool = False


class Undo(BaseModel):
    number: int = Field(ge=0, lt=2**62)


class Upload(BaseModel):
    name: str = Field(max_length=100, pattern=r"^[^\x00]*$")
    data: Base64Bytes


def make_app(desk: Desk) -> FastAPI:
    """Every call is a POST of JSON, which a browser lets no other site send unasked."""
    app, publisher = web.new_app(f"Review {desk.name}", openapi_url=None), Publisher(desk)
    app.add_middleware(Guard, most_bytes=_MOST_BYTES, own_pages_only=True)
    web.add_file(app, _PAGES / "index.html", "/")
    for file in (web.PAGES / "style.css", web.PAGES / "asking.js", *_PAGES.glob("*.js")):
        web.add_file(app, file)

    @app.post("/ask")
    def ask(body: Words) -> Any:
        return desk.ask(body.text)

    @app.post("/inbox")
    def inbox() -> Any:
        return desk.cards() | {"logged": desk.log is not None}

    @app.post("/entries")
    def entries(body: Words) -> Any:
        return desk.search(body.text, body.retired)

    @app.post("/problems")
    def problems() -> Any:
        return desk.problems()

    @app.post("/changes")
    def changes() -> Any:
        return publisher.state() | {"name": desk.dataset, "steps": desk.changes()}

    @app.post("/decide")
    def decide(body: Action) -> Any:
        return {"number": desk.decide(body)}

    @app.post("/undo")
    def undo(body: Undo) -> None:
        desk.undo(body.number)

    @app.post("/upload")
    def upload(body: Upload) -> Any:
        return {"count": desk.upload(body.name, body.data)}

    @app.post("/apply")
    def apply() -> None:
        publisher.start(publisher.apply)

    @app.post("/promote")
    def promote() -> None:
        publisher.start(publisher.promote)

    return app


def serve_review(root: Path, name: str, log: Path | None, port: int) -> None:
    app = make_app(Desk(root, name, log))
    listener, address = web.listen("127.0.0.1", port)
    say(f"Review {name} at {address}. Ctrl+C ends it, and loses nothing.")
    web.run(app, listener)
