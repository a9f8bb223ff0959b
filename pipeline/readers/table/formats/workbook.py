"""This reads one sheet of an xlsx workbook as a person sees it, and copies only what is seen."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import coordinate_to_tuple
from openpyxl.utils.escape import escape, unescape
from openpyxl.xml.constants import REL_NS

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import require_size
from pipeline.readers.table.formats.number_formats import shown
from pipeline.readers.table.formats.parts import choose_part
from pipeline.readers.table.grid import Grid, GridRow, as_cell

_PROSE = re.compile(r"read ?me|notes|instructions|about|.{0,4}说明", re.I)
_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]*)"[,;)]')
_WIDEST = 16_384  # columns, in Excel
Place = tuple[int, int]
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, ValueError)


class _Cell(NamedTuple):
    text: str
    """This is the plain value."""
    value: Any = None
    number_format: str = "General"
    link: str | None = None

    @property
    def look(self) -> str | None:
        """Gives what the cell shows, with its link, or None if that is its plain value."""
        look = shown(self.value, self.number_format)
        if self.link and self.link not in self.text:
            return f"{look or self.text.strip()} ({self.link})"
        return look


_BLANK = _Cell("")
_Rows = Iterator[tuple[int, list[_Cell] | None]]
"""Each line comes with its cells, or with None if it is hidden."""


def read_workbook(
    grid: Grid, path: Path | IO[bytes], chosen: str | None, split: str | None, hidden: bool
) -> Grid:
    """Reads a hidden sheet only if it is `chosen`, and hidden rows and columns only on request."""
    grid.unit = "row"
    with _opened(grid.file, path) as (book, archive):
        filled = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
        offered = [t for t in filled if hidden or t == chosen or book[t].sheet_state == "visible"]
        grid.passed_over["hidden sheets"] = len(filled) - len(offered)
        offered = _without_prose(grid, book, offered) if chosen is None else offered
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


def _written(sheet: Any, cell: _Cell) -> Any:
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


def _without_prose(grid: Grid, book: Any, titles: list[str]) -> list[str]:
    """Leaves out the sheets of instructions, which are no tables to choose from."""
    tables = [title for title in titles if not _PROSE.fullmatch(title)] or titles
    wide = [t for t in tables if any(sum(map(bool, row)) > 1 for row in islice(book[t].values, 99))]
    others = [repr(title) for title in titles if title not in (wide or tables)]
    grid.passed_over[f"sheets with no table ({', '.join(others)})"] = len(others)
    return wide or tables


def _rows(grid: Grid, rows: _Rows) -> Iterator[GridRow]:
    for line, cells in ((line, cells) for line, cells in rows if cells is not None):
        looks = {
            n: look for n, cell in enumerate(cells) if cell.text.strip() and (look := cell.look)
        }
        grid.shown |= {line: looks} if looks else {}
        yield GridRow(line, [cell.text for cell in cells])


def _cells(grid: Grid, sheet: Any, archive: zipfile.ZipFile, hidden: bool) -> _Rows:
    """Yields every row. A hidden cell is empty, and one merged downwards stands in each row."""
    markup = _Markup(archive, sheet._worksheet_path)
    running, lost_lines, lost_columns = dict[int, tuple[int, _Cell]](), 0, set[int]()
    for line, row in enumerate(sheet.rows, 1):
        cells = [_BLANK] * len(row)
        for n, cell in ((n, cell) for n, cell in enumerate(row) if cell.value is not None):
            link = markup.links.get((line, n))
            cells[n] = _Cell(_plain(cell), cell.value, cell.number_format, link)
        merged = (n for n in range(len(cells)) if (line, n) in markup.merged)
        running |= {n: (markup.merged[line, n], cells[n]) for n in merged}
        filled = any(cell.text for cell in cells)
        for column, (last, cell) in running.items() if filled else ():
            if line <= last and cell.text.strip():
                cells += [_BLANK] * (column + 1 - len(cells))
                cells[column] = cell
        if line in markup.hidden_lines and not hidden:
            lost_lines += filled
            yield line, None
            continue
        for n in range(len(cells)) if markup.hidden_columns and not hidden else ():
            if cells[n].text and n in markup.hidden_columns:
                cells[n] = _BLANK
                lost_columns.add(n)
        yield line, cells
    grid.passed_over.update({"hidden rows": lost_lines, "hidden columns": len(lost_columns)})
    grid.has_more |= bool(lost_lines or lost_columns)
    if lost_lines and markup.is_filtered:
        fix = "To read them, clear it and save"
        grid.warnings.append(f"a filter hides rows of {grid.file}. {fix}.")


class _Markup:
    """This holds what a sheet's XML says beside its values, which openpyxl does not stream.

    A place is a line, from 1, and a column, from 0. `merged` gives a merged cell's last line.
    """

    def __init__(self, archive: zipfile.ZipFile, path: str) -> None:
        self.hidden_lines, self.hidden_columns, self.is_filtered = set[int](), set[int](), False
        self.merged, self.links = dict[Place, int](), dict[Place, str]()
        relations = "{}/_rels/{}.rels".format(*path.rsplit("/", 1))
        listed = get_dependents(archive, relations) if relations in archive.namelist() else ()
        targets = {relation.Id: relation.Target.removeprefix("mailto:") for relation in listed}
        line, link = 0, None
        # openpyxl has begun to read this XML, and has refused it if it declares entities.
        for _, element in iterparse(archive.open(path)):
            tag, get = element.tag.rpartition("}")[2], element.attrib.get
            if tag == "row":
                line = int(float(get("r", line + 1)))
                self.hidden_lines.update([line] * _is_hidden(element))
                element.clear()
            elif tag == "col" and _is_hidden(element):
                first, last = int(element.attrib["min"]), int(element.attrib["max"])
                self.hidden_columns.update(range(max(first, 1) - 1, min(last, _WIDEST)))
            elif tag == "f":
                link = _LINK_FORMULA.match(element.text or "")
            elif tag == "c" and link and get("r"):  # which ends after its formula
                self.links[_place(get("r", ""))], link = link[1], None
            elif tag == "mergeCell":
                start, _, end = get("ref", "").partition(":")
                self.merged[_place(start)] = _place(end or start)[0]
            elif tag == "hyperlink" and (target := targets.get(get(f"{{{REL_NS}}}id"))):
                self.links[_place(get("ref", "").partition(":")[0])] = target
            self.is_filtered |= tag == "filterColumn"


def _is_hidden(element: Element) -> bool:
    size = element.get("ht") or element.get("width") or 1
    return element.get("hidden") in ("1", "true") or float(size) == 0


def _place(reference: str) -> Place:
    line, column = coordinate_to_tuple(reference)
    return line, column - 1


def _plain(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) is int and re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    return as_cell(value)
