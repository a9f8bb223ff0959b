"""A file of one column, with or without a header: questions, or answers."""

from pathlib import Path
from typing import Any, NamedTuple

from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import TEXT_CHARACTERS
from pipeline.readers.table import names
from pipeline.readers.table.formats import read_grid
from pipeline.readers.table.grid import NESTED
from pipeline.readers.table.params import Layout

_HEADERS = """
    text texts question questions query queries utterance utterances sentence sentences input
    answer answers reply response output passage document content unanswerable outofscope oos
    问题 问句 提问 問題 用户问题 标准问 答案 回答 回复 文本 内容
"""


class Cell(NamedTuple):
    line: int
    text: str


def read_column(path: Path, layout: Layout) -> list[Cell]:
    """Reads the file's texts. Only `layout`'s encoding counts; the rest is another file's."""
    # In one column a comma is text, whether it is quoted or not.
    suffixes = [suffix.lower() for suffix in path.suffixes]
    quotes: Any = "csv" if ".csv" in suffixes else "text" if ".txt" in suffixes else None
    grid = read_grid(path, Layout(encoding=layout.encoding, delimiter="tab", quotes=quotes))
    rows = grid.rows
    if rows and not grid.names and all(map(_is_header, rows[0].cells[0].split(","))):
        if "," in rows[0].cells[0]:
            raise grid.fault(rows[0].line, "it names several columns. Keep only one")
        rows = rows[1:]
    for line, cells in rows:
        if len(cells) > 1:
            raise grid.fault(line, f"it has {len(cells)} cells. Keep only one column")
        if NESTED in cells[0] or any("\ud800" <= character <= "\udfff" for character in cells[0]):
            raise grid.fault(line, "it is not plain text. Give each text a row")
        if len(cells[0]) > TEXT_CHARACTERS:
            raise grid.fault(line, f"it is over the limit of {TEXT_CHARACTERS:,} characters")
    if not rows:
        raise UserError(f"{grid.file} has no rows of data.")
    return [Cell(line, cells[0]) for line, cells in rows]


def _is_header(cell: str) -> bool:
    name = names.key(cell)
    known = name in _HEADERS.split() or name in ("id", "intent", *names.LABELS)
    return (known or names.is_extra(cell)) and not cell.endswith(("?", "？", ".", "!"))
