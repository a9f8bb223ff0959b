"""What a dataset has gained since it was added, which `add --replace` carries over."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pairflow.datasets.batches import Outcome, sift, write_batch
from pairflow.datasets.lookalikes import point_out
from pairflow.datasets.revision import revised
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import Corpus
from pipeline.readers.table.asked import asked_files
from pipeline.readers.table.dataset import as_corpus
from pipeline.readers.table.entries.record import FILE as RECORD
from pipeline.readers.table.entries.record import EntryRecord
from pipeline.readers.table.entries.rows import BATCH
from pipeline.readers.table.entries.source import FaqFiles, read_appended
from pipeline.readers.table.folder import (
    batches_in,
    read_answers,
    read_batch,
    read_catalogue,
    stored_name,
)
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.reading import Record, Sheet

Earlier = tuple[Path, TableParams]
"""The folder and the params of the dataset that is replaced."""
Carried = tuple[Corpus, Callable[[Path], None]]
"""The new dataset, and what writes its other files beside the copies of the user's."""


def side_files(folder: Path) -> dict[str, Path]:
    """Finds a FAQ's `answers` and `unanswerable`."""
    roles = ("answers", "unanswerable")
    return {r: p for r in roles for p in folder.glob(f"{r}*") if p.name == stored_name(r, p)}


def carried_pairs(had: Earlier | None, sheets: Mapping[str, Sheet], new: TableParams) -> Carried:
    """Keeps the appended rows that the new files lack. Where they differ, those files win."""
    kept, outcome = list[tuple[str, Sheet]](), Outcome()
    written = {record.label for record in sheets["train"].records if record.label}
    for path in (paths := _batches(had, sheets, new)):
        with _fitting():
            batch, corpus = read_batch(path, written, new), as_corpus(sheets, new, kept)
            rows = sift(batch, Layout(), corpus, sheets["train"], new, outcome)
        kept += [(path.name.partition("-")[0], replace(batch, records=rows))] if rows else []
    if paths:
        say(
            f"Of the appended rows, {sum(len(batch.records) for _, batch in kept):,} are kept. The "
            f"new files repeat {outcome.repeated:,}, and contradict {len(outcome.contradicting):,}."
        )

    def write(folder: Path) -> None:
        for _, batch in kept:
            write_batch(folder / batch.grid.file, batch.records, partial(_origin, batch))

    return as_corpus(sheets, new, kept), write


def carried_entries(
    had: Earlier | None, given: Mapping[str, Path], sheets: Mapping[str, Sheet], new: TableParams
) -> Carried:
    """Keeps a FAQ's ids, and with them its appended wordings and its real questions."""
    paths, record, before = _batches(had, sheets, new), EntryRecord(), None
    asked = asked_files(had[0]) if had else []
    if had and had[1].task == "faq":
        record = EntryRecord.load(had[0]) or record
        with suppress(UserError):  # which may be why it is replaced
            record = (before := read_catalogue(*had)[1]).record
    record.origins = {stored_name(role, path): path.name for role, path in given.items()}
    answers = read_answers(given["answers"], new) if "answers" in given else []
    with _fitting():
        appended = read_appended(paths)
    files = FaqFiles(new, sheets, answers, appended)
    catalogue = revised(before, record, files, True) if before else files.catalogue(record, True)
    point_out(catalogue)
    if appended:
        kept = sum(row.home == BATCH for _, row in catalogue.placed)
        say(f"Of the {len(appended):,} appended rows, {kept:,} are kept with their entries.")

    def write(folder: Path) -> None:
        catalogue.record.write(folder / RECORD)
        for path in (*paths, *asked):
            shutil.copyfile(path, folder / path.name)

    return files.corpus(catalogue), write


def _batches(had: Earlier | None, sheets: Mapping[str, Sheet], new: TableParams) -> list[Path]:
    paths = [path for path in batches_in(had[0]) if path.stat().st_size] if had else []
    with _fitting():
        for path in paths:
            if (had and had[1].task != new.task) or path.name.partition("-")[0] not in sheets:
                raise UserError(f"{path.name} is of another task or split.")
    return paths


@contextmanager
def _fitting() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(
            f"The rows that were appended do not fit the new files: {error} Pass --fresh to "
            "leave them out."
        ) from None


def _origin(batch: Sheet, record: Record) -> str:
    return batch.other_cells(record).get("source", "")
