"""This finds a grid's header, if it has one, and passes over a title above it."""

import re
from collections.abc import Sequence, Set

from pipeline.readers.table import names
from pipeline.readers.table.grid import Grid, GridRow
from pipeline.readers.table.labels import (
    MISSING_AMONG_CODES,
    is_code,
    natural_order,
    plain,
    yes_or_no,
)
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Reading, digest
from pipeline.readers.table.table import SAMPLE

_ABOVE_HEADER = 20
_LONGEST_NAME = 30
_HALF_A_ROW = re.compile(r"[?？]$|\[SEP\]")
_SENTENCE = re.compile(r"[?？؟。!！]$|(\S+\s+){4}|[\u3040-\u30ff\u3400-\u9fff]{10}")


def split_header(
    grid: Grid, layout: Layout, usual: Set[str], earlier: Reading | None = None
) -> tuple[list[str] | None, list[GridRow]]:
    """Gives the header and the rows of data. `usual` has the names that columns go by."""
    if grid.names:
        return grid.names, grid.rows
    top = grid.rows[:_ABOVE_HEADER]
    flags = (flag for flag in (layout.left, layout.right, layout.label) if flag)
    known = {*usual} | {names.key(flag) for flag in flags if not flag.isdigit()} - {"none"}
    known |= {key for row in top for key in map(names.key, row.cells) if names.is_of_a_faq(key)}
    headers = [n for n, row in enumerate(top) if len(known & set(map(names.key, row.cells))) > 1]
    seen = [n for n, row in enumerate(top) if earlier and digest(row.cells) == earlier.first_row]
    start = next(iter(seen + headers if earlier and earlier.header else headers), None)
    if start is not None and any(_could_be_data(row, top[start]) for row in top[:start]):
        start = None  # a pair that happens to read as two names
    named = start is not None
    if start is None:
        wide = [n for n, row in enumerate(top) if sum(map(bool, row.cells)) > 1]
        start = wide[0] if wide and 2 * len(wide) >= len(top) - wide[0] else 0
    rows, has_header = grid.rows[start:], layout.header
    if has_header is None and earlier and start in seen:
        has_header = bool(earlier.header)
    elif has_header is None:
        has_header = named or (len(rows) > 1 and _differs_from_the_rest(rows, known))
    if has_header or not any(_HALF_A_ROW.search(row.cells[0]) for row in top[:start]):
        return cut_at(grid, start, has_header)
    return cut_at(grid, 0, has_header)


def cut_at(grid: Grid, start: int, has_header: bool) -> tuple[list[str] | None, list[GridRow]]:
    """Gives the header and the data of a table that starts at this row, below a title."""
    if start:
        grid.passed_over[f"title rows ({' '.join(grid.rows[0].cells)[:40]!r})"] = start
    if not (has_header and grid.rows):
        grid.decisions.append("no header")
        return None, grid.rows[start:]
    grid.decisions.append(f"header in {grid.unit} {grid.rows[start].line}")
    return grid.rows[start].cells, grid.rows[start + 1 :]


def _could_be_data(row: GridRow, header: GridRow) -> bool:
    if len(row.cells) != len(header.cells) or len(row.cells) < 2 or not all(row.cells):
        return False
    labelled = len(row.cells) > 2 and yes_or_no(row.cells[-1]) is not None
    return labelled or row.cells[0].endswith(("?", "？"))


def _differs_from_the_rest(rows: list[GridRow], known: Set[str]) -> bool:
    """Says whether the first row has no label where the others do, or holds a usual name."""
    first = rows[0].cells
    if [cell for cell in first if cell] == [*map(str, range(max(2, sum(map(bool, first)))))]:
        return True  # what pandas writes for columns without names
    others = [row.cells for row in rows[1:SAMPLE] if row.cells != first]
    below = [[plain(row[n]) for row in others if n < len(row)] for n in range(len(first))]
    verdicts = [_heads_labels(plain(cell), rest) for cell, rest in zip(first, below, strict=True)]
    if False in verdicts:
        return False
    fresh = [cell for cell, rest in zip(first, below, strict=True) if plain(cell) not in rest]
    if any(len(key) > 1 and key in known for key in map(names.key, fresh)):
        return True
    sentences = sum(map(_all_end_a_sentence, zip(*others, strict=False)))
    if sentences > 1 and all(map(names.could_be_a_name, first)):
        return True
    # A first row with a mistyped label is a bad row, and must not be lost as a header.
    texts = [cell for cell, verdict in zip(first, verdicts, strict=True) if cell and not verdict]
    if not all(cell in fresh and not _SENTENCE.search(cell) for cell in texts):
        return False
    heads = [heads_sentences(cell, rest) for cell, rest in zip(first, below, strict=True)]
    return True in verdicts or (any(heads) and "" not in first[1:])


def _all_end_a_sentence(cells: Sequence[str]) -> bool:
    return len(cells) > 9 and all(cell.endswith(names.SENTENCE_ENDS) for cell in cells)


def heads_sentences(cell: str, below: list[str]) -> bool:
    """Says whether a cell is a name, in whatever language, above a column of sentences."""
    named = len(cell) <= _LONGEST_NAME and not _SENTENCE.search(cell) and not cell.endswith(".")
    return named and len(below) > 2 and sum(map(is_sentence, below)) >= 0.75 * len(below)


def is_sentence(cell: str) -> bool:
    return bool(_SENTENCE.search(cell))


def _heads_labels(cell: str, below: list[str]) -> bool | None:
    """Says whether a cell is unlike the labels below it, or None if those are no labels."""
    values = [value for value in below if value and value not in MISSING_AMONG_CODES]
    if not values:
        return None
    if sum(map(is_code, values)) > 0.9 * len(values):
        if not cell:  # pandas gives its index no name
            return None
        return not (is_code(cell) or cell in MISSING_AMONG_CODES)
    if cell and (scale := {*values} - {"-1"}) and natural_order([*scale]):
        return not (cell in {*MISSING_AMONG_CODES, "-1"} or natural_order([*{*scale, cell}]))
    return None
