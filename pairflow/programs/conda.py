"""Installs programs from conda-forge, once."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from pipeline.core.errors import UserError
from pipeline.core.progress import say

_CHANNEL = ("--override-channels", "--channel", "conda-forge")


def install_once(prefix: Path, what: str, steps: Callable[[], None]) -> None:
    """Installs a program unless it is there. An interrupted install is begun afresh."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_name(f"{prefix.name}.lock")):
        if not (prefix / "complete").exists():
            say(f"Installing {what} into {prefix}. This happens once.")
            shutil.rmtree(prefix, ignore_errors=True)
            steps()
            (prefix / "complete").touch()


def create(prefix: Path, *packages: str) -> None:
    installer([_program(), "create", "--yes", "--prefix", str(prefix), *_CHANNEL, *packages])


def add_alone(prefix: Path, package: str) -> None:
    """Installs a package whose needs pip has met. Given by address, it is not solved for."""
    search = [_program(), "search", "--json", *_CHANNEL, package]
    listed = re.search(
        r'"url":\s*"([^"]+)"', subprocess.run(search, capture_output=True, text=True).stdout
    )
    if listed is None:
        raise UserError(f"conda-forge does not offer {package}, or cannot be reached.")
    installer([_program(), "install", "--yes", "--prefix", str(prefix), listed[1]])


def _program() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if program := shutil.which(name):
            return program
    raise UserError("This needs micromamba, mamba or conda on the PATH. Install one of them.")


def installer(command: Sequence[str]) -> None:
    """Runs an installer, with its progress on standard error. Every user can read the result."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if subprocess.run(command, stdout=sys.stderr, env=environment, umask=0o022).returncode:
        raise UserError(f"{Path(command[0]).name} failed; its messages are above. Run this again.")
