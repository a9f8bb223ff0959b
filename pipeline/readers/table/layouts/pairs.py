"""Two texts in a row, and perhaps a label."""

from pipeline.readers.table import names
from pipeline.readers.table.detection import columns
from pipeline.readers.table.reading import Reading, Record
from pipeline.readers.table.table import Table

NAMES = columns.NAMES


def read(table: Table) -> Reading:
    left, right = columns.find_texts(table)
    label = columns.find_label(table, [left, right])

    def records(line: int, cells: list[str]) -> list[Record]:
        return [Record(line, cells[left], cells[right], None if label is None else cells[label])]

    first, second = table.keys[left], table.keys[right]
    answered = first in names.QUESTIONS and second in names.ANSWERS
    directed = answered or {first, second} == {*names.ENTAILMENT}
    return Reading(records, {"left": [left], "right": [right]}, label is not None, label, directed)
