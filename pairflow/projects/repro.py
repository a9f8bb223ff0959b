"""Runs some stages on behalf of a command."""

import os
import subprocess
import sys
from pathlib import Path

from lineage.sources import require_all_pulled
from lineage.tools import stages_path
from pairflow.projects.quick import QUICK
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.hashing import Hasher


def repro(root: Path, *arguments: str) -> None:
    """Calls `dvc repro`, whose own words must not come between the command's on standard output."""
    if "--single-item" not in arguments:
        require_all_pulled(root)
    command, environment = [*QUICK, *arguments], os.environ | {"PATH": stages_path()}
    if subprocess.run(command, cwd=root, env=environment, stdout=sys.__stderr__).returncode:
        raise UserError(f"{arguments[-1]} did not finish. Mend the cause above; run `dvc repro`.")


def refresh_report(root: Path) -> None:
    """Writes the report again if there is one, and the runs have changed since."""
    if (receipt := root / "reports" / "receipt.json").exists():
        shown, hash_of = read_json(receipt)["inputs"], Hasher(root)
        if any(hash_of(path) != md5 for path, md5 in shown.items() if path in ("runs", "receipts")):
            repro(root, "--single-item", "report")
