"""A FAQ's files as rows of one kind, each with its answer's text, or its id, or both."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from pipeline.core.progress import say
from pipeline.readers.corpus import Fields
from pipeline.readers.table.asked import read_lines
from pipeline.readers.table.reading import Sheet

TRAIN, OTHER, BATCH = HOMES = ("train", "other", "batch")
"""The team's own sheet; the files for dev, test and further answers; and what was appended."""


class Row(NamedTuple):
    home: str
    split: str
    question: str | None
    answer: str
    id: str
    fields: Fields
    file: str
    line: int
    origin: str | None = None
    also: bool = False
    """Whether it was appended to a question that had another entry, and so does not yield to it."""


class Wording(BaseModel):
    """A line of a FAQ's batch."""

    left: str = Field(min_length=1)
    right: str = ""
    id: str = ""
    source: str | None = None
    also: bool = False


def sheet_rows(sheet: Sheet, home: str, split: str, id_column: str | None) -> Iterator[Row]:
    file = sheet.grid.file
    for record in sheet.records:
        cells = sheet.fields_of(record) if sheet.others else {}
        own = str(cells.pop(id_column, "")) if id_column else ""
        yield Row(home, split, record.left, record.right, own, cells, file, record.line)


def batch_rows(path: Path) -> Iterator[Row]:
    split = path.name.partition("-")[0]
    for n, one in read_lines(path, Wording):
        yield Row(BATCH, split, one.left, one.right, one.id, {}, path.name, n, one.source, one.also)


def find_ids(sheet: Sheet, flagged: bool) -> str | None:
    """Names the column of the entries' ids. One that only numbers the rows is a field."""
    if (column := sheet.id_column) is None or flagged:
        return column
    answers: dict[str, set[str]] = defaultdict(set)
    at = sheet.others.index(column)
    for record in sheet.records:
        if not record.right:
            return column
        if own := sheet.cells[record.line][at]:
            answers[own].add(record.right)
    shared = sum(len(texts) > 1 for texts in answers.values())
    distinct = len(set().union(*answers.values()))
    if 3 * shared > len(answers) or 3 * distinct < 2 * len(answers):
        say(f"{column!r} of {sheet.grid.file} is no id of the answers, and so a field (--id).")
        return None
    return column
