"""Brings what an earlier release stored up to this one's defaults."""

from collections.abc import Iterator
from pathlib import Path

from lineage.leaks import leaks
from lineage.safekeeping import keep_released
from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.faq import record_entries
from pairflow.datasets.sources import write_whole
from pairflow.datasets.splits import own_ingest, present_ledger
from pairflow.datasets.storage import store
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.readers.table.entries.record import FILE as RECORD
from pipeline.readers.table.folder import read_source
from pipeline.readers.table.ledger import FILE, Ledger


def migrate(root: Path) -> list[Path]:
    """Returns the files that git should hold."""
    keep_released(root)
    for leak in leaks(root):
        if leak.present:
            store(root, root / leak.path, "dvc")
            say(f"{leak.path} is now kept in DVC, as its dataset is. `dvc push` shares it.")
        if leak.commits:
            say(f"warning: {leak.path}: {leak._replace(present=False)}.")
    return [*_record_splits(root), *_record_ids(root)]


def _record_ids(root: Path) -> Iterator[Path]:
    """Gives the entries of each FAQ their ids."""
    params = read_yaml(root / "params.yaml")
    for name in params.get("datasets") or {}:
        ingest = own_ingest(params, name)
        if not (ingest and ingest.table and ingest.table.task == "faq"):
            continue
        if ((folder := root / ingest.path) / RECORD).exists():
            continue
        try:
            require_pulled(root, ingest.path)
            if not folder.resolve().is_relative_to(root.resolve()):
                raise UserError("Its files lie outside the project.")
            record_entries(root, name, ingest)
        except UserError as error:
            say(f"warning: before you change {name}'s rows, run `pairflow append {name}`. {error}")
            continue
        if in_dvc(folder):
            store(root, folder, "dvc")
        yield Path(f"{folder}.dvc") if in_dvc(folder) else folder / RECORD


def _record_splits(root: Path) -> Iterator[Path]:
    """Writes the records of splits that are missing, or of an earlier version."""
    params = read_yaml(root / "params.yaml")
    for name in params.get("datasets") or {}:
        ingest = own_ingest(params, name)
        if not (ingest and ingest.resplit and ingest.table):
            continue
        record = (folder := root / ingest.path) / FILE
        had = Ledger.load(folder, ingest.resplit)
        if record.exists() and (had is None or had.is_current):
            continue
        later = f"warning: before you change {name}'s rows, run `pairflow append {name}`."
        try:
            require_pulled(root, ingest.path)
        except UserError as error:
            say(f"{later} {error}")
            continue
        try:
            corpus = read_source(folder, ingest.table).corpus
        except UserError as error:
            say(f"warning: {name} cannot be read: {error}")
            corpus = None
        ledger = present_ledger(root, name, ingest, corpus)
        inside = folder.is_dir() and folder.resolve().is_relative_to(root.resolve())
        if not (ledger.splits and inside):
            say(later)
            continue
        write_whole(root, record, ledger.write)
        if in_dvc(folder):
            store(root, folder, "dvc")
        yield Path(f"{folder}.dvc") if in_dvc(folder) else record
