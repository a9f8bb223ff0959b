"""This takes a file out of its archive, and hands it to the format that its extension names."""

import io
import re
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import IO, Any

import chardet

from pipeline.core.errors import UserError
from pipeline.readers.sources import archives
from pipeline.readers.sources.limits import DOCUMENT_BYTES, require_nodes, require_within_limits
from pipeline.readers.table.formats import yaml_text
from pipeline.readers.table.formats.bundles import (
    HTML,
    MARKDOWN,
    PAGES,
    YAML,
    read_bundle,
    read_page,
)
from pipeline.readers.table.formats.delimited import read_delimited
from pipeline.readers.table.formats.parts import choose_part, spellings
from pipeline.readers.table.formats.structured import (
    fill_records,
    parse_json,
    read_json_text,
    read_parquet,
    records_of,
)
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.importers import qna_maker
from pipeline.readers.table.importers.export import Export
from pipeline.readers.table.importers.registry import import_export
from pipeline.readers.table.labels import printable
from pipeline.readers.table.params import Layout

_TEXTS = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".jsonld")
_BINARY = (".parquet", ".xlsx", ".xlsm")
SUFFIXES = (*_TEXTS, *_BINARY, *YAML, *PAGES)
_SIGNATURES = {
    b"SQLite format 3\0": "a SQLite database. Export its table as CSV, with a header",
    b"PK\3\4": "not text, but a zip archive or a workbook. Name it .zip or .xlsx",
    b"\xd0\xcf\x11\xe0": "an older Office file, or has a password. Save it as .xlsx or CSV",
    b"\x1f\x8b\x08": "compressed with gzip. Add .gz to its name",
    b"%PDF-": "a PDF. Save its questions and answers as a sheet, or as Markdown",
    b"PAR1\x15": "a Parquet file. Give it the extension .parquet",
}
"""These first bytes tell what a file really is, when its extension stands for text."""
_NO_TABLES = re.compile(r"\.(xlsb?|ods|numbers|docx?|pdf|xml|pkl|pickle|arrow|7z|rar|zst|zip)")
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp874", *(f"cp{n}" for n in range(1250, 1259))),
]
_JSON_START = re.compile(r'\s*(\[\s*\[\s*"|(\[\s*)?\{\s*")')


def read_grid(path: Path, layout: Layout, split: str | None = None, hidden: bool = False) -> Grid:
    """Reads a file, a folder or an archive. A workbook's `hidden` cells are read only on request.

    `split` chooses among a file's parts, where they are named after the splits.
    """
    if not path.is_file() and not path.is_dir():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    grid = Grid(printable(path.name or path.resolve().name))
    if (inside := archives.files_in(path, limited=True)) is None:
        return read_member(grid, path, None, layout, split, hidden)
    if layout.sheet is None and (records := _bundle(grid, path, inside, layout)) is not None:
        grid.unit = "record"
        grid.decisions.append(f"files read together: {len(grid.members):,}")
        return fill_records(grid, list(enumerate(records, 1)), layout)
    grid.members.clear()
    # Where there are judgments, as in BEIR, they are the table; the other files hold its texts.
    tables = archives.tables_among(inside)
    tables = [name for name in tables if PurePath(name).parent.name == "qrels"] or tables
    if len(tables) == 1 and layout.sheet not in (tables[0], *spellings(tables[0])):
        member = choose_part(grid, tables, None, None, "file")
    else:
        member = choose_part(grid, tables, layout.sheet, split, "file")
        layout, split = layout.model_copy(update={"sheet": None}), None
    grid.file += f"/{printable(member)}"
    grid.members.append(member)
    return read_member(grid, path, member, layout, split, hidden)


