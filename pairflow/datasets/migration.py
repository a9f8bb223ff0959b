"""Records the splits of the datasets that an earlier release cut anew on every run."""

from pathlib import Path

from pairflow.datasets.splits import own_ingest, present_ledger
from pairflow.datasets.storage import in_dvc, store
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.readers.table.folder import read_source
from pipeline.readers.table.ledger import FILE


def migrate(root: Path) -> list[Path]:
    """Returns the files that git should hold."""
    params, written = read_yaml(root / "params.yaml"), []
    for name in params.get("datasets") or {}:
        ingest = own_ingest(params, name)
        if not (ingest and ingest.resplit and ingest.table):
            continue
        if (record := (folder := root / ingest.path) / FILE).exists():
            continue
        try:
            corpus = read_source(folder, ingest.table).corpus
        except UserError as error:
            say(f"warning: {name} cannot be read: {error}")
            corpus = None
        ledger = present_ledger(root, name, ingest, corpus)
        if not (
            ledger.splits and folder.is_dir() and folder.resolve().is_relative_to(root.resolve())
        ):
            say(f"warning: before you change {name}'s rows, run `pairflow append {name}`.")
            continue
        ledger.write(record)
        if in_dvc(folder):
            store(root, folder, "dvc")
        written.append(Path(f"{folder}.dvc") if in_dvc(folder) else record)
    return written
