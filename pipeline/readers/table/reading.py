"""What a layout makes of a table."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.readers.corpus import Answer, Fields
from pipeline.readers.table.grid import Grid, Nested


class Record(NamedTuple):
    line: int
    left: str
    right: str
    label: str | None


class BadRowError(Exception):
    """What is wrong with one row, and then the fix. `--skip-bad-rows` passes over such a row."""


@dataclass
class Reading:
    records: Callable[[int, list[str]], Iterable[Record]]
    """Those of one row, from its line and its cells."""
    columns: dict[str, list[int]]
    """The columns, by the part that they play."""
    labelled: bool = False
    label: int | None = None
    """The labels' column, if they have one."""
    directed: bool = False
    """Whether the two sides play different parts."""
    unpaired: list[Answer] = field(default_factory=list)
    passed_over: dict[str, int] = field(default_factory=dict)
    """Counts of what is sound but makes no record, by its description."""

    def count(self, what: str) -> None:
        self.passed_over[what] = self.passed_over.get(what, 0) + 1


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    records: list[Record]
    labelled: bool
    label_is_a_guess: bool
    """Whether only its content says that the label's column is one."""
    shape: str = "pairs"
    """Its layout's name."""
    directed: bool = False
    unpaired: list[Answer] = field(default_factory=list)
    """Answers that it holds beside those of its records; some may be both."""
    columns: list[str] = field(default_factory=list)
    """Each column's name; empty where there is no header."""
    others: list[str] = field(default_factory=list)
    """The names of the columns that are not used."""
    cells: dict[int, list[str]] = field(default_factory=dict)
    """Each line's cells in those columns."""
    unanswerable: list[Record] = field(default_factory=list)
    """The rows that `out_of_scope` marks, which are not among the records."""
    id_column: str | None = None
    """In a FAQ, the one of `others` that may hold its entries' ids."""

    def id_of(self, record: Record) -> str:
        return self.cells[record.line][self.others.index(self.id_column)] if self.id_column else ""

    def describe(self) -> str:
        return f"{self.grid.file}: {len(self.records):,} rows; {'; '.join(self.grid.notes)}."

    def fields_of(self, record: Record) -> Fields:
        """Gives a record's other cells that hold a text, or a list of texts."""
        found: Fields = {}
        for name, cell in zip(self.others, self.cells.get(record.line, ()), strict=False):
            value = cell.value if type(cell) is Nested else cell
            listed = isinstance(value, list) and all(isinstance(text, str) for text in value)
            if value and (listed or (isinstance(value, str) and value != "…")):
                found[name] = value
        return found

    def other_cells(self, record: Record) -> dict[str, str]:
        """Gives a record's unused cells by column. A list or an object is given as JSON."""
        return {
            name: json.dumps(c.value, ensure_ascii=False, default=str) if type(c) is Nested else c
            for name, c in zip(self.others, self.cells.get(record.line, ()), strict=False)
        }
