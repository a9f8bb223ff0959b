"""Settles which of a FAQ's fields are public, and tells the user."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import IngestedEntry
from pipeline.readers.fields import is_public
from pipeline.readers.spelling import folded
from pipeline.readers.store.records import Entry
from pipeline.readers.table.reading import Sheet


def choose_public(
    given: Sequence[str],
    earlier: Sequence[str] | None,
    sheet: Sheet,
    entries: Iterable[Entry | IngestedEntry],
) -> list[str] | None:
    """Names the public fields: those `given` with --public, or else the `earlier` ones.

    A column that has left the sheet is dropped, so that a later one of its name starts private.
    """
    values = defaultdict[str, list[str | list[str]]](list)
    for entry in entries:
        for name, value in entry.fields.items():
            values[name].append(value)
    known = {folded(name): name for name in (*sheet.others, *values)}
    if given:
        chosen = [_field(name, sheet, known) for name in given if name != "none"]
    else:
        chosen = [name for name in earlier or () if folded(name) in known]
    public = [name for name in values if is_public(name, values[name], chosen)]
    private = [name for name in values if name not in public]
    if public:
        say(f"Public fields, which replies carry: {_listed(public)}.")
    if private:
        say(f"Private fields, for `where` and the review page: {_listed(private)} (--public).")
    return list(dict.fromkeys(chosen)) or None


def _field(column: str, sheet: Sheet, known: dict[str, str]) -> str:
    """Finds the field of a column that is given by its name, or by its number from 1."""
    name = column
    if folded(column) not in known and column.isdecimal() and 0 < int(column) <= len(sheet.columns):
        name = sheet.columns[int(column) - 1] or f"column {column}"
    if folded(name) not in known:
        raise UserError(
            f"--public names {column!r}, which is no field of {sheet.grid.file}. Its fields are: "
            f"{_listed(known.values()) or 'none'}."
        )
    return known[folded(name)]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
