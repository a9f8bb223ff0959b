"""From a file to its grid: out of its archive, and then by its extension. Any other is text."""

import io
import re
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any

import chardet

from pipeline.core.errors import UserError
from pipeline.readers.sources.archives import members, opened, reading_members, unpacked_name
from pipeline.readers.sources.limits import DOCUMENT_BYTES, require_nodes, require_within_limits
from pipeline.readers.table.delimited import read_delimited
from pipeline.readers.table.documents import yaml_text
from pipeline.readers.table.documents.bundles import PAGES, read_bundle
from pipeline.readers.table.documents.html import as_text, linked_data
from pipeline.readers.table.documents.markdown import read_page
from pipeline.readers.table.documents.nested import find_records
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.labels import printable
from pipeline.readers.table.params import Layout
from pipeline.readers.table.parts import choose_part
from pipeline.readers.table.structured import (
    fill_records,
    parse_json,
    read_json_text,
    read_parquet,
    records_of,
)

_YAML, _HTML = (".yml", ".yaml"), (".html", ".htm")
SUFFIXES = (
    *(
        ".csv",
        ".tsv",
        ".txt",
        ".jsonl",
        ".ndjson",
        ".json",
        ".jsonld",
        ".parquet",
        ".xlsx",
        ".xlsm",
    ),
    *_YAML,
    *PAGES,
    *_HTML,
)
_NO_TABLES = re.compile(r"\.(xlsb?|ods|numbers|docx?|pdf|xml|pkl|pickle|arrow|7z|rar|zst|zip)")
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp874", *(f"cp{n}" for n in range(1250, 1259))),
]
_JSON_START = re.compile(r'\s*(\[\s*\[\s*"|(\[\s*)?\{\s*")')


def read_grid(path: Path, layout: Layout, split: str | None = None) -> Grid:
    """`split` chooses among a file's parts, where they are named after the splits."""
    if not path.is_file() and not path.is_dir():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    grid = Grid(printable(path.name or path.resolve().name))
    if (inside := members(path, limited=True)) is None:
        return read_member(grid, path, None, layout, split)
    if layout.sheet is None and (records := _bundle(grid, path, inside, layout)) is not None:
        grid.unit = "record"
        grid.notes.append(f"files read together: {len(grid.members):,}")
        return fill_records(grid, list(enumerate(records, 1)), layout)
    # Where there are judgments, as in BEIR, they are the table; the other files hold its texts.
    tables = [name for name in inside if PurePath(name).parent.name == "qrels"] or inside
    if len(tables) == 1:
        member = choose_part(grid, tables, None, None, "file")
    else:
        member = choose_part(grid, tables, layout.sheet, split, "file")
        layout, split = layout.model_copy(update={"sheet": None}), None
    grid.file += f"/{printable(member)}"
    grid.members.append(member)
    return read_member(grid, path, member, layout, split)


def read_member(
    grid: Grid, path: Path, member: str | None, layout: Layout, split: str | None = None
) -> Grid:
    suffix = PurePath(unpacked_name(member or path.name)).suffix.lower()
    if _NO_TABLES.fullmatch(suffix):
        raise UserError(f"Cannot read {grid.file}. Save it as one of {', '.join(SUFFIXES)}.")
    is_text = suffix not in (".parquet", ".xlsx", ".xlsm")
    with opened(path, member, limited=True) as stream:
        start = stream.read(200).decode("ascii", "ignore").replace("\0", "")
        is_json = is_text and ("json" in suffix or bool(_JSON_START.match(start)))
        stream.seek(0)
        if suffix in (*_YAML, *PAGES, *_HTML):
            return _document(grid, _short_text(grid, stream, layout), suffix, layout, split)
        require_within_limits(grid.file, stream, is_text, is_json)
        stream.seek(0)
        if is_text:
            text = _text(grid, stream.read(), layout.encoding)
        else:
            stored = member is None and path.suffix.lower() == suffix
            source = path if stored else io.BytesIO(stream.read())
    if is_json:
        return read_json_text(grid, text, layout, split)
    if is_text:
        return read_delimited(grid, text, layout, tabs_expected=suffix == ".tsv")
    if suffix == ".parquet":
        return read_parquet(grid, source)
    from pipeline.readers.table.workbook import read_workbook

    return read_workbook(grid, source, layout.sheet, split)


def _document(grid: Grid, text: str, suffix: str, layout: Layout, split: str | None) -> Grid:
    records: list[Any] | None
    if suffix in _YAML:
        records = records_of(grid, yaml_text.parse(grid.file, text), layout, split)
    elif suffix in _HTML:
        records = find_records(grid.file, [parse_json(grid, part) for part in linked_data(text)])
        records = records or [one for _, one in read_page(grid.file, as_text(text, headings=True))]
    elif found := read_page(grid.file, text):
        return fill_records(grid, list(found), layout)
    else:
        records = None
    if not records:
        where = "under keys such as `question` and `answer`" if suffix in _YAML else "as headings"
        raise UserError(f"{grid.file} has no questions with answers. They must stand {where}.")
    grid.unit = "record"
    return fill_records(grid, list(enumerate(records, 1)), layout)


def _bundle(grid: Grid, path: Path, inside: list[str], layout: Layout) -> list[Any] | None:
    size = 0

    def text(member: str) -> str:
        nonlocal size
        grid.members.append(member)
        found = _short_text(Grid(f"{grid.file}/{printable(member)}"), read(member), layout)
        require_nodes(grid.file, size=(size := size + len(found)))
        return found

    def parsed(member: str) -> Any:
        name = f"{grid.file}/{printable(member)}"
        is_json = member.endswith(".json")
        return (
            parse_json(Grid(name), text(member)) if is_json else yaml_text.parse(name, text(member))
        )

    with reading_members(path) as read:
        return read_bundle(inside, text, parsed)


def _short_text(grid: Grid, stream: IO[bytes], layout: Layout) -> str:
    require_nodes(grid.file, size=len(data := stream.read(DOCUMENT_BYTES + 1)))
    return _text(grid, data, layout.encoding)


def _text(grid: Grid, data: bytes, encoding: str | None) -> str:
    name = (
        encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    with suppress(LookupError, UnicodeError):
        if name and "\0" not in (text := data.decode(name)):
            grid.encoding = name.lower()
            grid.notes.append(f"encoding {grid.encoding} (--encoding)")
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    fix = "name another encoding" if encoding else "name its encoding with --encoding"
    raise UserError(
        f"{grid.file} is not text in {encoding or 'a known encoding'}. Save it as UTF-8, {fix}, or "
        "mend its extension."
    )
