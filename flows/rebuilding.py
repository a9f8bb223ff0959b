"""Rebuilds a dataset from its sources, past every cache, with or without Prefect."""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from flows import ROOT
from flows.dispatch import Tasks, ThisMachine, carry_out
from lineage.changes import Change, row_changes, summarise, summary_lines
from lineage.kinds.find import runs_of
from lineage.reasons import Version
from lineage.recorded import Recorded
from lineage.snapshot import Snapshot
from lineage.status import Plan, with_ancestors
from lineage.tools import dvc
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.hashing import file_digest


def maker_of(snapshot: Snapshot, dataset: str) -> str:
    if dataset not in (makers := snapshot.datasets):
        raise UserError(f"There is no dataset '{dataset}'. Choose from {', '.join(makers)}.")
    return makers[dataset]


def rebuild_dataset(machine: ThisMachine, dataset: str, tasks: Tasks) -> str:
    """Says which rows changed, and which runs are now stale."""
    before = Recorded(folder := machine.root)
    stage, old = maker_of(before.snapshot, dataset), keep_version(before.snapshot, dataset)
    plan = Plan(folder, [stage], before.snapshot.graph)
    summary = carry_out(plan, machine, tasks)
    if summary.failed and old:  # DVC removes a stage's outputs before it runs
        dvc(folder, "checkout", "--allow-missing", "--force", *summary.failed)
    summary.require_success()

    lines = {run.name: with_ancestors([run.training], plan.followed) for run in runs_of(before)}
    stale = machine.stale_among({name for line in lines.values() for name in line} - {*plan.order})
    runs = ", ".join(sorted(run for run, line in lines.items() if stale.intersection(line)))
    changes = changes_since(old, before.snapshot, dataset)
    said = [f"Rebuilt {dataset}.", *summary_lines(summarise(changes))]
    if old and file_digest(old.path) != file_digest(_path(folder, dataset)):
        said.append(f"The old version is {shlex.quote(str(old.path.relative_to(ROOT)))}.")
    said.append(f"Runs that are now stale: {runs}." if runs else "No run is stale.")
    return "\n".join(said)


def keep_version(snapshot: Snapshot, dataset: str) -> Version | None:
    """Copies the dataset aside. DVC's cache holds it too, but only until the next `dvc gc`."""
    stage = maker_of(snapshot, dataset)
    if not (path := _path(snapshot.root, dataset)).exists():
        return None
    md5 = file_digest(path)
    kept = ROOT / ".pairflow" / "previous" / f"{dataset}-{md5[:8]}.parquet"
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, kept)
    return Version(kept, _params_behind(snapshot, stage, md5))


def _params_behind(snapshot: Snapshot, stage: str, md5: str) -> dict[str, Any]:
    """Asks the receipt that wrote this file, which is far quicker to read than dvc.lock."""
    with suppress(UserError, KeyError):
        receipt = read_json(snapshot.root / snapshot.graph[stage].receipt)
        if md5 in receipt["outputs"].values():
            return dict(receipt["params"])
    return record.params if (record := snapshot.records.get(stage)) else {}


def changes_since(old: Version | None, snapshot: Snapshot, dataset: str) -> list[Change]:
    """Compares with the dataset that has just been built."""
    params = snapshot.graph[maker_of(snapshot, dataset)].params
    return row_changes(dataset, old, Version(_path(snapshot.root, dataset), params))


def _path(folder: Path, dataset: str) -> Path:
    return folder / "data" / "pairs" / f"{dataset}.parquet"
