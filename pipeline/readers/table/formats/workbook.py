"""An xlsx workbook's one sheet of data, as a person sees it; and a copy with nothing else."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from html import unescape as unescape_xml
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import escape, unescape

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import require_size
from pipeline.readers.table.formats.number_formats import shown
from pipeline.readers.table.formats.parts import choose_part
from pipeline.readers.table.formats.structured import as_text
from pipeline.readers.table.grid import Grid, Row

_PROSE = re.compile(r"read ?me|notes|instructions|about|.{0,4}说明", re.I)
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):[A-Z]+([0-9]+)"')
_LINK = re.compile(rb"<hyperlink [^<>]*>")
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"[^<>]*><f>HYPERLINK\((?:"|&quot;)([^"<]*?)(?:"|&quot;)[,;)]'
)
_LINE_OR_COLUMN = re.compile(rb"<(?:\w+:)?(row|col)\b([^<>]*)>")
_HIDDEN = re.compile(rb"""\bhidden=["'](1|true)["']|\b(ht|width)=["']0(\.0*)?["']""")
_WIDEST = 16_384  # columns, in Excel
Place = tuple[int, int]
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, ValueError)


class Cell(NamedTuple):
    text: str
    """Its plain value."""
    value: Any = None
    number_format: str = "General"
    link: str | None = None

    @property
    def look(self) -> str | None:
        """What it shows, with its link. None where that is its plain value."""
        look = shown(self.value, self.number_format)
        if self.link and self.link not in self.text:
            return f"{look or self.text.strip()} ({self.link})"
        return look


_BLANK = Cell("")
Rows = Iterator[tuple[int, list[Cell] | None]]
"""Each line with its cells; None for a hidden one."""


def read_workbook(
    grid: Grid, path: Path | IO[bytes], chosen: str | None, split: str | None, hidden: bool
) -> Grid:
    """Reads a hidden sheet only if it is `chosen`, and hidden rows and columns only on request."""
    grid.unit = "row"
    with _opened(grid.file, path) as (book, archive):
        filled = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
        offered = [t for t in filled if hidden or t == chosen or book[t].sheet_state == "visible"]
        if len(offered) < len(filled):
            grid.notes.append(f"hidden sheets passed over: {len(filled) - len(offered)}")
        offered = _less_prose(grid, book, offered) if chosen is None else offered
        grid.sheet = choose_part(grid, offered, chosen, split, "sheet")
        grid.has_more = len(filled) > max(1, len(grid.splits))
        return grid.fill(_rows(grid, _cells(grid, book[grid.sheet], archive, hidden)))


