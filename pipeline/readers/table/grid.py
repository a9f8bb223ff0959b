"""A grid holds a file as rows of text cells, before any meaning is given to them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.readers.sources import limits

NESTED = "\0"
"""This text stands in a cell that holds a list, an object or bytes."""
UNKEPT = "…"
"""This is the value of such a cell if it holds an embedding or bytes, which nothing reads."""


class Nested(str):
    """This cell equals `NESTED`, and carries the value for the layouts that read one."""

    value: Any

    def __new__(cls, value: Any) -> "Nested":
        cell = super().__new__(cls, NESTED)
        cell.value = value
        return cell


def as_cell(value: Any) -> str:
    """Turns a typed value into a cell."""
    if isinstance(value, list | dict | bytes):
        embedding = isinstance(value, list) and value and isinstance(value[0], float)
        return Nested(UNKEPT if embedding or isinstance(value, bytes) else value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    return "" if value is None or value != value else str(value)  # NaN is an empty cell


class GridRow(NamedTuple):
    line: int
    """Lines count from 1. In a format that has no lines, this is the record's number."""
    cells: list[str]


class BadRowError(Exception):
    """One row cannot be used. `--skip-bad-rows` passes over such a row."""

    def __init__(self, cause: str, fix: str = "Correct it") -> None:
        super().__init__(f"{cause}. {fix}")
        self.cause = cause


@dataclass
class Grid:
    file: str
    unit: str = "line"
    rows: list[GridRow] = field(default_factory=list)
    """Cells have no spaces at their ends, and rows no empty cells at theirs. No row is empty."""
    names: list[str] | None = None
    """These are the columns' names, where the format itself gives them."""
    decisions: list[str] = field(default_factory=list)
    """These tell the user how the file was read. No code reads them."""
    passed_over: Counter[str] = field(default_factory=Counter)
    """This counts what the file holds and the rows leave out, by its description."""
    bad_rows: list[tuple[int, BadRowError]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    delimiter: str | None = None
    encoding: str | None = None
    members: list[str] = field(default_factory=list)
    """These files of a folder or an archive were read."""
    parts: list[str] = field(default_factory=list)
    """These were chosen among the files, sheets or JSON keys that hold a table."""
    splits: list[str] = field(default_factory=list)
    """The file has a part for each of these splits."""
    shown: dict[int, dict[int, str]] = field(default_factory=dict)
    """By line and column, this is what a workbook's cell shows, if not its plain value."""
    sheet: str | None = None
    """This is the title of the workbook's sheet that was read."""
    has_more: bool = False
    """The workbook has other sheets, or hidden cells."""
    expired_through: str | None = None
    """This is the latest of the rows' expiry dates that has passed."""

    @property
    def omissions(self) -> list[str]:
        return [f"{what}, passed over: {count:,}" for what, count in (+self.passed_over).items()]

    @property
    def notes(self) -> list[str]:
        return [*self.decisions, *self.omissions]

    def fault(self, line: int, cause: object) -> UserError:
        return UserError(f"{self.file}, {self.unit} {line}: {cause}.")

    def fill(self, rows: Iterable[GridRow]) -> "Grid":
        """Trims the rows and takes them in, as long as they stay within the limits."""
        seen: dict[str, str] = {}  # texts repeat, and one copy of each is enough
        trimmed = size = 0
        limits.require_shape(self.file, columns=len(self.names or ()))
        for count, (line, raw) in enumerate(progress(rows, f"reading {self.file}"), 1):
            cells = [seen.setdefault(text, text) for text in map(str.strip, raw)]
            trimmed += cells != raw
            if NESTED in cells:  # which stripping made plain text of
                cells = [was if was == NESTED else now for was, now in zip(raw, cells, strict=True)]
            while cells and not cells[-1]:
                cells.pop()
            size += sum(map(len, raw))
            if count > limits.ROWS or len(cells) > limits.COLUMNS or size > limits.FILE_BYTES:
                limits.require_shape(self.file, count, len(cells))
                limits.require_size(self.file, size, "unpacks to")
            if cells:
                self.rows.append(GridRow(line, cells))
            else:
                self.passed_over["empty rows"] += 1
        if trimmed:
            self.decisions.append(f"rows with spaces trimmed from a cell's ends: {trimmed:,}")
        return self
