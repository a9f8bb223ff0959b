"""Searches a file's decoded contents for a text: Parquet, SQLite, archives, escapes and all."""

import bz2
import gzip
import html
import io
import lzma
import re
import sqlite3
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.core.errors import UserError
from pipeline.readers.spelling import folded
from pipeline.readers.store.groups import family
from pipeline.readers.table.formats.files import ENCODINGS

COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_SPACED_LETTER = "[0-9a-z\u00df-\u06ff]"
"""In these scripts a word ends at a space, so a match must not end inside of a word."""
_CHUNK, _OVERLAP = 2**24, 2**16


def _unescaped(text: str) -> str:
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1] or "20", 16)), text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Needle:
    """It matches any of some texts as whole words, whatever the case, spacing and punctuation."""

    def __init__(self, *texts: str) -> None:
        self._pattern = re.compile("|".join(map(_pattern, texts)))
        self.met = set[str]()
        """The hashes of the cells that have matched. One may be longer than what was sought."""

    def is_in(self, text: str) -> bool:
        """Searches a text as it stands, and as it reads once escapes and markup are undone."""
        views = {text}
        if "\\" in text or "&" in text or "<" in text:
            # Two backslashes are one of the text's own, or begin an escape that was escaped again.
            for plain in {_unescaped(text), "\\".join(map(_unescaped, text.split("\\\\")))}:
                views |= {html.unescape(plain), html.unescape(_TAG.sub("", plain))}
        return any(self._pattern.search(folded(view)) for view in views)

    def is_in_cell(self, cell: str) -> bool:
        """Searches what is known to be one whole text, such as a question, and notes a match."""
        if matches := self.is_in(cell):
            self.met.add(family(cell))
        return matches

    def is_in_value(self, value: Any) -> bool:
        """Searches the keys and texts of nested lists and mappings."""
        if isinstance(value, dict):
            return any(map(self.is_in_value, value.items()))
        if isinstance(value, list | tuple):
            return any(map(self.is_in_value, value))
        return isinstance(value, str) and self.is_in(value)

    def is_in_file(self, path: Path) -> bool:
        with path.open("rb") as stream:
            return self.is_in_stream(stream)

    def is_in_stream(self, stream: IO[bytes]) -> bool:
        """Tells the format by the first bytes, since DVC's objects have no names."""
        start = stream.read(4096)
        stream.seek(0)
        # What is damaged is searched as plain bytes.
        with suppress(*_DAMAGED, pa.ArrowException, sqlite3.DatabaseError, gzip.BadGzipFile):
            if start.startswith(b"PAR1"):
                return self._is_in_parquet(stream)
            if start.startswith(b"SQLite format 3\0"):
                return self._is_in_database(stream.read())
            if (members := _members(start, stream)) is not None:
                return any(map(self.is_in_stream, members))
        stream.seek(0)
        if b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
            return False  # weights, or a picture
        tail = b""
        while chunk := stream.read(_CHUNK) + stream.readline():
            if self.encoding_of(tail + chunk):
                return True
            tail = chunk[-_OVERLAP:].partition(b"\n")[2]
        return False

    def encoding_of(self, data: bytes) -> str | None:
        """Names an encoding in which these bytes hold the text, if there is one."""
        with suppress(UnicodeError):
            return "utf-8" if self.is_in(data.decode()) else None
        for name in ENCODINGS:
            with suppress(UnicodeError):
                if self.is_in(data.decode(name)):
                    return name
        return "utf-8" if self.is_in(data.decode(errors="replace")) else None

    def _is_in_parquet(self, stream: IO[bytes]) -> bool:
        """Reads to the end, so that `met` is complete. A list may be one text's tokens."""
        matches, file = False, pq.ParquetFile(stream)
        names = [field.name for field in file.schema_arrow if "string" in str(field.type)]
        for batch in file.iter_batches(columns=names):
            for values in (column.to_pylist() for column in batch.columns):
                if self.is_in("\0".join(dict.fromkeys(map(str, values)))):
                    cells = {value for value in values if isinstance(value, str)}
                    matches |= bool([*filter(self.is_in_cell, cells)]) or not cells
        return matches

    def _is_in_database(self, data: bytes) -> bool:
        """Searches the free pages too. A long text is cut across pages, so rows are also read."""
        if self.is_in(data.decode(errors="replace")):
            return True
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(data[:18] + b"\1\1" + data[20:])  # not in WAL mode
            return any(map(self.is_in, database.iterdump()))


def _pattern(text: str) -> str:
    if not (letters := re.findall(r"[^\W_]", folded(text))):
        raise UserError("The text has no letters or digits, so there is nothing to search for.")
    first, *others = letters
    start = f"(?<!{_SPACED_LETTER}.)" if re.match(_SPACED_LETTER, first) else ""
    end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, letters[-1]) else ""
    return r"(?:[^\w\0]|_)*".join([first + start, *others]) + end


def _members(start: bytes, stream: IO[bytes]) -> Iterator[IO[bytes]] | None:
    """Opens each file of an archive, or the one that is compressed. None if it is neither."""
    if start.startswith(b"PK\3\4"):
        zipped = zipfile.ZipFile(stream)
        return (zipped.open(member) for member in zipped.filelist if not member.flag_bits & 1)
    if start[257:262] == b"ustar":
        tar = tarfile.TarFile(fileobj=stream)
        return filter(None, map(tar.extractfile, filter(tarfile.TarInfo.isfile, tar)))
    modules = [module for mark, module in COMPRESSIONS.items() if start.startswith(mark)]
    return iter([modules[0].open(stream)]) if modules else None


Probe = Callable[[IO[bytes]], bool]
"""It says whether a file's contents hold what is sought."""


def in_bytes(probe: Probe, data: bytes) -> bool:
    return probe(io.BytesIO(data))
