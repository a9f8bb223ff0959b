"""An xlsx workbook's one sheet of data."""

import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from html import unescape as unescape_xml
from itertools import islice
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import require_size
from pipeline.readers.table.grid import Grid, Row
from pipeline.readers.table.parts import choose_part
from pipeline.readers.table.shown import shown
from pipeline.readers.table.structured import as_text

_PROSE = re.compile(r"read ?me|notes|instructions|about|.{0,4}说明", re.I)
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):[A-Z]+([0-9]+)"')
_LINK = re.compile(rb"<hyperlink [^<>]*>")
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"[^<>]*><f>HYPERLINK\((?:"|&quot;)([^"<]*?)(?:"|&quot;)[,;)]'
)
Place = tuple[int, int]
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, ValueError)


def read_workbook(
    grid: Grid, path: Path | IO[bytes], chosen: str | None, split: str | None = None
) -> Grid:
    grid.unit = "row"
    try:
        with (
            path.open("rb") if isinstance(path, Path) else nullcontext(path) as file,
            warnings.catch_warnings(action="ignore"),  # about styles
        ):
            # zipfile never yields more than the size that a member declares.
            size = sum(member.file_size for member in zipfile.ZipFile(file).filelist)
            require_size(grid.file, size, "unpacks to")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs declare a smaller range than they fill
            filled = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
            if chosen is None:
                filled = _less_prose(grid, book, filled)
            sheet = book[choose_part(grid, filled, chosen, split, "sheet")]
            return grid.fill(_rows(grid, sheet, zipfile.ZipFile(file)))
    except _DAMAGED:
        raise UserError(
            f"{grid.file} is not a whole xlsx workbook: it is an older .xls, has a password, or is "
            "damaged. Save it again as .xlsx."
        ) from None


def _less_prose(grid: Grid, book: Any, titles: list[str]) -> list[str]:
    """A sheet of instructions is no table to choose from."""
    tables = [title for title in titles if not _PROSE.fullmatch(title)] or titles
    wide = [t for t in tables if any(sum(map(bool, row)) > 1 for row in islice(book[t].values, 99))]
    if others := [title for title in titles if title not in (wide or tables)]:
        grid.notes.append(f"sheets passed over: {', '.join(map(repr, others))}")
    return wide or tables


def _rows(grid: Grid, sheet: Any, archive: zipfile.ZipFile) -> Iterator[Row]:
    """A cell that is merged downwards stands in each of its rows."""
    merged, links = _marks(archive, sheet._worksheet_path)
    running = dict[int, tuple[int, str, str | None]]()
    for line, row in enumerate(sheet.rows, 1):
        cells, looks = list(map(_plain, row)), dict[int, str]()
        for column, (cell, text) in enumerate(zip(row, cells, strict=True)):
            look = shown(cell.value, cell.number_format) if text.strip() else None
            if text.strip() and (link := links.get((line, column))) and link not in text:
                look = f"{look or text.strip()} ({link})"
            looks |= {column: look} if look else {}
            if (line, column) in merged:
                running[column] = merged[line, column], text, look
        for column, (last, text, look) in running.items() if any(cells) else ():
            if line <= last and text.strip():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
                looks |= {column: look} if look else {}
        grid.shown |= {line: looks} if looks else {}
        yield Row(line, cells)


def _marks(archive: zipfile.ZipFile, path: str) -> tuple[dict[Place, int], dict[Place, str]]:
    """Gives the merged cells' last rows, and the links. openpyxl streams neither."""
    xml, relations = archive.read(path), "{}/_rels/{}.rels".format(*path.rsplit("/", 1))
    listed = get_dependents(archive, relations) if relations in archive.namelist() else ()
    targets = {one.Id: one.Target for one in listed}

    def place(column: bytes, line: bytes) -> Place:
        return int(line), column_index_from_string(column.decode()) - 1

    merged = {place(column, line): int(last) for column, line, last in _MERGED.findall(xml)}
    links = {place(*at): unescape_xml(link.decode()) for *at, link in _FORMULA.findall(xml)}
    for tag in _LINK.findall(xml):
        at, own = re.search(rb'\bref="([A-Z]+)([0-9]+)', tag), re.search(rb':id="([^"]*)', tag)
        if at and own and own[1].decode() in targets:
            links[place(at[1], at[2])] = targets[own[1].decode()].removeprefix("mailto:")
    return merged, links


def _plain(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    return as_text(value)