def read_member(
    grid: Grid,
    path: Path,
    member: str | None,
    layout: Layout,
    split: str | None = None,
    hidden: bool = False,
) -> Grid:
    suffix = PurePath(name := archives.unpacked_name(member or path.name)).suffix.lower()
    if _NO_TABLES.fullmatch(suffix):
        raise UserError(f"Cannot read {grid.file}. Save it as one of {', '.join(SUFFIXES)}.")
    is_text = suffix not in _BINARY
    with archives.opened(path, member, limited=True) as stream:
        start = stream.read(200)
        for signature, what in _SIGNATURES.items() if is_text else ():
            if start.startswith(signature):
                raise UserError(f"{grid.file} is {what}.")
        letters = start.decode("ascii", "ignore").replace("\0", "")
        is_json = is_text and ("json" in suffix or bool(_JSON_START.match(letters)))
        stream.seek(0)
        if suffix in (*YAML, *PAGES):
            return _document(grid, name, _short_text(grid, stream, layout), layout, split)
        require_within_limits(grid.file, stream, is_text, is_json)
        stream.seek(0)
        if is_text:
            text = _text(grid, stream.read(), layout.encoding)
        else:
            stored = member is None and path.suffix.lower() == suffix
            source = path if stored else io.BytesIO(stream.read())
    if is_json:
        return read_json_text(grid, text, layout, split)
    if suffix == ".parquet":
        return read_parquet(grid, source)
    if is_text:
        read_delimited(grid, text, layout, tabs_expected=suffix == ".tsv")
    else:
        from pipeline.readers.table.formats.workbook import read_workbook

        read_workbook(grid, source, layout.sheet, split, hidden)
    qna_maker.unescape_sheet(grid)
    return grid


def _document(grid: Grid, name: str, text: str, layout: Layout, split: str | None) -> Grid:
    export = Export(grid.file, [name], lambda _: text, lambda _: None)
    if is_yaml := name.lower().endswith(YAML):
        records = records_of(grid, yaml_text.parse(grid.file, text), layout, split)
        grid.unit, entries = "record", list(enumerate(records or (), 1))
    elif not (entries := import_export(grid, export) or []):
        entries = read_page(grid, export, name) if name.lower().endswith((*MARKDOWN, *HTML)) else []
    if not entries:
        where = "under keys such as `question` and `answer`" if is_yaml else "as headings"
        raise UserError(f"{grid.file} has no questions with answers. They must stand {where}.")
    return fill_records(grid, entries, layout)


def _bundle(grid: Grid, path: Path, inside: list[str], layout: Layout) -> list[Any] | None:
    size = 0

    @cache
    def decoded(member: str) -> str:
        nonlocal size
        text = _short_text(Grid(f"{grid.file}/{printable(member)}"), read(member), layout)
        require_nodes(grid.file, size=(size := size + len(text)))
        return text

    def text(member: str) -> str:
        grid.members.append(member)
        return decoded(member)

    def parsed(member: str) -> Any:
        name = f"{grid.file}/{printable(member)}"
        is_json = member.lower().endswith(".json")
        return (
            parse_json(Grid(name), text(member)) if is_json else yaml_text.parse(name, text(member))
        )

    with archives.reading_members(path) as read:
        files = [*filter(archives.is_data, inside)]
        records = read_bundle(grid, Export(grid.file, files, text, parsed))
    grid.members[:] = dict.fromkeys(grid.members)
    return records


def _short_text(grid: Grid, stream: IO[bytes], layout: Layout) -> str:
    require_nodes(grid.file, size=len(data := stream.read(DOCUMENT_BYTES + 1)))
    return _text(grid, data, layout.encoding)


def _text(grid: Grid, data: bytes, encoding: str | None) -> str:
    name = (
        encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    )
    with suppress(LookupError, UnicodeError):
        if name and "\0" not in (text := data.decode(name)):
            grid.encoding = name.lower()
            grid.decisions.append(f"encoding {grid.encoding} (--encoding)")
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    fix = "name another encoding" if encoding else "name its encoding with --encoding"
    raise UserError(
        f"{grid.file} is not text in {encoding or 'a known encoding'}. Save it as UTF-8, {fix}, or "
        "correct its extension."
    )
