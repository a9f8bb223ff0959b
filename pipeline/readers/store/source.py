"""Reads a dataset's whole folder, of pairs or of a FAQ."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import Corpus
from pipeline.readers.resplit import Resplit
from pipeline.readers.store import migration
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.folder import (
    Contents,
    contents_of,
    read_answers,
    read_batch,
    read_splits,
)
from pipeline.readers.store.groups import identity
from pipeline.readers.store.ledger import LEDGER, Ledger, uncut_rows
from pipeline.readers.store.lines import STORE, StoreFile, read_store
from pipeline.readers.store.matching import Doubt
from pipeline.readers.store.pairs import as_corpus
from pipeline.readers.store.rows import FaqFiles
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.params import TableParams
from pipeline.readers.table.reading import Sheet, load_readings
from pipeline.readers.table.sheet import read_sheet


@dataclass(frozen=True)
class Source:
    contents: Contents
    sheets: dict[str, Sheet]
    added: list[tuple[str, Sheet]]
    corpus: Corpus
    """Before any split is cut from train."""


def read_source(folder: Path, params: TableParams) -> Source:
    if params.task == "faq":
        contents, faq = read_plain_faq(folder, params)
        return Source(contents, {**faq.files.sheets}, [], faq.corpus())
    contents = contents_of(folder, params.task)
    sheets = read_splits(contents.files, params, params.task, False, load_readings(folder))
    added = list(_batches(contents, sheets, params))
    return Source(contents, sheets, added, as_corpus(sheets, params, added))


def read_faq(
    folder: Path, params: TableParams, stored: StoreFile | None = None
) -> tuple[Contents, Faq]:
    """Reads a FAQ, and takes up in memory what was edited by hand in its stored sheet.

    `stored` is its store, if the caller has read that.
    """
    contents = contents_of(folder, "faq")
    sheets = read_splits(contents.files, params, "faq", False, load_readings(folder))
    answers = read_answers(path, params) if (path := contents.files.get("answers")) else []
    files = FaqFiles(params, sheets, answers)
    stored, doubts = (stored, []) if stored else load_store(folder, files)
    names = stored.store.sheet_names
    faq = Faq.merged(
        stored, files, replace(names, id_column=files.id_column()) if params.id else names
    )
    return contents, replace(faq, doubts=[*doubts, *faq.doubts])


def read_beside_train(folder: Path, params: TableParams) -> FaqFiles | None:
    """Reads a FAQ's files for one who replaces its training file, which gives its header alone.

    None if the header is not on record.
    """
    files, readings = contents_of(folder, "faq").files, load_readings(folder)
    if not all(split in readings and readings[split].header for split in {"train", *readings}):
        return None
    sheets = dict[str, Sheet]()
    for split in (split for split in SPLITS if split in readings or split in files):
        if split != "train" and split in files:
            sheets[split] = read_sheet(
                files[split], params, "faq", split, False, readings.get(split)
            )
        else:
            header = readings[split].header or []
            sheets[split] = Sheet(Grid(files["train"].name), readings[split], [], columns=header)
    answers = read_answers(files["answers"], params) if "answers" in files else []
    return FaqFiles(params, sheets, answers)


def read_plain_faq(
    folder: Path, params: TableParams, stored: StoreFile | None = None
) -> tuple[Contents, Faq]:
    """Reads a FAQ, and stops if an edit of its stored sheet may mean two things."""
    contents, faq = read_faq(folder, params, stored)
    sheet = f"sources/{folder.name}/{contents.files['train'].name}"
    faq.require_no_doubt(f"pairflow sync {folder.name} {sheet}")
    return contents, faq


def load_store(folder: Path, files: FaqFiles) -> tuple[StoreFile, list[Doubt]]:
    """Reads a folder's store. An earlier release's is migrated in memory, perhaps with doubts."""
    if (folder / STORE).exists():
        stored, doubts = read_store(folder / STORE), list[Doubt]()
    else:
        store, doubts = migration.store_from_notes(folder, files)
        stored = StoreFile(store)
    return replace(stored, store=migration.with_old_batches(folder, stored.store)), doubts


def load_ledger(folder: Path, resplit: Resplit, corpus: Corpus | None) -> Ledger | None:
    """Reads the record of splits. None if there is none, or if params.yaml asks for another cut."""
    ledger: Ledger | None
    if (folder / LEDGER).exists():
        ledger = Ledger.read(folder / LEDGER)
    else:
        ledger = migration.old_ledger(folder, uncut_rows(corpus) if corpus else ())
    return ledger if ledger and ledger.resplit == resplit else None


def _batches(
    contents: Contents, sheets: dict[str, Sheet], params: TableParams
) -> Iterator[tuple[str, Sheet]]:
    """Reads the appended pairs. A row that two clones have both appended counts once."""
    written = {record.label for record in sheets["train"].records if record.label}
    seen = set[tuple[str, str, str | None]]()
    for path in contents.batches:
        if (split := path.name.partition("-")[0]) not in sheets:
            raise UserError(f"{path} adds to a {split} file, and there is none. Move it away.")
        if path.stat().st_size:
            batch = read_batch(path, written, params)
            keys = {r: (identity(r.left), identity(r.right), r.label) for r in batch.records}
            yield split, replace(batch, records=[r for r in keys if keys[r] not in seen])
            seen.update(keys.values())
