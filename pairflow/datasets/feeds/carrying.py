"""Carries over what the feeds brought into the last scheduled result, until that is merged.

Each night starts from the user's branch. Without this, a row could change its split or its
entry's id from night to night, and an appended row that a query no longer gives would be lost.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lineage.forgotten import forgotten
from lineage.git_files import files_at
from lineage.recorded import Recorded
from lineage.sources import pointed_to
from pairflow.datasets.feeds.snapshots import is_of_a_feed
from pairflow.datasets.splits import write_ledger
from pipeline.readers.params import IngestParams
from pipeline.readers.store.changes import Change, texts_in
from pipeline.readers.store.folder import batches_in
from pipeline.readers.store.groups import family
from pipeline.readers.store.ledger import LEDGER, Ledger
from pipeline.readers.store.lines import STORE, read_store
from pipeline.readers.store.records import Entry, Record, SheetNames, Store, Synced
from pipeline.readers.store.source import load_ledger


def lay_out(root: Path, commit: str, path: str, folder: Path) -> Path:
    """Writes the files that a commit has of one source, be they in git or in DVC."""
    recorded = Recorded(root, commit)
    if md5 := pointed_to(recorded.snapshot, path):
        return Path(shutil.copytree(recorded.path(path, md5), folder))
    folder.mkdir()
    for file in (file for file in files_at(root, commit) if str(Path(file).parent) == path):
        (folder / Path(file).name).write_bytes(recorded.snapshot.read(file) or b"")
    return folder


@dataclass(frozen=True)
class Unmerged:
    root: Path
    result: Path
    """The source's folder in the last scheduled result."""
    fork: Path
    """The same, in the last commit that both that result and the user's branch have."""

    def carry_files(self, ingest: IngestParams) -> None:
        """Carries the splits, and the batches of appended pairs."""
        folder, hashes = self.root / ingest.path, forgotten(self.root)
        if ingest.resplit and (folder / LEDGER).exists():
            ours, theirs = (
                Ledger.read(folder / LEDGER),
                load_ledger(self.result, ingest.resplit, None),
            )
            if theirs and theirs.resplit == ours.resplit:
                ours.splits = theirs.splits | ours.splits
                write_ledger(self.root, folder, ours)
        for batch in batches_in(self.result):
            if (self.fork / batch.name).exists() or (folder / batch.name).exists():
                continue
            lines = batch.read_bytes().splitlines(keepends=True)
            kept = [
                line
                for line, row in zip(lines, map(json.loads, lines), strict=True)
                if is_of_a_feed(row["source"])
                and hashes.isdisjoint(map(family, (row["left"], row["right"])))
            ]
            if kept:
                (folder / batch.name).write_bytes(b"".join(kept))

    def with_new_entries(self, store: Store) -> Store:
        """Adds the entries that a snapshot of the sheet brought, so that they keep their ids."""
        known = store.entries.keys() | self._fork_store.entries.keys()
        new = self._result_store.synced.keys() - known

        def is_of_new_entry(record: Record) -> bool:
            from_sheet = isinstance(record, Synced | Entry) or _origin(record) is None
            return not isinstance(record, SheetNames) and record.id in new and from_sheet

        return self._with(store, is_of_new_entry)

    def with_appended(self, store: Store) -> Store:
        return self._with(store, lambda record: is_of_a_feed(_origin(record)))

    def _with(self, store: Store, is_wanted: Callable[[Record], bool]) -> Store:
        """Where the user has changed a record too, or forgotten its text, it stays theirs."""
        before, hashes = self._fork_store.records, forgotten(self.root)
        carried = {
            key: record
            for key, record in self._result_store.records.items()
            if is_wanted(record) and store.records.get(key) == before.get(key)
            if hashes.isdisjoint(map(family, texts_in(Change(None, record))))
        }
        entries = Store({**store.records, **carried}).entries
        whole = {
            key: record
            for key, record in carried.items()
            if isinstance(record, SheetNames) or record.id is None or record.id in entries
        }
        return Store({**store.records, **whole})

    @cached_property
    def _result_store(self) -> Store:
        return _store_in(self.result)

    @cached_property
    def _fork_store(self) -> Store:
        return _store_in(self.fork)


def _store_in(folder: Path) -> Store:
    return read_store(folder / STORE).store if (folder / STORE).exists() else Store()


def _origin(record: Record) -> str | None:
    return None if isinstance(record, Synced | SheetNames) else record.origin
