"""Opens one of the user's FAQs, and saves its changed store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from lineage.sources import require_pulled
from pairflow.datasets.edits import require_two_entries
from pairflow.datasets.screening import require_none_forgotten
from pairflow.datasets.sources import finish_installs, write_whole
from pairflow.datasets.splits import present_ledger, require_own, write_ledger
from pairflow.datasets.storage import store
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest
from pipeline.readers.ids import digest
from pipeline.readers.params import IngestParams
from pipeline.readers.store.changes import Change, apply
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.folder import Contents, contents_of
from pipeline.readers.store.ledger import LEDGER, Ledger
from pipeline.readers.store.lines import STORE, StoreFile, read_store, write_store
from pipeline.readers.store.migration import old_faq_files
from pipeline.readers.store.records import Store, Wording
from pipeline.readers.store.source import read_faq, read_plain_faq
from pipeline.readers.table.params import TableParams
from pipeline.readers.table.reading import READINGS, write_readings

_MERGED = ".pairflow/merged"


@dataclass(frozen=True)
class FaqDataset:
    """This is a FAQ in its project. `faq` stays as it was when it was read."""

    root: Path
    name: str
    ingest: IngestParams
    contents: Contents
    allow_doubts: bool
    merged: StoreFile | None
    """The store, if no file has changed since a command merged the sheet into it."""

    @classmethod
    def open(cls, root: Path, name: str, allow_doubts: bool = False) -> "FaqDataset":
        """Leaves the sheet unread until `faq` is asked for, so the caller holds the lock."""
        ingest, note = faq_ingest(root, name), root / _MERGED / name
        contents = contents_of(folder := root / ingest.path, "faq")
        is_merged = note.exists() and note.read_text() == _fingerprint(root, ingest)
        merged = read_store(folder / STORE, is_untouched=True) if is_merged else None
        return cls(root, name, ingest, contents, allow_doubts, merged)

    @classmethod
    def read(cls, root: Path, name: str, allow_doubts: bool = False) -> "FaqDataset":
        dataset = cls.open(root, name, allow_doubts)
        assert dataset.faq
        return dataset

    @cached_property
    def faq(self) -> Faq:
        read = read_faq if self.allow_doubts else read_plain_faq
        return read(self.folder, self.params, self.merged)[1]

    @property
    def stored(self) -> StoreFile:
        return self.merged or self.faq.stored

    @property
    def store(self) -> Store:
        """Gives the store with the sheet merged in."""
        return self.merged.store if self.merged else self.faq.store

    @property
    def params(self) -> TableParams:
        assert self.ingest.table
        return self.ingest.table

    @property
    def folder(self) -> Path:
        return self.root / self.ingest.path

    def ledger_for(self, after: Faq, always: bool = False) -> Ledger | None:
        """Gives the record of splits with the new questions in it. None if it needs no change."""
        had = self.stored.store.records
        is_due = always or any(
            key[0] == "wording" for key in after.store.records.keys() - had.keys()
        )
        if not self.ingest.resplit or not (is_due or not (self.folder / LEDGER).exists()):
            return None
        ledger = present_ledger(self.root, self.name, self.ingest, self.faq.bare_corpus())
        ledger.extend(after.bare_corpus())
        return ledger

    def save(self, changed: Store, recut: bool = False) -> Ledger | None:
        """Writes the store. With `recut`, it records the splits even if no question is new."""
        require_two_entries(changed)
        require_none_forgotten(self.root, self.faq.store, changed)
        ledger = self.ledger_for(self.faq.with_store(changed), recut)
        require_no_run(self.root)
        self.write(changed, ledger)
        note_merged(self.root, self.name)
        store(self.root, self.folder)
        return ledger

    def write(self, changed: Store, ledger: Ledger | None) -> None:
        """Writes the files, with how the stored sheet was read, which a migrated FAQ lacks."""
        write_faq(self.root, self.folder, changed, ledger, self.merged)
        readings = partial(write_readings, sheets=self.faq.files.sheets)
        write_whole(self.root, self.folder / READINGS, readings)


def write_faq(
    root: Path,
    folder: Path,
    changed: Store,
    ledger: Ledger | None,
    earlier: StoreFile | None = None,
) -> None:
    """Replaces the store in one step. The ledger goes first, as spare splits do no harm."""
    if ledger:
        write_ledger(root, folder, ledger)
    write_whole(root, folder / STORE, partial(write_store, store=changed, earlier=earlier))
    for path in old_faq_files(folder):
        path.unlink()


def faq_ingest(root: Path, name: str) -> IngestParams:
    ingest = require_own(root, name)
    if not (ingest.table and ingest.table.task == "faq"):
        raise UserError(f"{name} is no FAQ, and so has no entries. `pairflow append` adds rows.")
    return ingest


@contextmanager
def open_faq(root: Path, name: str, allow_doubts: bool = False) -> Iterator[FaqDataset]:
    """Opens a FAQ, and holds the project's lock while it is changed."""
    with editing(root):
        finish_installs(root)
        require_pulled(root, faq_ingest(root, name).path)
        yield FaqDataset.open(root, name, allow_doubts)


@contextmanager
def open_store(root: Path, name: str) -> Iterator[tuple[Store, list[Change]]]:
    """Gives a FAQ's store, and then saves it with the changes that the block has put in the list.

    The sheet is read only if a file has changed since the last save, or a question is new.
    """
    with open_faq(root, name) as dataset:
        before, changes = dataset.store, list[Change]()
        yield before, changes
        changed = apply(before, changes)[0]
        if not dataset.merged or any(isinstance(change.after, Wording) for change in changes):
            dataset.save(changed)
            return
        require_two_entries(changed)
        require_none_forgotten(root, before, changed)
        require_no_run(root)
        write_faq(root, dataset.folder, changed, None, dataset.merged)
        note_merged(root, name)
        store(root, dataset.folder)


def note_merged(root: Path, name: str) -> None:
    """Notes that the store holds all that the FAQ's files say, as they are now."""
    (root / _MERGED).mkdir(parents=True, exist_ok=True)
    (root / _MERGED / name).write_text(_fingerprint(root, faq_ingest(root, name)))


def _fingerprint(root: Path, ingest: IngestParams) -> str:
    files = filter(Path.is_file, sorted((root / ingest.path).rglob("*")))
    return digest(repr([ingest, *((path.name, file_digest(path, "sha256")) for path in files)]))


def drop_originals(root: Path, name: str) -> None:
    """Forgets what each answer was before its corrections, so that tuning learns today's texts."""
    with open_store(root, name) as (before, changes):
        corrected = (entry for entry in before.entries.values() if entry.original)
        changes += (Change(entry, replace(entry, original=None)) for entry in corrected)
