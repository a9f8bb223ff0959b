"""The flags that settle how a table is read. Every command that reads one has the same."""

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

Delimiters = StrEnum("Delimiters", ["comma", "semicolon", "tab", "pipe"])
Quoting = StrEnum("Quoting", ["csv", "text"])

Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="Its name, or number from 1.")]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="Or `none`.")]
Id = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="A FAQ's ids, if not `id`; or `none`.")
]
Classes = Annotated[
    str | None, typer.Option(metavar="A,B,…", help="The labels in order; the positive one last.")
]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Else it is detected.")]
Encoding = Annotated[str | None, typer.Option(help="Such as big5. Else it is detected.")]
Delimiter = Annotated[Delimiters | None, typer.Option(help="Else it is detected.")]
Quotes = Annotated[Quoting | None, typer.Option(help="Whether quotes wrap cells, or are text.")]
SheetName = Annotated[str | None, typer.Option(help="Of a workbook; or a file in an archive.")]
Shape = Annotated[
    str | None,
    typer.Option(help="Such as pairs, triplets, joined or intents. Else it is detected."),
]
PositiveFrom = Annotated[
    float | None, typer.Option(metavar="SCORE", help="For graded labels: the lowest match.")
]
OutOfScope = Annotated[
    str | None, typer.Option(metavar="LABEL", help="In a FAQ: the answer of unanswerable rows.")
]
Serve = Annotated[
    list[str] | None,
    typer.Option(metavar="STATUS", help="In a FAQ: serve rows of this status, or ignore a column."),
]
SkipBadRows = Annotated[
    bool | None, typer.Option("--skip-bad-rows", help="Pass over them, and list them.")
]
DropExtraCells = Annotated[
    bool | None, typer.Option("--drop-extra-cells", help="Those at the end of a row.")
]
Public = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A FAQ's field that replies carry. Repeat it; or `none`."),
]

_FLAGS = {
    "left": Column,
    "right": Column,
    "label": Label,
    "id": Id,
    "classes": Classes,
    "header": Header,
    "encoding": Encoding,
    "delimiter": Delimiter,
    "quotes": Quotes,
    "sheet": SheetName,
    "shape": Shape,
    "positive_from": PositiveFrom,
    "out_of_scope": OutOfScope,
    "serve": Serve,
    "skip_bad_rows": SkipBadRows,
    "drop_extra_cells": DropExtraCells,
}
"""The flags, by their keys in `Layout`."""
_OF_LABELS = ("label", "id", "classes", "positive_from", "out_of_scope", "serve")

Command = Callable[..., None]


def reads_table(labelled: bool = True) -> Callable[[Command], Command]:
    """Gives a command those flags in place of its parameter `layout`, which gets their values."""
    flags = {name: kind for name, kind in _FLAGS.items() if labelled or name not in _OF_LABELS}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            values = {name: given.pop(name, None) for name in flags}
            command(**given, layout=_layout(values if labelled else values | {"label": "none"}))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "layout"]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in flags.items()
        ]
        with_flags.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in own + added}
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
