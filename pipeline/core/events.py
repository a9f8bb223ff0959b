"""Tells the program that started DVC how each stage fares, so that it need not read DVC's words."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.core.errors import PassingError

EVENTS = "PAIRFLOW_EVENTS"
"""This variable names a file, to which each stage adds a line as it starts and as it ends."""


class Event(NamedTuple):
    stage: str
    state: Literal["started", "done", "failed", "failed for now"]
    error: str = ""


@contextmanager
def announced(stage: str) -> Iterator[None]:
    _append(Event(stage, "started"))
    try:
        yield
    except BaseException as error:
        passing = isinstance(error, PassingError)
        _append(Event(stage, "failed for now" if passing else "failed", str(error)))
        raise
    _append(Event(stage, "done"))


def last_event(file: Path) -> Event | None:
    *lines, _unfinished = file.read_text().split("\n")
    return Event(*json.loads(lines[-1])) if lines else None


def _append(event: Event) -> None:
    if file := os.environ.get(EVENTS):
        with Path(file).open("a") as opened:
            opened.write(json.dumps(event) + "\n")
