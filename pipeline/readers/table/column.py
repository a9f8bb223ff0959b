"""This reads a list of questions or of answers, which is a table where one column counts."""

from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.table import names
from pipeline.readers.table.detection.header import (
    cut_at,
    heads_sentences,
    is_sentence,
    split_header,
)
from pipeline.readers.table.formats.files import read_grid
from pipeline.readers.table.grid import Grid, GridRow
from pipeline.readers.table.layouts.screening import settle_bad_rows, valid_records
from pipeline.readers.table.params import Layout
from pipeline.readers.table.publication import published
from pipeline.readers.table.reading import Reading, Record
from pipeline.readers.table.table import Column, Table

_TITLE_ROWS = 4


class Cell(NamedTuple):
    line: int
    text: str


def read_column(path: Path, layout: Layout, answers: bool = False) -> list[Cell]:
    """Reads the questions, or else the `answers`. `layout.left` names their column."""
    table = read_list(path, layout)
    column = _find_column(table, answers)

    def read(line: int, cells: list[str]) -> list[Record]:
        return [Record(line, text, text, None)] if (text := cells[column.index]) else []

    reading = Reading(table.first_row, table.header, "", "list", {"text": [column.index]})
    records = valid_records(table, reading, published(table, reading, read) if answers else read)
    settle_bad_rows(table, records)
    chosen = [f"column: {column.title}"] if table.header or table.width > 1 else []
    if notes := [*chosen, *table.grid.omissions]:
        say(f"{table.grid.file}: {len(records):,} rows; {'; '.join(notes)}.")
    return [Cell(record.line, record.left) for record in records]


def read_list(path: Path, layout: Layout) -> Table:
    """Reads a list's table. In a single column a comma is text, unless a header shows more."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    quotes: Any = layout.quotes or ("text" if ".txt" in suffixes else None)
    grid = read_grid(path, layout.model_copy(update={"quotes": quotes}))
    wide = [row.cells for row in grid.rows if sum(map(bool, row.cells)) > 1]
    headed = any(any(map(_is_name, cells)) for cells in wide[:1])
    if grid.delimiter in (None, "tab") or layout.delimiter or headed or _all_have_a_tag(grid, wide):
        if grid.names or 2 * len(wide) > len(grid.rows) or headed:
            header, rows = split_header(grid, layout, {*names.OF_A_HEADER, *names.OF_A_LIST})
            return Table(path, grid, layout, header, rows, "qa", asking=False)
    elif wide:
        quotes = quotes or ("csv" if ".csv" in suffixes else None)
        grid = read_grid(path, layout.model_copy(update={"delimiter": "tab", "quotes": quotes}))
    grid.rows = [GridRow(line, [*filter(None, cells)]) for line, cells in grid.rows]
    for line, cells in (row for row in grid.rows if len(row.cells) > 1):
        raise grid.fault(line, f"it has {len(cells)} cells, and the others one. Correct it")
    start = _header_row(grid.rows) if layout.header is None else 0 if layout.header else None
    header, rows = cut_at(grid, start or 0, start is not None)
    return Table(path, grid, layout, header, rows, "qa", asking=False)


def _all_have_a_tag(grid: Grid, wide: list[list[str]]) -> bool:
    """Says whether each row has a number, or one of a few words, beside its text."""
    if len(wide) < max(3, len(grid.rows) - _TITLE_ROWS) or len({*map(len, wide)}) > 1:
        return False
    columns = zip(*wide, strict=True)
    return any(all(map(str.isdigit, cells)) or 2 * len({*cells}) <= len(cells) for cells in columns)


def _header_row(rows: list[GridRow]) -> int | None:
    texts = [row.cells[0] for row in rows]
    for start, text in enumerate(texts[:_TITLE_ROWS]):
        if text.endswith(("?", "？")):
            break
        if _is_name(text):
            return start
    below = texts[1:]
    alone = texts and len(texts[0].split()) < 3 and all(map(is_sentence, below))
    return 0 if alone and heads_sentences(texts[0], below) else None


def _is_name(cell: str) -> bool:
    key = names.key(cell)
    known = names.is_of_a_faq(key) or key in (*names.OF_A_LIST, *names.LABELS, "intent", "id")
    return known and not cell.endswith(("?", "？", ".", "!"))


def _find_column(table: Table, answers: bool) -> Column:
    if table.width == 1 or table.layout.left:
        return table.flagged(table.layout.left) or table.columns[0]
    named = table.matching(names.ANSWERING if answers else names.ASKING)
    texts = [column for column in table.free() if column.is_text]
    texts = [column for column in texts if column.key in names.OF_A_LIST] or texts
    if len(candidates := named or [column for column in texts if not column.is_tag] or texts) != 1:
        raise UserError(
            f"Cannot tell which column of {table.grid.file} to read. Of {table.listing()}, give "
            f"one the header `{'answer' if answers else 'question'}`, or keep only one."
        )
    return candidates[0]
