"""This reads CSV and TSV. Each saving of a file may change its dialect, so none is recorded."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice
from operator import itemgetter

from pipeline.core.errors import UserError
from pipeline.readers.table.grid import Grid, GridRow
from pipeline.readers.table.params import Layout

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ","}
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_LINE = re.compile(r".*\n|.+")
_SAMPLE = 200


def read_delimited(grid: Grid, text: str, layout: Layout, tabs_expected: bool) -> Grid:
    csv.field_size_limit(2**31 - 1)  # texts have a limit of their own, with a better message
    name = layout.delimiter or _delimiter(grid, text, tabs_expected)
    quotes = layout.quotes or ("csv" if name != "tab" or _tabs_are_quoted(grid, text) else "text")
    grid.delimiter = name
    grid.decisions.append(f"{name}-separated")
    if '"' in text:
        grid.decisions.append(
            f"quotes are {'CSV quoting' if quotes == 'csv' else 'text'} (--quotes)"
        )
    return grid.fill(_rows(grid, text, DELIMITERS[name], quotes))


def _rows(
    grid: Grid, text: str, delimiter: str, quotes: str, strict: bool = True
) -> Iterator[GridRow]:
    lines = map(itemgetter(0), _LINE.finditer(text))  # StringIO would copy the whole text
    if quotes == "text":
        for number, line in enumerate(lines, 1):
            yield GridRow(number, line.removesuffix("\n").split(delimiter))
        return
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield GridRow(start, cells)
            start = reader.line_num + 1
    except csv.Error:
        raise grid.fault(
            start,
            "a quote opens a cell and does not close at its end. Correct it, or pass `--quotes "
            "text` if no cell of this file is quoted",
        ) from None


def _delimiter(grid: Grid, text: str, tabs_expected: bool) -> str:
    """Picks the delimiter that gives most rows one width. A tie goes to the rarer one in text."""

    def fit(name: str) -> float:
        rows = _rows(grid, text, DELIMITERS[name], "text" if name == "tab" else "csv", strict=False)
        widths = [len(row.cells) for row in islice(filter(_has_text, rows), _SAMPLE)]
        counts = Counter(width for width in widths if width > 1)
        most = max(counts.values(), default=0)
        if name == "tab":  # texts seldom hold two tabs, so these rows fit even if they are ragged
            most = max(most, sum(width > 2 for width in widths))
        return most / max(1, len(widths))

    fits = {name: fit(name) for name in DELIMITERS}
    if " ||| " in text[:10_000]:  # it joins two texts in one cell
        fits["pipe"] = 0
    if tabs_expected and fits["tab"]:
        return "tab"
    return max(fits, key=fits.__getitem__) if any(fits.values()) else "comma"


def _tabs_are_quoted(grid: Grid, text: str) -> bool:
    """Tells a corpus, whose quotes are text, from a spreadsheet, which quotes cells properly."""
    if '"' not in text:
        return False
    literal = _body(_rows(grid, text, "\t", "text"))
    if (widths := len(set(map(len, literal)))) > 1:  # perhaps quoted cells hold tabs or line breaks
        try:
            if len(set(map(len, _body(_rows(grid, text, "\t", "csv"))))) < widths:
                return True
        except UserError:
            return False
    cells = [cell for row in literal for cell in row]
    quoted = [cell for cell in cells if '"' in cell]
    if not all(map(_QUOTED.fullmatch, quoted)):
        return False
    bare = (cell for cell in cells if '"' not in cell)
    return all(re.search(r'[",;]', cell[1:-1]) for cell in quoted) or all(
        re.fullmatch(r"[-+.0-9]*|TRUE|FALSE", cell) for cell in bare
    )


def _body(rows: Iterator[GridRow]) -> list[list[str]]:
    """Gives the cells of the rows that are neither empty nor a title."""
    cells = (row.cells for row in filter(_has_text, rows))
    return list(dropwhile(lambda row: len(row) == 1 and row[0].count('"') % 2 == 0, cells))


def _has_text(row: GridRow) -> bool:
    return any(map(str.strip, row.cells))
