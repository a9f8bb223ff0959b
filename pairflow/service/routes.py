"""These are the service's routes, and the limits on what they take."""

import asyncio
import queue
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from secrets import token_hex
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi import Request as Client
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, ConfigDict, Field

from pairflow.logs.writing import Log
from pairflow.service.batching import Batcher, Request
from pairflow.service.guard import Guard
from pairflow.service.metrics import Metrics
from pairflow.service.served import Served, WithdrawnError
from pairflow.service.web import PAGES, add_file, new_app, refusal
from pipeline.core.errors import PassingError
from pipeline.features.faq.filters import UnknownFieldError

MOST_ITEMS = 256
MOST_CHARACTERS = 10_000
MOST_ANSWERS = 100
VERSION_HEADER = "Pairflow-Version"

Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]


class Pairs(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"pairs": [["How do I pay?", "Which ways to pay?"]]}]},
    )
    pairs: list[tuple[Text, Text]] = Field(max_length=MOST_ITEMS)


class Probabilities(BaseModel):
    classes: list[str]
    probabilities: list[list[float]]


class Questions(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"questions": ["How do I pay?"], "top": 3}]}
    )
    questions: list[Text] = Field(max_length=MOST_ITEMS)
    top: int = Field(3, ge=1, le=MOST_ANSWERS)
    where: dict[Text, Text | list[Text]] | None = Field(None, max_length=20)


class RankedAnswer(BaseModel):
    answer: str
    score: float
    file: str
    line: int
    id: str
    fields: dict[str, str | list[str]]


class Reply(BaseModel):
    question: str
    confident: bool
    confidence: float
    answers: list[RankedAnswer]
    truncated: bool
    reply_id: str


class Feedback(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"reply_id": "…", "id": None}]}
    )
    reply_id: str = Field(max_length=100)
    id: str | None = Field(max_length=1000)


class Health(BaseModel):
    status: str
    version: str


def make_app(
    name: str,
    batcher: Batcher,
    token: str | None = None,
    log: Log | None = None,
    origins: Sequence[str] = (),
    contact: str | None = None,
) -> FastAPI:
    """Pages at `origins` may call it. `contact` is what its own page says when nothing fits."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        if log:
            log.close()

    app, metrics = new_app(f"pairflow: {name}", lifespan=lifespan), Metrics(batcher, log)
    app.add_middleware(Guard, token=token, count=metrics.count)
    if origins:  # around the guard, so that those pages can read its refusals too
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            allow_private_network=True,
            expose_headers=[VERSION_HEADER, "Retry-After"],
        )
    described = [Depends(HTTPBearer(auto_error=False))] if token else []

    async def answered(request: Request, client: Client) -> tuple[Served, list[Any]]:
        try:
            reply = asyncio.wrap_future(batcher.submit(request))
        except queue.Full:
            raise HTTPException(503, "Too many requests wait.", {"Retry-After": "1"}) from None
        left = asyncio.ensure_future(client.receive())  # after the body, only a disconnection comes
        left.add_done_callback(lambda _: reply.cancel())
        try:
            return await reply
        except asyncio.CancelledError:
            if left.done():
                raise HTTPException(499, "The client has left.") from None
            raise
        finally:
            left.cancel()

    @app.get("/health")
    def health() -> Health:
        """Says whether the service can answer, and gives the model's version."""
        (served := batcher.served).require_model()
        served.check()
        return Health(status="ok", version=served.version)

    @app.post("/predict", dependencies=described, response_model=Probabilities)
    async def predict(body: Pairs, client: Client) -> Response:
        """Gives each pair's probability of each class. It needs a model of pairs."""
        if batcher.served.ask:
            raise HTTPException(400, "This model is a FAQ. Send questions to /ask.")
        served, answers = await answered(Request(body.pairs), client)
        content = {"classes": list(served.classes), "probabilities": answers}
        return JSONResponse(content, headers={VERSION_HEADER: served.version})

    @app.post("/ask", dependencies=described, response_model=list[Reply])
    async def ask(body: Questions, client: Client) -> Response:
        """Gives each question's best answers from a FAQ, and whether the first can be trusted."""
        if batcher.served.predict:
            raise HTTPException(400, "This model scores pairs. Send them to /predict.")
        served, replies = await answered(Request(body.questions, body.top, body.where), client)
        for reply in replies:
            metrics.replies[reply["confident"]].inc()
            reply["reply_id"] = (
                log.record(reply, served.version, body.where) if log else token_hex(16)
            )
        return JSONResponse(replies, headers={VERSION_HEADER: served.version})

    @app.post("/feedback", dependencies=described)
    async def feedback(body: Feedback) -> dict[str, bool]:
        """Says which entry was the right one for a reply: its `id`, or null if none fits."""
        if log is None:
            raise HTTPException(409, "This service keeps no log. Start it with --log DIR.")
        if body.id is not None and not batcher.served.has_entry(body.id):
            raise HTTPException(422, "The FAQ has no entry with that id.")
        try:
            if not await asyncio.to_thread(log.feedback, body.reply_id, body.id):
                raise HTTPException(404, "The log has no reply with that reply_id.")
        except OSError as error:
            raise HTTPException(507, f"The feedback was not stored: {error.strerror}.") from None
        metrics.feedback.inc()
        return {"stored": True}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def counts() -> Response:
        """Gives the counts and times of the requests, for Prometheus."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        from jinja2 import Template

        page = (PAGES / "docs.html").read_text(encoding="utf-8")
        return HTMLResponse(Template(page, autoescape=True).render(api=app.openapi()))

    add_file(app, PAGES / "docs.js")
    if batcher.served.ask:
        settings = {"feedback": log is not None, "contact": contact}
        app.add_api_route("/page.json", lambda: settings, include_in_schema=False)
        add_file(app, PAGES / "index.html", "/")
        for file in ("style.css", "asking.js", "index.js"):
            add_file(app, PAGES / file)
    else:
        app.add_api_route("/", docs, include_in_schema=False)

    @app.exception_handler(WithdrawnError)
    async def withdrawn(_: Any, error: WithdrawnError) -> JSONResponse:
        return refusal(503, "The production version was withdrawn.")

    @app.exception_handler(UnknownFieldError)
    async def unknown_field(_: Any, error: UnknownFieldError) -> JSONResponse:
        return refusal(422, error.cause)

    @app.exception_handler(PassingError)
    async def unavailable(_: Any, error: PassingError) -> JSONResponse:
        return refusal(503, "The search index is not available. Try again shortly.")

    return app
