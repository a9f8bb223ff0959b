"""What a command's MODEL and cut stand for. It loads only what every export's install has."""

from pathlib import Path

from lineage.kinds.find import find_run
from lineage.kinds.run import Run
from lineage.releases import recorded_at
from pairflow.launcher import find_project
from pipeline.core.errors import UserError
from pipeline.serving.manifest import MANIFEST


def find_model(name: str, revision: str | None = None) -> Run:
    """Finds an exported folder, or else a run of the project around here."""
    root = find_project()
    if Path(name, MANIFEST).exists() or (root is None and Path(name).is_dir()):
        if revision:
            raise UserError(f"{name} is an exported folder, which has no revisions. Omit --rev.")
        return find_run(name, None)
    if root is None:
        raise UserError(
            f"There is no folder {name}, and no pairflow project here to have that run."
        )
    return find_run(name, recorded_at(root, name, revision))


def chosen_cut(
    run: Run, threshold: float | None, precision: float | None, seed: int | None = None
) -> float | None:
    """Gives the cut that the flags ask for, or else the model's own. Only dev rows choose it."""
    if precision is None:
        return run.threshold if threshold is None else threshold
    if threshold is not None or run.exported:
        raise UserError("--precision goes with a run of a project, and without --threshold.")
    run.recorded.scoring_stage(run.name)
    return run.graded("dev", seed).cut_for(precision, run.LOWEST_CUT)
