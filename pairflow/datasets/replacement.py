"""What a dataset has gained since it was added, which `add --replace` carries over."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from pairflow.datasets.batches import Outcome, sift, write_batch
from pairflow.datasets.lookalikes import point_out
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import Corpus
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.folder import batches_in, read_answers, read_batch, stored_name
from pipeline.readers.store.lines import STORE, StoreFile, read_store, write_store
from pipeline.readers.store.pairs import as_corpus
from pipeline.readers.store.records import SheetNames, Store, Wording
from pipeline.readers.store.rows import FaqFiles
from pipeline.readers.store.source import load_store, read_plain_faq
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
    """Merges the new files into a FAQ's store, as `sync --force` does."""
    answers = read_answers(given["answers"], new) if "answers" in given else []
    files, stored = FaqFiles(new, sheets, answers), StoreFile(Store())
    _batches(had, sheets, new)
    if had and had[1].task == "faq":
        try:
            stored = StoreFile(read_plain_faq(*had)[1].store)
        except UserError:  # which may be why it is replaced
            with _fitting():
                stored, _ = load_store(had[0], files)
    appended = [wording for wording in stored.store.all(Wording) if wording.origin]
    with _fitting():
        for split in {wording.split for wording in appended} - sheets.keys():
            raise UserError(f"Some belong with a {split} file.")
    origins = {stored_name(role, path): path.name for role, path in given.items()}
    faq = Faq.merged(stored, files, SheetNames(id_column=files.id_column(), files=origins))
    point_out(faq)
    if appended:
        kept = sum(w.key in faq.store.records and bool(faq.store.served_id(w.id)) for w in appended)
        say(f"Of the {len(appended):,} appended rows, {kept:,} are kept with their entries.")
    return faq.corpus(), lambda folder: write_store(folder / STORE, faq.store)


def _batches(had: Earlier | None, sheets: Mapping[str, Sheet], new: TableParams) -> list[Path]:
    """Lists the appended pairs, and refuses if anything appended is of another task or split."""
    if had is None or had[1].task == new.task == "faq":
        return []
    paths = [path for path in batches_in(had[0]) if path.stat().st_size]
    with _fitting():
        if (path := had[0] / STORE).exists():
            paths += [path] * any(w.origin for w in read_store(path).store.all(Wording))
        for path in paths:
            if had[1].task != new.task or path.name.partition("-")[0] not in sheets:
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
