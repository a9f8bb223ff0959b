"""The `rebuild` flow: a dataset from its sources, past every cache."""

import shlex
import shutil
from pathlib import Path

from prefect import flow

from flows import ROOT
from flows.abandoned import watched
from flows.dispatch import bring_up_to_date
from flows.notify import on_failure
from flows.outcomes import as_state
from flows.reproduce import MARGIN, executor, task_runner, workplace
from lineage.changes import Change, row_changes, summarise, summary_lines
from lineage.kinds.find import runs_of
from lineage.reasons import Version
from lineage.recorded import Recorded
from lineage.snapshot import Snapshot
from lineage.status import Status, dvc_repo
from lineage.tools import dvc
from pipeline.core.errors import UserError
from pipeline.core.hashing import file_digest


def maker_of(root: Path, dataset: str) -> str:
    if dataset not in (makers := Snapshot(root).datasets):
        raise UserError(f"There is no dataset '{dataset}'. Choose from {', '.join(makers)}.")
    return makers[dataset]


@flow(
    name="rebuild",
    task_runner=task_runner(),
    persist_result=False,
    on_failure=[on_failure],
    on_crashed=[on_failure],
)
@as_state
@watched()
def rebuild(
    dataset: str,
    unattended: bool = False,
    push: bool = False,
    notify: list[str] | None = None,
    branch: str | None = None,
    git_remote: str | None = None,
) -> str:
    """Rebuilds a dataset, and says which rows changed and which runs are now stale."""
    with workplace(unattended, branch, push, git_remote) as night:
        folder = night.checkout.folder if night else ROOT
        stage, path = maker_of(folder, dataset), folder / "data" / "pairs" / f"{dataset}.parquet"
        old = keep_version(folder, dataset)
        summary = bring_up_to_date(folder, [stage], executor(folder, None, False), force=True)
        if summary.failed and old:  # DVC removes a stage's outputs before it runs
            dvc(folder, "checkout", "--allow-missing", "--force", *summary.failed)
        summary.require_success()
        with dvc_repo(folder) as repo:
            stale = Status(repo).to_run()
        runs = ", ".join(sorted(r.name for r in runs_of(Recorded(folder)) if r.training in stale))
        changes = changes_since(old, folder, dataset)
        lines = [f"Rebuilt {dataset}.", *summary_lines(summarise(changes))]
        if old and file_digest(old.path) != file_digest(path):
            lines.append(f"The old version is {shlex.quote(str(old.path.relative_to(ROOT)))}.")
        lines.append(f"Runs that are now stale: {runs}." if runs else "No run is stale.")
        if night:
            lines.append(night.conclude(MARGIN))
        return "\n".join(lines)


def keep_version(folder: Path, dataset: str) -> Version | None:
    """Copies the dataset aside. DVC's cache holds it too, but only until the next `dvc gc`."""
    if not (present := _present_version(folder, dataset)).path.exists():
        return None
    kept = ROOT / ".pairflow" / "previous" / f"{dataset}-{file_digest(present.path)[:8]}.parquet"
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(present.path, kept)
    return Version(kept, present.params)


def changes_since(old: Version | None, folder: Path, dataset: str) -> list[Change]:
    return row_changes(dataset, old, _present_version(folder, dataset))


def _present_version(folder: Path, dataset: str) -> Version:
    record = Snapshot(folder).records.get(maker_of(folder, dataset))
    return Version(folder / f"data/pairs/{dataset}.parquet", record.params if record else {})
