"""These functions read the rows of a public corpus, each with the line that it came from."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path

from pipeline.readers.sources.archives import opened
from pipeline.readers.sources.limits import require_within_limits
from pipeline.readers.sources.lines import SourceLine, decode, numbered

_ABOVE_HEADER = 20  # lines that a title may take


def lines_of(path: Path, member: str | None = None) -> Iterator[SourceLine]:
    """Reads the lines of a file, which may be compressed, or of a member of an archive."""
    return numbered(f"{path.name}/{member}" if member else path.name, _content(path, member))


def _content(path: Path, member: str | None = None) -> bytes:
    with opened(path, member, limited=True) as stream:
        require_within_limits(path, stream, text=False, json=False)
        stream.seek(0)
        return stream.read()


def csv_records(path: Path, *columns: str) -> Iterator[tuple[SourceLine, list[str]]]:
    """Reads the named columns of a CSV file. Its header is the first line that has them all."""
    lines = io.StringIO(decode(path.name, _content(path))).readlines()
    headers = (
        (number, separator, names)
        for number, text in enumerate(lines[:_ABOVE_HEADER], 1)
        for separator in ",;\t"
        if set(columns)
        <= set(names := [n.strip().strip('"').lower() for n in text.split(separator)])
    )
    if (first := next(headers, None)) is None:
        raise SourceLine(path.name, 1, "").fault(f"expected a header with {', '.join(columns)}")
    above, separator, header = first
    reader = csv.reader(lines[above:], delimiter=separator, strict=True)
    while True:
        line = SourceLine(path.name, above + reader.line_num + 1, "")
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise line.fault(f"malformed CSV ({error})") from None
        if cells is None:
            return
        if not any(cell.strip() for cell in cells):
            continue
        if len(cells) != len(header):
            raise line.fault(f"expected {len(header)} fields, found {len(cells)}")
        yield line, [cells[header.index(column)] for column in columns]


def json_records(path: Path, *keys: str) -> Iterator[tuple[SourceLine, list[str]]]:
    """Reads the named fields of a JSON Lines file."""
    for line in lines_of(path):
        try:
            record = json.loads(line.text)
        except ValueError as error:
            raise line.fault(f"malformed JSON ({error})") from None
        for key in keys:
            if not isinstance(record, dict) or not isinstance(record.get(key), str | int):
                raise line.fault(f"expected an object with text under {key!r}")
        yield line, [str(record[key]) for key in keys]
