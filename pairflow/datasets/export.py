"""Takes a dataset, or its changed rows, out of the project."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from lineage.changes import Change
from lineage.checks.result import check_stages, refuse, with_receipts
from lineage.recorded import Recorded
from lineage.sources import is_private, keep_out_of_git, sources_of
from pairflow.datasets.publishing.edition import source_terms
from pairflow.datasets.publishing.folder import write_folder
from pairflow.datasets.spreadsheet import write_rows
from pairflow.projects.folders import drafted, require_empty
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.core.tables import read_table

TABLE_SUFFIXES = (".parquet", ".jsonl", ".csv")
_NOTED = ".pairflow/exports"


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


def note_export(root: Path, target: Path) -> None:
    """Remembers where an export went, so that `uses` and `forget` can name it."""
    (root / _NOTED).parent.mkdir(exist_ok=True)
    with (root / _NOTED).open("ab") as notes:
        notes.write(bytes(target.resolve()) + b"\0")


def noted_exports(root: Path) -> set[Path]:
    notes = (root / _NOTED).read_bytes() if (root / _NOTED).exists() else b""
    return {*filter(Path.exists, (Path(os.fsdecode(note)) for note in notes.split(b"\0")[:-1]))}


def require_new(target: Path) -> Path:
    if target.exists():
        raise UserError(f"{target} exists already. Delete it, or name another file.")
    return target


def export_changes(
    recorded: Recorded, changes: Mapping[str, list[Change] | None], target: Path
) -> None:
    """Writes each dataset's changed rows as one CSV file. None stands for rows not pulled."""
    if absent := ", ".join(name for name, rows in changes.items() if rows is None):
        raise UserError(f"A version of {absent} is not pulled. Run `dvc fetch --all-commits`.")
    for name in changes:
        keep_private(recorded, recorded.snapshot.datasets[name], target)
    note_export(recorded.root, target)
    parts = [[*map(vars, rows or ())] for rows in changes.values()]
    with drafted(target) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        write_rows(parts, file, "csv", [field.name for field in fields(Change)])
    say(f"Wrote {sum(map(len, parts)):,} changed rows to {target}.")


def export_dataset(recorded: Recorded, name: str, target: Path) -> None:
    """Writes one file if the target's name says so, and else a folder."""
    source, stage = dataset_file(recorded, name), recorded.snapshot.datasets[name]
    is_file = target.suffix.lower() in TABLE_SUFFIXES
    require_new(target) if is_file else require_empty(target)
    if stage in recorded.snapshot.records:
        path = f"data/pairs/{name}.parquet"
        refuse(name, check_stages(recorded, with_receipts(recorded, stage), {path}))
    elif not is_file:
        raise UserError(f"dvc.lock has no record of {name}. Run `dvc repro {stage}`.")
    keep_private(recorded, stage, target)
    note_export(recorded.root, target)
    if is_file:
        _write_file(source, target)
    else:
        with drafted(target) as draft:
            write_folder(recorded, name, source, draft)
    if (terms := source_terms(recorded, name)).warning:
        say(f"warning: {terms.warning} {terms.text}")


def _write_file(source: Path, target: Path) -> None:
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
