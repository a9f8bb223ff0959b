"""Takes a text out of a user's file, in that file's own format.

There are two ways, and neither suits every layout. The caller reads each result as a table, and
takes the first in which nothing else has changed.
"""

import csv
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lineage.text_search import COMPRESSIONS, Needle, in_bytes
from pipeline.readers.sources.archives import compressed, unpacked_name

_WORDINGS = (r"[^|;#\n]+", r"[^|\n]+")
"""These find the wordings in a cell. The second is for one that has a semicolon in it."""


class Scrubber:
    """It removes the rows that hold a text; or, without `whole_rows`, only that cell or wording."""

    def __init__(self, needle: Needle, whole_rows: bool) -> None:
        self._needle, self._whole_rows = needle, whole_rows

    def copy(self, source: Path, target: Path) -> bool:
        """Writes a file or folder without the text, and says whether it could.

        A file that needs no change is linked to. Nothing is written that still holds the text.
        """
        if source.is_dir():
            target.mkdir()
            return all(self.copy(path, target / path.name) for path in source.iterdir())
        if not self._needle.is_in_file(source):
            target.symlink_to(source.resolve())
            return True
        if self._is_in(data := self._file(source.name, source.read_bytes())):
            return False
        target.write_bytes(data)
        return True

    def _is_in(self, data: bytes) -> bool:
        return in_bytes(self._needle.is_in_stream, data)

    def _file(self, name: str, data: bytes) -> bytes:
        if not self._is_in(data):
            return data
        for module in (module for mark, module in COMPRESSIONS.items() if data.startswith(mark)):
            return compressed(name, self._file(unpacked_name(name), module.decompress(data)))
        suffix, target = PurePath(name).suffix.lower(), io.BytesIO()
        if suffix == ".parquet":
            table = pq.read_table(io.BytesIO(data))
            rows = self._value(table.to_pylist())
            pq.write_table(pa.Table.from_pylist(rows, table.schema), target)
        elif suffix in (".xlsx", ".xlsm"):
            self._workbook(data, target)
        elif suffix == ".zip":
            with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(target, "w") as new:
                for member in old.filelist:
                    new.writestr(member, self._file(member.filename, old.read(member)))
        elif suffix in (".tar", ".tgz"):
            self._tar(data, target)
        elif encoding := self._needle.encoding_of(data):
            text = self._text(suffix, data.decode(encoding, "surrogateescape"))
            return text.encode(encoding, "surrogateescape") if text.strip() else b""
        return target.getvalue() or data

    def _tar(self, data: bytes, target: io.BytesIO) -> None:
        with (
            tarfile.open(fileobj=io.BytesIO(data)) as old,
            tarfile.open(fileobj=target, mode="w") as new,
        ):
            for member in old.getmembers():
                if stream := member.isfile() and old.extractfile(member):
                    member.size = len(content := self._file(member.name, stream.read()))
                    new.addfile(member, io.BytesIO(content))

    def _workbook(self, data: bytes, target: io.BytesIO) -> None:
        import openpyxl

        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
        for row in (row for sheet in book.worksheets for row in sheet.iter_rows()):
            if self._needle.is_in_value([cell.value for cell in row]):
                for cell in (cell for cell in row if cell.value is not None):
                    cell.value = None if self._whole_rows else self._value(cell.value)
        book.save(target)

    def _text(self, suffix: str, text: str) -> str:
        """Leaves a removed row's lines empty, so that the other rows keep their line numbers."""
        start, text = text[: text.startswith("\ufeff")], text.removeprefix("\ufeff")
        rows = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
        if suffix == ".json" and not re.search(r"^\{.*\}\s*\n\{", text):
            return start + json.dumps(self._value(json.loads(text)), ensure_ascii=False, indent=1)
        delimiter = None
        if suffix in (".csv", ".tsv"):
            rows, delimiter = [*_quoted_rows(rows)], max("\t;,", key=rows[0].count)
        edited = (self._row(r, suffix, delimiter) if self._needle.is_in(r) else r for r in rows)
        return start + "".join(edited)

    def _row(self, row: str, suffix: str, delimiter: str | None) -> str:
        if self._whole_rows:
            return re.sub(r"[^\r\n]", "", row)
        end, line = row[len(row.rstrip("\r\n")) :], io.StringIO()
        if "json" in suffix:
            return json.dumps(self._value(json.loads(row)), ensure_ascii=False) + end
        if not delimiter:
            return str(self._value(row))
        cells = next(csv.reader(io.StringIO(row, newline=None), delimiter=delimiter))
        csv.writer(line, delimiter=delimiter).writerow(map(self._value, cells))
        return line.getvalue().removesuffix("\r\n") + end

    def _value(self, value: Any) -> Any:
        """Drops the outermost item of a list that holds the text, or else cuts the innermost."""
        holds = self._needle.is_in_value
        if not holds(value):
            return value
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items() if not holds(key)}
        if isinstance(value, list):
            kept = (i for i in value if not (holds(i) and (self._whole_rows or isinstance(i, str))))
            return [self._value(item) for item in kept]
        for pattern in _WORDINGS:
            if not holds(rest := re.sub(pattern, lambda m: "" if holds(m[0]) else m[0], value)):
                return rest
        return ""


def _quoted_rows(lines: list[str]) -> Iterator[str]:
    """Joins the lines of a row in which a quoted cell has line breaks."""
    quotes = accumulate((line.count('"') for line in lines), initial=0)
    starts = accumulate(count % 2 == 0 for count in quotes)
    for _, row in groupby(zip(starts, lines, strict=False), lambda numbered: numbered[0]):
        yield "".join(line for _, line in row)
