"""A grid under its header: what its columns are called and hold. The layouts ask it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Set
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.readers.table import labels, names
from pipeline.readers.table.grid import NESTED, Grid
from pipeline.readers.table.header import SAMPLE, could_be_a_name, split_header
from pipeline.readers.table.params import Layout

_ID = re.compile(r"[A-Za-z_-]*[0-9][0-9A-Za-z_.:/-]*")
_PHRASE = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff]{6}|[?？]")


class Table:
    def __init__(
        self,
        path: Path,
        grid: Grid,
        layout: Layout,
        usual: Set[str],
        task: str | None = None,
        asking: bool = True,
    ) -> None:
        self.path, self.grid, self.layout, self.task, self.asking = path, grid, layout, task, asking
        self.header, self.rows = split_header(grid, layout, usual)
        if not self.rows:
            raise UserError(f"{grid.file} has no rows of data.")
        widths = Counter(len(row.cells) for row in self.rows[:SAMPLE])
        usual_width = max(widths, key=lambda width: (widths[width] * min(width, 2), width))
        self.width = len(self.header) if self.header else usual_width
        self.names = list(self.header or [""] * self.width)
        self.keys = list(map(names.key, self.names))
        answers = any(names.ANSWERING.fullmatch(k) or k in names.INTENTS for k in self.keys)
        self.is_faq = task == "faq" or (task is None and (answers or "body" in self.keys))
        """With no task, as in `inspect`, its columns' names tell."""
        for line, cells in self.rows if self.is_faq and grid.shown else ():
            for column, text in grid.shown.get(line, {}).items():
                cells[column] = text
        self.values = [self.sample(n) for n in range(self.width)]

    def sample(self, column: int) -> list[str]:
        rows = (row.cells for row in self.rows[:SAMPLE])
        return [cells[column] for cells in rows if column < len(cells) and cells[column]]

    def doubt(self, message: str) -> None:
        """A command stops to ask. A stage warns, as its dataset may date from before it asked."""
        if self.asking:
            raise UserError(message)
        self.grid.warnings.append(message)

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names[column] else f"column {column + 1}"

    def listing(self) -> str:
        """Lists the columns by their names or first cells. What a flag may name is never cut."""
        firsts = ((values or [""])[0] for values in self.values)
        starts = (text if could_be_a_name(text) else text[:20] for text in firsts)
        shown = (name or start for name, start in zip(self.names, starts, strict=True))
        return ", ".join(f"{n} ({text!r})" for n, text in enumerate(shown, 1))

    def flagged(self, name: str | None) -> int | None:
        if name is None:
            return None
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        if not names.key(name) or (found := self.named([names.key(name)])) is None:
            raise UserError(f"{self.grid.file} has no column {name!r}. It has {self.listing()}.")
        return found

    def named(self, keys: Iterable[str], but: Iterable[int | None] = ()) -> int | None:
        """The column of the first of these names that there is."""
        taken = set(but)
        for key in (key for key in keys if key in self.keys):
            if self.keys.count(key) > 1:
                raise UserError(
                    f"{self.grid.file} has two columns called {key!r}. Give their numbers with "
                    "--left, --right and --label."
                )
            if self.keys.index(key) not in taken:
                return self.keys.index(key)
        return None

    @cached_property
    def id_column(self) -> int | None:
        """The column that may hold the ids of a FAQ's entries."""
        if self.layout.id is not None and self.task not in (None, "faq"):
            raise UserError("--id goes with a FAQ.")
        if self.layout.id == "none" or self.task not in (None, "faq"):
            return None
        unflagged = self.keys.index("id") if "id" in self.keys else None
        return self.flagged(self.layout.id) if self.layout.id else unflagged

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [n for n, key in enumerate(self.keys) if pattern.fullmatch(key)]

    def names_a_pair(self) -> bool:
        return any({*pair} <= {*self.keys} for pair in names.PAIRS)

    def free(self, but: Iterable[int | None] = ()) -> list[int]:
        """The columns that may be taken for something by their content."""
        taken = set(but)
        return [
            n
            for n, values in enumerate(self.values)
            if n not in taken and values and NESTED not in values
            if not names.is_extra(self.names[n])
        ]

    def is_text(self, column: int) -> bool:
        named = self.keys[column] in names.LABELS
        return not (named or self.is_label(column) or self.is_id(column))

    def is_label(self, column: int) -> bool:
        return self.is_binary(column) or self.is_number(column) or self.is_scale(column)

    def is_binary(self, column: int) -> bool:
        return self._nearly_all(column, labels.yes_or_no)

    def is_number(self, column: int) -> bool:
        return self._nearly_all(column, labels.as_number)

    def is_scale(self, column: int) -> bool:
        """Says whether a column holds names that have a known order."""
        if not self.is_short(column) or self.is_number(column):
            return False
        found = set(map(labels.plain, self.values[column])) - labels.MISSING - {"-1"}
        return bool(found and labels.natural_order(list(found)))

    def is_score(self, column: int) -> bool:
        """Numbers with fractions; or grades up to 100, which repeat and come in no order."""
        if not self.is_number(column) or self.is_binary(column):
            return False
        found = [n for n in map(labels.as_number, self.values[column]) if n is not None]
        grades = 9 < max(found) <= 100 and 2 < len({*found}) < len(found) and found != sorted(found)
        return grades or not all(map(float.is_integer, found))

    def is_id(self, column: int) -> bool:
        return all(map(_ID.fullmatch, self.values[column]))

    def is_short(self, column: int) -> bool:
        distinct = set(self.values[column])
        return len(distinct) <= labels.MOST_CLASSES and all(len(text) <= 24 for text in distinct)

    def is_category(self, column: int) -> bool:
        values = self.values[column]
        numbered = self.is_id(column) and any(len(labels.plain(value)) > 1 for value in values)
        return self.is_short(column) and len(set(values)) < len(values) and not numbered

    def is_tag(self, column: int) -> bool:
        """A category of a word or two, which few would mean as a text."""
        return self.is_category(column) and not any(map(_PHRASE.search, self.values[column]))

    def _nearly_all(self, column: int, parse: Callable[[str], object]) -> bool:
        """Not all, so that a few bad labels get an error of their own."""
        values = [v for v in self.values[column] if v.lower() not in labels.MISSING]
        return sum(parse(value) is not None for value in values) > 0.9 * len(values)
