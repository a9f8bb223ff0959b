"""Says what a cut gives, and keeps it where the run has a place for one."""

from typing import Any

from lineage.kinds.find import runs_of
from lineage.kinds.run import Run
from pairflow.projects.repro import refresh_report, repro
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing
from pipeline.core.progress import say


def at_cut(run: Run, cut: float) -> dict[str, Any]:
    return (
        {"threshold": cut}
        | {s: run.graded(s).at(cut) for s in ("dev", "test")}
        | {"basis": run.basis()}
    )


def score_again(run: Run) -> None:
    repro(root := run.recorded.root, "--single-item", run.scoring)
    if all(other.is_scored for other in runs_of(run.recorded)):
        refresh_report(root)


def keep_cut(run: Run, key: str, value: float) -> None:
    """Writes a `precision` or a `threshold` into params.yaml, and scores the run again."""
    assert run.KEPT_CUT
    with editing(root := run.recorded.root):
        entry = (draft := Draft(root)).params[run.SECTION][run.name][section := run.KEPT_CUT]
        entry.pop("threshold" if key == "precision" else "precision", None)
        entry[key] = value
        draft.fix(models=False)
    score_again(run)
    say(f"It now uses this threshold, by {run.SECTION}.{run.name}.{section}.{key} in params.yaml.")
