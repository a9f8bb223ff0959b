"""Runs some of a FAQ's stages on behalf of a command."""

import os
import subprocess
import sys
from pathlib import Path

from lineage.tools import DVC, stages_path
from pipeline.core.errors import UserError


def repro(root: Path, *arguments: str) -> None:
    """DVC's own words must not come between the command's on standard output."""
    command, environment = [*DVC, "repro", *arguments], os.environ | {"PATH": stages_path()}
    if subprocess.run(command, cwd=root, env=environment, stdout=sys.__stderr__).returncode:
        raise UserError(f"{arguments[-1]} did not finish. Mend the cause above; run `dvc repro`.")
