"""A list of questions, or of answers: a table of which one column counts."""

from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.table import names
from pipeline.readers.table.formats.files import read_grid
from pipeline.readers.table.grid import Grid, Row
from pipeline.readers.table.header import heads_sentences, is_sentence
from pipeline.readers.table.layouts.registry import NAMES
from pipeline.readers.table.layouts.screening import settle_bad_rows, sound_records
from pipeline.readers.table.params import Layout
from pipeline.readers.table.publication import published
from pipeline.readers.table.reading import Reading, Record
from pipeline.readers.table.table import Table

_OTHER_NAMES = [
    "passage",
    "document",
    "content",
    "output",
    "unanswerable",
    "outofscope",
    "oos",
    "内容",
]
_NAMES = [*names.UTTERED, *_OTHER_NAMES]
_TITLE_ROWS = 4


class Cell(NamedTuple):
    line: int
    text: str


def read_column(path: Path, layout: Layout, answers: bool = False) -> list[Cell]:
    """Reads the questions, or else the `answers`. `layout.left` names their column."""
    table = read_list(path, layout)
    column = _column(table, answers)

    def records(line: int, cells: list[str]) -> list[Record]:
        return [Record(line, cells[column], cells[column], None)] if cells[column] else []

    reading, table.asking = Reading(records, {"text": [column]}), False  # a stage reads it too
    found = sound_records(table, published(table, reading) if answers else reading)
    settle_bad_rows(table.grid, bool(layout.skip_bad_rows))
    if not found:
        raise UserError(f"{table.grid.file} has no rows of data.")
    said = [
        note
        for note in table.grid.notes
        if note.startswith(("title", "header", "bad", "hidden", "rows whose"))
    ]
    if said := said + [f"column: {table.title(column)}"] * (table.width > 1):
        say(f"{table.grid.file}: {len(found):,} rows; {'; '.join(said)}.")
    return [Cell(record.line, record.left) for record in found]


def read_list(path: Path, layout: Layout) -> Table:
    """Reads a list's table. In a single column a comma is text, unless a header shows more."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    quotes: Any = layout.quotes or ("text" if ".txt" in suffixes else None)
    grid = read_grid(path, layout.model_copy(update={"quotes": quotes}))
    wide = [row.cells for row in grid.rows if sum(map(bool, row.cells)) > 1]
    headed = any(any(map(_is_name, cells)) for cells in wide[:1])
    if grid.delimiter in (None, "tab") or layout.delimiter or headed or _all_have_a_tag(grid, wide):
        if grid.names or 2 * len(wide) > len(grid.rows) or headed:
            return Table(path, grid, layout, {*NAMES, *_NAMES}, "qa")
    elif wide:
        quotes = quotes or ("csv" if ".csv" in suffixes else None)
        grid = read_grid(path, layout.model_copy(update={"delimiter": "tab", "quotes": quotes}))
    grid.rows = [Row(line, [*filter(None, cells)]) for line, cells in grid.rows]
    for line, cells in (row for row in grid.rows if len(row.cells) > 1):
        raise grid.fault(line, f"it has {len(cells)} cells, and the others one. Mend it")
    start = _header_row(grid.rows) if layout.header is None else 0 if layout.header else None
    if start:
        grid.notes.append(f"title passed over: {grid.rows[0].cells[0][:40]!r} ({start} rows)")
    grid.rows = grid.rows[start or 0 :]
    return Table(path, grid, layout.model_copy(update={"header": start is not None}), set(), "qa")


def _all_have_a_tag(grid: Grid, wide: list[list[str]]) -> bool:
    """Says whether each row has a number, or one of a few words, beside its text."""
    if len(wide) < max(3, len(grid.rows) - _TITLE_ROWS) or len({*map(len, wide)}) > 1:
        return False
    columns = [[*column] for column in zip(*wide, strict=True)]
    return any(all(map(str.isdigit, one)) or 2 * len({*one}) <= len(one) for one in columns)


def _header_row(rows: list[Row]) -> int | None:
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
    name = names.key(cell)
    known = names.is_usual(name) or name in (*_NAMES, *names.LABELS, "intent", "id")
    return known and not cell.endswith(("?", "？", ".", "!"))


def _column(table: Table, answers: bool) -> int:
    if table.width == 1 or table.layout.left:
        return table.flagged(table.layout.left) or 0
    named = table.matching(names.ANSWERING if answers else names.ASKING)
    texts = [n for n in table.free() if table.is_text(n)]
    texts = [n for n in texts if table.keys[n] in _NAMES] or texts
    found = named or [n for n in texts if not table.is_tag(n)] or texts
    if len(found) != 1:
        name = "answer" if answers else "question"
        raise UserError(
            f"Cannot tell which column of {table.grid.file} to read. Of {table.listing()}, give "
            f"one the header `{name}`, or keep only one."
        )
    return found[0]
