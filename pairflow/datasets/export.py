"""Takes a dataset out of its project, as one file."""

from pathlib import Path

from lineage.recorded import Recorded
from lineage.sources import is_private, keep_out_of_git, sources_of
from pairflow.datasets.spreadsheet import write_rows
from pairflow.projects.folders import drafted
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.core.tables import read_table

TABLE_SUFFIXES = (".parquet", ".jsonl", ".csv")


def dataset_file(recorded: Recorded, name: str) -> Path:
    if name not in (known := recorded.snapshot.datasets):
        raise UserError(
            f"'{name}' is no dataset; those are {', '.join(known)}. A run exports to a folder."
        )
    return recorded.path(f"data/pairs/{name}.parquet")


def keep_private(recorded: Recorded, stage: str, target: Path) -> None:
    """Keeps an export out of git, if a source behind the stage that made it is kept out."""
    root, sources = recorded.root, sources_of(recorded.snapshot, [stage])
    if any(is_private(root, root / path) for path in sources) and keep_out_of_git(root, target):
        say(f"{target} holds private texts, so git ignores it here, by .git/info/exclude.")


def export_dataset(recorded: Recorded, name: str, target: Path) -> None:
    source = dataset_file(recorded, name)
    if target.exists():
        raise UserError(f"{target} exists already. Delete it, or name another file.")
    keep_private(recorded, recorded.snapshot.datasets[name], target)
    table, form = read_table(source, "pairs"), target.suffix.lower()[1:]
    with drafted(target) as draft:
        if form == "parquet":
            draft.write_bytes(source.read_bytes())
            return
        # Excel takes a CSV file for UTF-8 only if it has a byte order mark.
        with draft.open(
            "w", encoding="utf-8-sig" if form == "csv" else "utf-8", newline=""
        ) as file:
            write_rows((batch.to_pylist() for batch in table.to_batches(10_000)), file, form)
