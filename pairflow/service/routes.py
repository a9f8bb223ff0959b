"""The routes, and the limits on what they take."""

import asyncio
import queue
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from jinja2 import Template
from pydantic import BaseModel, ConfigDict, Field

from pairflow.service.batching import Batcher, Request
from pairflow.service.guard import Guard
from pairflow.service.served import Served, WithdrawnError
from pipeline.core.errors import UserError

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


class Answer(BaseModel):
    answer: str
    score: float
    file: str
    line: int
    id: str
    fields: dict[str, str | list[str]]


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow")
    question: str
    confident: bool
    answers: list[Answer]


class Health(BaseModel):
    status: str
    version: str


def make_app(name: str, batcher: Batcher, token: str | None = None) -> FastAPI:
    # FastAPI's own pages load their scripts from the internet.
    app = FastAPI(title=f"pairflow: {name}", docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)
    described = [Depends(HTTPBearer(auto_error=False))] if token else []

    async def answered(request: Request, response: Response) -> tuple[Served, list[Any]]:
        try:
            served, answers = await asyncio.wrap_future(batcher.submit(request))
        except queue.Full:
            raise HTTPException(503, "Too many requests wait.", {"Retry-After": "1"}) from None
        except UserError as error:
            raise HTTPException(422, str(error)) from None
        response.headers[VERSION_HEADER] = served.version
        return served, answers

    @app.get("/health")
    async def health() -> Health:
        """Whether the service is up, and the version of the model that answers."""
        batcher.served.require_model()
        return Health(status="ok", version=batcher.served.version)

    @app.post("/predict", dependencies=described)
    async def predict(body: Pairs, response: Response) -> Probabilities:
        """For a model of pairs: each pair's probability of each class."""
        if batcher.served.ask:
            raise HTTPException(400, "This model is a FAQ. Send questions to /ask.")
        served, answers = await answered(Request(body.pairs), response)
        return Probabilities(classes=list(served.classes), probabilities=answers)

    @app.post("/ask", dependencies=described)
    async def ask(body: Questions, response: Response) -> list[Reply]:
        """For a FAQ: each question's best answers, and whether the first can be trusted."""
        if batcher.served.predict:
            raise HTTPException(400, "This model scores pairs. Send them to /predict.")
        _, replies = await answered(Request(body.questions, body.top, body.where), response)
        return [Reply(**reply) for reply in replies]

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        page = Path(__file__).with_name("docs.html").read_text(encoding="utf-8")
        return HTMLResponse(Template(page, autoescape=True).render(api=app.openapi()))

    @app.exception_handler(WithdrawnError)
    async def withdrawn(_: Any, error: WithdrawnError) -> JSONResponse:
        return JSONResponse({"detail": "The production version was withdrawn."}, 503)

    @app.exception_handler(RequestValidationError)
    async def refuse(_: Any, error: RequestValidationError) -> JSONResponse:
        """Without the input itself, which may be large, or no valid text."""
        faults = [f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors()[:3]]
        said = "; ".join(faults).encode(errors="replace").decode()
        return JSONResponse({"detail": said[:500]}, 422)

    return app
