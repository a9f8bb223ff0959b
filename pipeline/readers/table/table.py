"""A table is a grid under its header. It tells what its columns are called, and what they hold."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.readers.corpus import UnpairedAnswer
from pipeline.readers.table import labels, names
from pipeline.readers.table.grid import NESTED, Grid, GridRow
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Reading, digest

SAMPLE = 2000
"""So many rows decide what a column holds."""
_ID = re.compile(r"[A-Za-z_-]*[0-9][0-9A-Za-z_.:/-]*")
_PHRASE = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff]{6}|[?？]")


class Column:
    def __init__(self, index: int, name: str, sample: list[GridRow]) -> None:
        self.index, self.name, self.key = index, name, names.key(name)
        self.title = repr(name) if name else f"column {index + 1}"
        self.values = [cells[index] for _, cells in sample if index < len(cells) and cells[index]]

    @property
    def is_text(self) -> bool:
        return not (self.key in names.LABELS or self.is_label or self.is_id)

    @property
    def is_label(self) -> bool:
        return self.is_binary or self.is_number or self.is_scale

    @cached_property
    def is_binary(self) -> bool:
        return self._nearly_all(labels.yes_or_no)

    @cached_property
    def is_number(self) -> bool:
        return self._nearly_all(labels.as_number)

    @property
    def is_scale(self) -> bool:
        """Says whether the column holds names that have a known order."""
        if not self.is_short or self.is_number:
            return False
        steps = set(map(labels.plain, self.values)) - labels.MISSING - {"-1"}
        return bool(steps and labels.natural_order(list(steps)))

    @property
    def is_score(self) -> bool:
        """Says whether it holds fractions, or grades up to 100 that repeat and have no order."""
        if not self.is_number or self.is_binary:
            return False
        scores = [score for score in map(labels.as_number, self.values) if score is not None]
        grades = 9 < max(scores) <= 100 and 2 < len({*scores}) < len(scores)
        return (grades and scores != sorted(scores)) or not all(map(float.is_integer, scores))

    @property
    def is_id(self) -> bool:
        return all(map(_ID.fullmatch, self.values))

    @property
    def is_short(self) -> bool:
        distinct = set(self.values)
        return len(distinct) <= labels.MOST_CLASSES and all(len(text) <= 24 for text in distinct)

    @property
    def is_category(self) -> bool:
        numbered = self.is_id and any(len(labels.plain(value)) > 1 for value in self.values)
        return self.is_short and len(set(self.values)) < len(self.values) and not numbered

    @property
    def is_tag(self) -> bool:
        """Says whether it is a category of a word or two, which few would mean as a text."""
        return self.is_category and not any(map(_PHRASE.search, self.values))

    def _nearly_all(self, parse: Callable[[str], object]) -> bool:
        """Allows for a few bad labels, which then get an error of their own."""
        values = [value for value in self.values if value.lower() not in labels.MISSING]
        return sum(parse(value) is not None for value in values) > 0.9 * len(values)


@dataclass
class Table:
    path: Path
    grid: Grid
    layout: Layout
    header: list[str] | None
    rows: list[GridRow]
    task: str | None = None
    asking: bool = True
    """A command is reading a user's file, and can ask. Otherwise the file is a stored one."""
    earlier: Reading | None = None
    """This is the reading that was recorded for the dataset's own file."""
    unpaired: list[UnpairedAnswer] = field(default_factory=list)
    """A layout puts here the answers that the file holds beside its rows."""

    def __post_init__(self) -> None:
        if not self.rows:
            raise UserError(f"{self.grid.file} has no rows of data.")
        self.first_row = digest(self.header or self.rows[0].cells)
        widths = Counter(len(row.cells) for row in self.rows[:SAMPLE])
        usual_width = max(widths, key=lambda width: (widths[width] * min(width, 2), width))
        self.names = list(self.header or [""] * usual_width)
        self.width, self.keys = len(self.names), list(map(names.key, self.names))
        answers = any(names.ANSWERING.fullmatch(k) or k in names.INTENTS for k in self.keys)
        # With no task, as in `inspect`, the columns' names tell.
        self.is_faq = self.task == "faq" if self.task else answers or "body" in self.keys
        for line, cells in self.rows if self.is_faq and self.grid.shown else ():
            for index, text in self.grid.shown.get(line, {}).items():
                cells[index] = text
        self.columns = [Column(n, name, self.rows[:SAMPLE]) for n, name in enumerate(self.names)]

    @property
    def is_unrecorded(self) -> bool:
        """Says whether an earlier release stored the file, whose guesses must then be repeated."""
        return not (self.asking or self.earlier)

    def is_usual(self, hits: list[bool]) -> bool:
        """Says whether a fifth of some cells have a trait. For earlier releases, one was enough."""
        return any(hits) and (self.is_unrecorded or 5 * sum(hits) >= len(hits))

    def cells_of(self, column: Column) -> list[str]:
        """Gives a column's filled cells in all rows, and not only in the sample."""
        return Column(column.index, column.name, self.rows).values

    def doubt(self, message: str) -> None:
        """Stops a command. A stage only warns, since its dataset may predate the question."""
        if self.asking:
            raise UserError(message)
        self.grid.warnings.append(message)

    def listing(self) -> str:
        """Lists the columns by their names or first cells. What a flag may name is never cut."""
        firsts = ((column.values or [""])[0] for column in self.columns)
        starts = (text if names.could_be_a_name(text) else text[:20] for text in firsts)
        shown = (name or start for name, start in zip(self.names, starts, strict=True))
        return ", ".join(f"{n} ({text!r})" for n, text in enumerate(shown, 1))

    def flagged(self, flag: str | None) -> Column | None:
        """Finds the column that a flag names or numbers."""
        if flag is None:
            return None
        if flag.isdecimal() and 1 <= int(flag) <= self.width:
            return self.columns[int(flag) - 1]
        if not (names.key(flag) and (column := self.named([names.key(flag)]))):
            raise UserError(f"{self.grid.file} has no column {flag!r}. It has {self.listing()}.")
        return column

    def named(self, keys: Iterable[str], but: Collection[Column | None] = ()) -> Column | None:
        """Finds the column with the first of these names that the table has."""
        for key in (key for key in keys if key in self.keys):
            if self.keys.count(key) > 1:
                raise UserError(
                    f"{self.grid.file} has two columns called {key!r}. Give their numbers with "
                    "--left, --right and --label."
                )
            if (column := self.columns[self.keys.index(key)]) not in but:
                return column
        return None

    def matching(self, pattern: re.Pattern[str]) -> list[Column]:
        return [column for column in self.columns if pattern.fullmatch(column.key)]

    def free(self, but: Collection[Column | None] = ()) -> list[Column]:
        """Lists the columns that may be given a role for their content alone."""
        filled = (c for c in self.columns if c.values and NESTED not in c.values)
        return [column for column in filled if column not in but and not names.is_extra(column.key)]

    @cached_property
    def id_column(self) -> Column | None:
        """Finds the column that may hold the ids of a FAQ's entries."""
        if self.layout.id is not None and self.task not in (None, "faq"):
            raise UserError("--id goes with a FAQ.")
        if self.layout.id == "none" or self.task not in (None, "faq"):
            return None
        unflagged = next((column for column in self.columns if column.key == "id"), None)
        return self.flagged(self.layout.id) if self.layout.id else unflagged

    def id_in(self, cells: list[str]) -> str:
        return cells[self.id_column.index] if self.id_column else ""

    def is_guess(self, label: Column) -> bool:
        """Says whether only its content tells that a column holds the labels."""
        return not self.layout.label and label.key not in names.LABELS
