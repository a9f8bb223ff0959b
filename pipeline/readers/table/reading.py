"""A reading says how a table is to be read, and a sheet holds the records that come of it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json, stamped, write_json
from pipeline.readers.corpus import Fields, UnpairedAnswer
from pipeline.readers.table.grid import UNKEPT, Grid, Nested
from pipeline.readers.table.params import Separator

READINGS = "reading.json"
"""This file of a dataset's folder records the reading of each split's file."""
QUESTION, ANSWER = ("question", "left"), ("answer", "right")
"""A FAQ's two texts play one of these roles, as the shape has it."""


@dataclass
class Reading:
    """This is what detection guessed about a table.

    Each of the rules for cells is None as long as no cell has given a reason to decide it.
    """

    first_row: str
    """This is the digest of the header, or else of the first row of data."""
    header: list[str] | None
    basis: str
    """This is the digest of the flags and the columns for which `shape` and `columns` hold."""
    shape: str
    columns: dict[str, list[int]]
    """This gives the columns, from 0, that play each role, such as `question` or `label`."""
    separator: Separator | None = None
    """This mark separates the wordings in a cell. A line break always does."""
    split_questions: bool | None = None
    """A question's own cell holds several wordings."""
    bullets: bool | None = None
    """Questions are items of a list, so even one that is alone in its cell loses its bullet."""
    html: bool | None = None
    """The answers are HTML."""

    def name_of(self, *roles: str) -> str:
        """Gives the name of the first column that plays one of these roles, if it has one."""
        index = self.column(*roles)
        return self.header[index] if self.header and index is not None else ""

    def column(self, *roles: str) -> int | None:
        """Gives the first column that plays one of these roles."""
        for role in roles:
            if indices := self.columns.get(role):
                return indices[0]
        return None


class Record(NamedTuple):
    line: int
    left: str
    right: str
    label: str | None


RowReader = Callable[[int, list[str]], Iterable[Record]]
"""This gives the records of one row, from its line and its cells."""


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    reading: Reading
    records: list[Record]
    label_is_a_guess: bool = False
    """Only its content says that the label's column is one."""
    directed: bool = False
    """The two texts play different parts, and must not be exchanged."""
    unpaired: list[UnpairedAnswer] = field(default_factory=list)
    """The file holds these answers beside its rows. Some may be in a record too."""
    columns: list[str] = field(default_factory=list)
    """These are the columns' names, which are empty where there is no header."""
    others: list[str] = field(default_factory=list)
    """These are the names of the columns that are neither a text nor the label."""
    cells: dict[int, list[str]] = field(default_factory=dict)
    """This gives each line's cells in those columns."""
    unanswerable: list[Record] = field(default_factory=list)
    """These rows are marked as out of scope, and are not among the records."""
    id_column: str | None = None
    """In a FAQ, this one of `others` may hold the entries' ids."""

    @property
    def shape(self) -> str:
        return self.reading.shape

    @property
    def labelled(self) -> bool:
        return any(record.label is not None for record in self.records[:1])

    def id_of(self, record: Record) -> str:
        return self.cells[record.line][self.others.index(self.id_column)] if self.id_column else ""

    def describe(self) -> str:
        return f"{self.grid.file}: {len(self.records):,} rows; {'; '.join(self.grid.notes)}."

    def fields_of(self, record: Record) -> Fields:
        """Gives a record's other cells that hold a text, or a list of texts."""
        fields: Fields = {}
        for name, cell in zip(self.others, self.cells.get(record.line, ()), strict=False):
            if type(cell) is not Nested:
                if cell and cell != UNKEPT:
                    fields[name] = cell
                continue
            value = cell.value
            listed = isinstance(value, list) and all(isinstance(text, str) for text in value)
            if value and (listed or (isinstance(value, str) and value != UNKEPT)):
                fields[name] = value
        return fields

    def other_cells(self, record: Record) -> dict[str, str]:
        """Gives a record's unused cells by column. A list or an object is given as JSON."""
        return {
            name: json.dumps(c.value, ensure_ascii=False, default=str) if type(c) is Nested else c
            for name, c in zip(self.others, self.cells.get(record.line, ()), strict=False)
        }


def digest(*values: object) -> str:
    return hashlib.blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=8).hexdigest()


def load_readings(folder: Path) -> dict[str, Reading]:
    """Loads a dataset's readings by split. Earlier releases recorded none."""
    if not (path := folder / READINGS).exists():
        return {}
    splits = checked(read_json(path), "reading", path).get("splits")
    try:
        return TypeAdapter(dict[str, Reading]).validate_python(splits)
    except ValidationError:
        raise UserError(f"{path} is damaged. Restore it with git, or with `dvc pull`.") from None


def write_readings(path: Path, sheets: Mapping[str, Sheet]) -> None:
    splits = {split: asdict(sheet.reading) for split, sheet in sheets.items()}
    write_json(path, stamped("reading", {"splits": splits}))
