"""The user's files of a FAQ are read as rows, each with its answer's text, or its id, or both."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipeline.core.progress import say
from pipeline.readers.corpus import Fields, UnpairedAnswer
from pipeline.readers.table.params import TableParams
from pipeline.readers.table.reading import Reading, Sheet


class SheetRow(NamedTuple):
    split: Any
    """The split of its file. An answer that has no question has None."""
    question: str
    answer: str
    id: str
    fields: Fields
    file: str
    line: int

    @property
    def in_train(self) -> bool:
        """Says whether it stands in the team's own sheet, which the other files follow."""
        return bool(self.split == "train")

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass(frozen=True)
class FaqFiles:
    params: TableParams
    sheets: Mapping[str, Sheet]
    answers: Sequence[UnpairedAnswer] = ()
    """Those that have no question."""

    @property
    def readings(self) -> dict[str, Reading]:
        return {split: sheet.reading for split, sheet in self.sheets.items()}

    def id_column(self) -> str | None:
        return find_ids(self.sheets["train"], self.params.id is not None)

    def rows(self, id_column: str | None) -> list[SheetRow]:
        sheets = self.sheets.items()
        rows = [row for split, sheet in sheets for row in sheet_rows(sheet, split, id_column)]
        unpaired = [*(answer for _, sheet in sheets for answer in sheet.unpaired), *self.answers]
        return rows + [SheetRow(None, "", text, "", {}, file, n) for text, file, n in unpaired]


def sheet_rows(sheet: Sheet, split: str, id_column: str | None) -> Iterator[SheetRow]:
    file = sheet.grid.file
    for record in sheet.records:
        fields = sheet.fields_of(record) if sheet.others else {}
        entry_id = str(fields.pop(id_column, "")) if id_column else ""
        yield SheetRow(split, record.left, record.right, entry_id, fields, file, record.line)


def find_ids(sheet: Sheet, flagged: bool) -> str | None:
    """Names the column of the entries' ids. One that only numbers the rows is a field."""
    if (column := sheet.id_column) is None or flagged:
        return column
    answers: dict[str, set[str]] = defaultdict(set)
    for record in sheet.records:
        if not record.right:
            return column
        if entry_id := sheet.id_of(record):
            answers[entry_id].add(record.right)
    shared = sum(len(texts) > 1 for texts in answers.values())
    distinct = len(set().union(*answers.values()))
    if 3 * shared > len(answers) or 3 * distinct < 2 * len(answers):
        say(f"{column!r} of {sheet.grid.file} is no id of the answers, and so a field (--id).")
        return None
    return column
