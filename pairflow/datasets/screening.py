"""Keeps the texts that were forgotten from coming back with a user's file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from lineage.forgotten import FORGOTTEN, forgotten
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import values_of
from pipeline.readers.store.changes import Change, difference, texts_in
from pipeline.readers.store.groups import family
from pipeline.readers.store.records import Store
from pipeline.readers.table.formats.files import read_grid
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Record, Sheet

if TYPE_CHECKING:
    from lineage.text_search import Needle

Row = tuple[str, ...]
"""The texts that make a row, and its label."""


@contextmanager
def screened(
    root: Path, file: Path, layout: Layout, read: Callable[[Path], Iterable[Row]]
) -> Iterator[Path]:
    """Gives the user's file; or, if it has forgotten texts, a copy without them."""
    hashes, texts = forgotten(root), set[str]()
    if hashes:
        rows = {*read(file)}
        texts = {text for row in rows for text in row}
        with suppress(UserError):  # a row that is withheld is not read, and is stored even so
            texts |= {cell for row in read_grid(file, layout).rows for cell in row.cells}
        texts = {text for text in texts if family(text) in hashes}
    if not texts:
        yield file
        return
    from lineage.text_search import Needle
    from pairflow.datasets.scrubbing import Scrubber

    needle = Needle(*texts)
    for whole_rows in (True, False):
        with TemporaryDirectory(dir=root / ".pairflow") as scratch:
            copy, kept = Path(scratch, file.name), None
            with suppress(UserError, ValueError):
                kept = {*read(copy)} if Scrubber(needle, whole_rows).copy(file, copy) else None
            if kept is not None and loses_only(needle, rows, kept):
                _say_left_out(len(texts), file.name)
                yield copy
                return
    raise UserError(
        f"{file.name} holds a text that was forgotten ({FORGOTTEN}), and it cannot be left out "
        "without changing other rows. Delete it from the file."
    )


def loses_only(needle: "Needle", before: set[Row], after: set[Row]) -> bool:
    """Says whether no row is new or changed, and just those are gone that held the text."""
    return after == {row for row in before if not needle.is_in("\0".join(row))}


def rows_of(sheets: Iterable[Sheet]) -> Iterator[Row]:
    """Gives the sheets' records. A field is no part of a row here, since it can go alone."""
    for sheet in sheets:
        for record in (*sheet.records, *sheet.unanswerable):
            yield record.left, record.right, record.label or ""


def without_forgotten(root: Path, sheet: Sheet) -> Sheet | None:
    """Drops a batch's records that have a forgotten text. None if that leaves none."""
    if not (hashes := forgotten(root)):
        return sheet

    def is_clean(record: Record) -> bool:
        fields = (text for value in sheet.fields_of(record).values() for text in values_of(value))
        return hashes.isdisjoint(map(family, (record.left, record.right, *fields)))

    records, others = ([*filter(is_clean, rows)] for rows in (sheet.records, sheet.unanswerable))
    if dropped := len(sheet.records) + len(sheet.unanswerable) - len(records) - len(others):
        _say_left_out(dropped, sheet.grid.file)
        if not (records or others):
            return None
    return replace(sheet, records=records, unanswerable=others)


def require_none_forgotten(root: Path, before: Store, after: Store) -> None:
    if not (hashes := forgotten(root)):
        return
    changes = (Change(None, change.after) for change in difference(before, after))
    if any(family(text) in hashes for change in changes for text in texts_in(change)):
        raise UserError(f"That has a text which was forgotten ({FORGOTTEN}). Nothing was changed.")


def _say_left_out(count: int, file: str) -> None:
    say(f"{file}: forgotten texts, left out: {count:,}. Delete them from your own file too.")
