"""The list of the texts that a project has forgotten, by their hashes."""

from collections.abc import Iterator
from pathlib import Path

from lineage.checks.finding import Finding
from lineage.snapshot import Snapshot
from pipeline.readers.store.groups import family

FORGOTTEN = "sources/forgotten.txt"


def forgotten(root: Path) -> set[str]:
    """Reads the `family` of each forgotten text."""
    path = root / FORGOTTEN
    return {*path.read_text(encoding="utf-8-sig").split()} if path.exists() else set()


def returned(snapshot: Snapshot) -> Iterator[Finding]:
    """Finds a forgotten text that has come back, as by an edit in sources/ or a `git restore`."""
    import pyarrow.parquet as pq

    if not (hashes := forgotten(snapshot.root)):
        return
    ingested = (name for name in snapshot.records if name.startswith("ingest@"))
    for path in (path for name in ingested for path in snapshot.records[name].products):
        if file := snapshot.version(path, snapshot.hash_of(path)):
            table = pq.read_table(file)
            columns = (table[name] for name in {"left", "right", "text"} & {*table.column_names})
            if any(family(t) in hashes for column in columns for t in column.unique().to_pylist()):
                cause = "a forgotten text is back in it; run `pairflow forget` on that text again"
                yield Finding("forgotten", path, cause)
