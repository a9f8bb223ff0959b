"""These flags overrule how a table is read. Every command that reads one has the same."""

import functools
import inspect
import math
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.core.errors import UserError

if TYPE_CHECKING:
    from pipeline.readers.table.params import Layout

Encoding = Annotated[str | None, typer.Option(help="Such as big5. Else it is detected.")]
Query = Annotated[
    str | None, typer.Option(metavar="SQL", help="With a database's address in place of the file.")
]
Public = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A FAQ's field that replies carry. Repeat it; or `none`."),
]


def _flag(kind: Any, meaning: str, *spellings: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*spellings, metavar=metavar, help=meaning)]


_Delimiter = StrEnum("_Delimiter", ["comma", "semicolon", "tab", "pipe"])
_Quotes = StrEnum("_Quotes", ["csv", "text"])
_Separator = StrEnum("_Separator", ["line", "pipe", "hashes", "semicolon"])
_FLAGS = {
    "left": _flag(str, "Its name, or number from 1.", metavar="COLUMN"),
    "right": _flag(str, "Its name, or number from 1.", metavar="COLUMN"),
    "header": _flag(bool, "Else it is detected.", "--header/--no-header"),
    "encoding": Encoding,
    "delimiter": _flag(_Delimiter, "Else it is detected."),
    "quotes": _flag(_Quotes, "Whether quotes wrap cells, or are text."),
    "sheet": _flag(str, "Of a workbook; or a file in an archive."),
    "shape": _flag(str, "Such as pairs, triplets, joined or intents. Else it is detected."),
    "skip_bad_rows": _flag(bool, "Pass over them, and list them.", "--skip-bad-rows"),
    "drop_extra_cells": _flag(bool, "Those at the end of a row.", "--drop-extra-cells"),
}
"""Each flag stands under its key in `Layout`."""
_FLAGS_OF_LABELS = {
    "label": _flag(str, "Or `none`.", metavar="COLUMN"),
    "classes": _flag(str, "The labels in order; the positive one last.", metavar="A,B,…"),
    "positive_from": _flag(float, "For graded labels: the lowest match.", metavar="SCORE"),
    "id": _flag(str, "A FAQ's ids, if not `id`; or `none`.", metavar="COLUMN"),
    "separator": _flag(_Separator, "In a FAQ: what separates the wordings in one cell."),
    "out_of_scope": _flag(str, "In a FAQ: the answer of unanswerable rows.", metavar="LABEL"),
    "serve": _flag(list[str], "In a FAQ: serve this status, or ignore a column.", metavar="STATUS"),
}

Command = Callable[..., None]


def reads_table(labelled: bool = True) -> Callable[[Command], Command]:
    """Gives a command those flags in place of its parameter `layout`, which gets their values."""
    flags = _FLAGS | _FLAGS_OF_LABELS if labelled else _FLAGS

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            values = {name: given.pop(name, None) for name in flags}
            command(**given, layout=_layout(values if labelled else values | {"label": "none"}))

        kept = [p for p in inspect.signature(command).parameters.values() if p.name != "layout"]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in flags.items()
        ]
        with_flags.__signature__ = inspect.Signature(kept + added)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in kept + added}
        return with_flags

    return decorate


def _layout(values: dict[str, Any]) -> "Layout":
    from pipeline.readers.table.params import Layout

    given = {name: value for name, value in values.items() if value is not None}
    if "classes" in given:
        given["classes"] = [name.strip() for name in given["classes"].replace("，", ",").split(",")]
        if len(given["classes"]) < 2 or not all(given["classes"]):
            raise UserError("--classes takes two names or more, as in `--classes wrong,right`.")
    if not math.isfinite(given.get("positive_from", 0)):
        raise UserError("--positive-from takes a number, as in `--positive-from 4`.")
    if "positive_from" in given and ("classes" in given or given.get("label") == "none"):
        raise UserError("--positive-from makes the classes, so omit --classes and `--label none`.")
    return Layout(**given)
