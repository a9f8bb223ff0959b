"""How commands print."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.readers.table.labels import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RowsFile = Annotated[
    Path | None,
    typer.Option(
        "--rows", metavar="FILE", help="Write every changed row, with its reason, as CSV."
    ),
]
_LEFT_BY_JSON = re.compile("[\x7f-\x9f\ud800-\udfff]")


def print_json(content: Any) -> None:
    """Where the output is not UTF-8, all but ASCII is escaped, which any reader decodes."""
    narrow = (sys.stdout.encoding or "utf8").lower().replace("-", "") != "utf8"
    text = json.dumps(content, ensure_ascii=narrow, indent=1, default=str)
    print(_LEFT_BY_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left, the others to the right."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]))


def shortened(text: str) -> str:
    """Cuts a text down to one short line, which cannot steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in text[:90]) + "…" * (len(text) > 90)
