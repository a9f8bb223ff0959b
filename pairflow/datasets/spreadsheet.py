"""Rows as CSV or JSON Lines."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import IO, Any

from pipeline.readers.table.labels import printable

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write_rows(
    parts: Iterable[list[dict[str, Any]]], file: IO[str], form: str, header: Sequence[str] = ()
) -> None:
    """Each part is flushed as it comes. `file` must leave line ends alone.

    A `header` is written even if no row follows. Without one, the first row's keys are.
    """
    writer, headed = csv.writer(file), bool(header)
    if header:
        writer.writerow(header)
    for rows in parts:
        for row in map(_harmless, rows) if file.isatty() else rows:
            if form == "jsonl":
                print(json.dumps(row, ensure_ascii=False), file=file)
                continue
            if not headed:
                writer.writerow(map(_inert, row))
                headed = True
            writer.writerow(map(_inert, row.values()))
        file.flush()


def _harmless(row: dict[str, Any]) -> dict[str, Any]:
    """A terminal would obey the escapes in a text."""
    return {printable(k): printable(v) if isinstance(v, str) else v for k, v in row.items()}


def _inert(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula.

    Such a text gets one more if it has some already, so that no two texts are written alike.
    """
    text = value.lstrip("'") if isinstance(value, str) else ""
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text[:1] in ("\t", "\r")
    return f"'{value}" if is_formula else value
