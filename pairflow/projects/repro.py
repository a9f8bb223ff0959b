"""Runs some stages on behalf of a command."""

import os
import subprocess
import sys
from pathlib import Path

from lineage.sources import require_all_pulled
from lineage.tools import DVC, stages_path
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.core.events import EVENTS
from pipeline.core.formats import read_json
from pipeline.core.hashing import Hasher


def repro(root: Path, *arguments: str, events: Path | None = None) -> None:
    """Calls `dvc repro`, unless another run is under way. Stages report to the file `events`."""
    if "--single-item" not in arguments:
        require_all_pulled(root)
    command, environment = [*DVC, "repro", *arguments], os.environ | {"PATH": stages_path()}
    environment |= {EVENTS: str(events)} if events else {}
    with editing(root):  # from then on, other commands see DVC's process
        dvc = subprocess.Popen(command, cwd=root, env=environment, stdout=sys.__stderr__)
    with dvc:
        if dvc.wait():
            raise UserError(
                f"{arguments[-1]} did not finish. Fix the cause above; run `dvc repro`."
            )


def refresh_report(root: Path) -> None:
    """Writes the report again if there is one, and the runs have changed since."""
    if (receipt := root / "reports" / "receipt.json").exists():
        shown, hash_of = read_json(receipt)["inputs"], Hasher(root)
        if any(hash_of(path) != md5 for path, md5 in shown.items() if path in ("runs", "receipts")):
            repro(root, "--single-item", "report")