def visible_copy(name: str, path: Path | IO[bytes], titles: Collection[str]) -> bytes:
    """Writes a new workbook with these sheets' visible cells, each in its place.

    Nothing is taken out of the old one, so no comment, formula, name or cache can stay behind.
    The same cells give the same bytes.
    """
    copy = openpyxl.Workbook(write_only=True)
    with _opened(name, path) as (book, archive):
        for sheet in (sheet for sheet in book.worksheets if sheet.title in titles):
            target = copy.create_sheet(sheet.title)
            for _, cells in _cells(Grid(name), sheet, archive, hidden=False):
                target.append(
                    [_written(target, cell) if cell.text else None for cell in cells or ()]
                )
    copy.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as dated, zipfile.ZipFile(data := io.BytesIO(), "w") as undated:
        for member in dated.namelist():
            content = dated.read(member)
            if member == "docProps/core.xml":
                content = re.sub(rb"\d{4}-\d\d-\d\dT[\d:.]+Z", b"1980-01-01T00:00:00Z", content)
            undated.writestr(zipfile.ZipInfo(member), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def _written(sheet: Any, cell: Cell) -> Any:
    """Keeps a number or a date whose format matters. All else is text, and never a formula."""
    if shown(cell.value, cell.number_format):
        written = WriteOnlyCell(sheet, cell.value)
        written.number_format = cell.number_format
    else:
        text = ILLEGAL_CHARACTERS_RE.sub(lambda match: escape(match[0]), cell.text)
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"
    if cell.link:
        written.hyperlink = cell.link
    return written


@contextmanager
def _opened(name: str, path: Path | IO[bytes]) -> Iterator[tuple[Any, zipfile.ZipFile]]:
    try:
        with (
            path.open("rb") if isinstance(path, Path) else nullcontext(path) as file,
            warnings.catch_warnings(action="ignore"),  # about styles
        ):
            # zipfile never yields more than the size that a member declares.
            archive = zipfile.ZipFile(file)
            require_size(name, sum(member.file_size for member in archive.filelist), "unpacks to")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs declare a smaller range than they fill
            yield book, archive
    except _DAMAGED:
        raise UserError(
            f"{name} is not a whole xlsx workbook: it is an older .xls, has a password, or is "
            "damaged. Save it again as .xlsx."
        ) from None


def _less_prose(grid: Grid, book: Any, titles: list[str]) -> list[str]:
    """A sheet of instructions is no table to choose from."""
    tables = [title for title in titles if not _PROSE.fullmatch(title)] or titles
    wide = [t for t in tables if any(sum(map(bool, row)) > 1 for row in islice(book[t].values, 99))]
    if others := [title for title in titles if title not in (wide or tables)]:
        grid.notes.append(f"sheets passed over: {', '.join(map(repr, others))}")
    return wide or tables


def _rows(grid: Grid, rows: Rows) -> Iterator[Row]:
    for line, cells in ((line, cells) for line, cells in rows if cells is not None):
        looks = {
            n: look for n, cell in enumerate(cells) if cell.text.strip() and (look := cell.look)
        }
        grid.shown |= {line: looks} if looks else {}
        yield Row(line, [cell.text for cell in cells])


def _cells(grid: Grid, sheet: Any, archive: zipfile.ZipFile, hidden: bool) -> Rows:
    """Yields every row. A hidden cell is empty, and one merged downwards stands in each row."""
    xml = archive.read(path := sheet._worksheet_path)
    merged, links = _marks(archive, path, xml)
    hidden_lines, hidden_columns = (set[int](), set[int]()) if hidden else _hidden(xml)
    running, lost_lines, lost_columns = dict[int, tuple[int, Cell]](), 0, set[int]()
    for line, row in enumerate(sheet.rows, 1):
        cells = [
            _BLANK
            if c.value is None
            else Cell(_plain(c), c.value, c.number_format, links.get((line, n)))
            for n, c in enumerate(row)
        ]
        running |= {
            n: (merged[line, n], cell) for n, cell in enumerate(cells) if (line, n) in merged
        }
        filled = any(cell.text for cell in cells)
        for column, (last, cell) in running.items() if filled else ():
            if line <= last and cell.text.strip():
                cells += [_BLANK] * (column + 1 - len(cells))
                cells[column] = cell
        if line in hidden_lines:
            lost_lines += filled
            yield line, None
            continue
        for column in [n for n, cell in enumerate(cells) if cell.text and n in hidden_columns]:
            cells[column] = _BLANK
            lost_columns.add(column)
        yield line, cells
    for what, count in (("rows", lost_lines), ("columns", len(lost_columns))):
        grid.notes += [f"hidden {what} passed over: {count:,}"] * bool(count)
    grid.has_more |= bool(lost_lines or lost_columns)
    if lost_lines and b"filterColumn" in xml:
        grid.warnings.append(
            f"a filter hides rows of {grid.file}. To read them, clear it and save."
        )


def _hidden(xml: bytes) -> tuple[set[int], set[int]]:
    """Finds the hidden rows, from 1, and columns, from 0. openpyxl streams neither."""
    lines, columns, line = set[int](), set[int](), 0
    for tag, attributes in (match.groups() for match in _LINE_OR_COLUMN.finditer(xml)):
        numbers = dict(re.findall(rb"""\b(r|min|max)=["']([0-9]+)""", attributes))
        if tag == b"row":
            line = int(numbers.get(b"r", line + 1))
            lines.update([line] if _HIDDEN.search(attributes) else ())
        elif _HIDDEN.search(attributes):
            columns.update(range(int(numbers[b"min"]) - 1, min(int(numbers[b"max"]), _WIDEST)))
    return lines, columns


def _marks(
    archive: zipfile.ZipFile, path: str, xml: bytes
) -> tuple[dict[Place, int], dict[Place, str]]:
    """Gives the merged cells' last rows, and the links. openpyxl streams neither."""
    relations = "{}/_rels/{}.rels".format(*path.rsplit("/", 1))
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
