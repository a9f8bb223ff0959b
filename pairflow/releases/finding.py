"""What a command's MODEL stands for. It loads no torch, which a FAQ does not need."""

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
