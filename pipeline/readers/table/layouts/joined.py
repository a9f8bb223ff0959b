"""Both texts in one cell: joined by an encoder's separator, such as [SEP], or as a list of two."""

import re

from pipeline.readers.table.detection.columns import find_label
from pipeline.readers.table.grid import Nested
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

NAMES = {"text", "texts", "pair"}
_SEPARATOR = re.compile(r"\[SEP\]|<sep>|(?:</s>\s*)+|\|\|\|", re.I)
_WRAPPING = re.compile(r"^(\[CLS\]|<s>)|(\[SEP\]|</s>)$", re.I)


def read(table: Table) -> Reading | None:
    if table.names_a_pair() and not table.layout.shape:
        return None
    found = [n for n, values in enumerate(table.values) if is_joined(values)]
    if len(found) != 1:
        return None
    # Beside another text, it is the turns of a dialogue.
    others = [n for n in table.free(found) if table.is_text(n) and not table.is_category(n)]
    if others and not table.layout.shape:
        return None
    label = find_label(table, found)

    def records(line: int, cells: list[str]) -> list[Record]:
        if len(texts := _texts(cells[found[0]])) != 2:
            raise BadRowError("its cell does not join two texts. Put one separator between them")
        return [Record(line, texts[0], texts[1], None if label is None else cells[label])]

    return Reading(records, {"both texts": found}, label is not None, label)


def is_joined(values: list[str]) -> bool:
    return 2 * sum(len(_texts(value)) > 1 for value in values) > len(values)


def _texts(cell: str) -> list[str]:
    if not isinstance(cell, Nested):
        return [text.strip() for text in _SEPARATOR.split(_WRAPPING.sub("", cell))]
    listed = isinstance(cell.value, list) and all(isinstance(text, str) for text in cell.value)
    return [text.strip() for text in cell.value] if listed else []
