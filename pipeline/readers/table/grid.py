"""A file as rows of text cells, before any meaning is given to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.core.progress import progress
from pipeline.readers.sources import limits

NESTED = "\0"
"""Stands for a list, an object or bytes, where a cell holds no text."""


class Nested(str):
    """A cell that equals `NESTED`, and carries the value for the layouts that read one."""

    value: Any

    def __new__(cls, value: Any) -> "Nested":
        cell = super().__new__(cls, NESTED)
        cell.value = value
        return cell


class Row(NamedTuple):
    line: int
    """From 1; or the record's number, in a format that has no lines."""
    cells: list[str]


@dataclass
class Grid:
    file: str
    unit: str = "line"
    rows: list[Row] = field(default_factory=list)
    """Cells have no spaces at their ends, and rows no empty cells at theirs. No row is empty."""
    names: list[str] | None = None
    """The columns' names, where the format itself gives them."""
    notes: list[str] = field(default_factory=list)
    """How it was read, and all that was passed over or changed."""
    bad_rows: list[tuple[int, str]] = field(default_factory=list)
    """Each one's line, and what is wrong with it."""
    warnings: list[str] = field(default_factory=list)
    delimiter: str | None = None
    encoding: str | None = None
    members: list[str] = field(default_factory=list)
    """Those that were read, of a folder or an archive."""
    splits: list[str] = field(default_factory=list)
    """Those that its file has parts for, if it is such a part."""
    shown: dict[int, dict[int, str]] = field(default_factory=dict)
    """By line and column, what a workbook's cell shows, where that is not its plain value."""
    sheet: str | None = None
    """The title of the workbook's sheet that it is."""
    has_more: bool = False
    """Whether that workbook has other sheets, or hidden cells."""
    expired_through: str | None = None
    """The latest date of expiry that has passed, among its rows."""

    def fault(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.file}, {self.unit} {line}: {cause}.")

    def fill(self, rows: Iterable[Row]) -> "Grid":
        seen: dict[str, str] = {}  # texts repeat, and one copy of each is enough
        empty = trimmed = size = 0
        limits.require_shape(self.file, columns=len(self.names or ()))
        for count, (line, raw) in enumerate(progress(rows, f"reading {self.file}"), 1):
            cells = [seen.setdefault(text, text) for text in map(str.strip, raw)]
            trimmed += cells != raw
            if NESTED in cells:  # which stripping made plain text of
                cells = [was if was == NESTED else now for was, now in zip(raw, cells, strict=True)]
            while cells and not cells[-1]:
                cells.pop()
            if count > limits.ROWS or len(cells) > limits.COLUMNS:
                raise self.fault(
                    line, f"the limits are {limits.ROWS:,} rows and {limits.COLUMNS:,} columns"
                )
            limits.require_size(self.file, size := size + sum(map(len, raw)), "unpacks to")
            empty += not cells
            if cells:
                self.rows.append(Row(line, cells))
        if empty:
            self.notes.append(f"empty rows passed over: {empty:,}")
        if trimmed:
            self.notes.append(f"rows with spaces trimmed from a cell's ends: {trimmed:,}")
        return self
