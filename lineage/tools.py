"""Calls git and DVC."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from pipeline.core.errors import UserError

DVC = (sys.executable, "-m", "dvc")


def stages_path() -> str:
    """PATH for a stage. Its command says `python`, which must be this one."""
    return os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


def call(
    root: Path, *command: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """The command's output. Its failure is an error that quotes it."""
    try:
        done = subprocess.run(command, cwd=root, input=stdin, env=env, capture_output=True)
    except FileNotFoundError:
        raise UserError(f"{command[0]} is not installed, and pairflow needs it.") from None
    if done.returncode:
        shown = ("dvc", *command[len(DVC) :]) if command[: len(DVC)] == DVC else command
        said = (done.stderr or done.stdout).decode(errors="replace")
        if done.returncode < 0:
            said += signal.strsignal(-done.returncode) or ""
        raise UserError(f"`{' '.join(shown[:3])}` failed: {' '.join(said.split())}")
    return done.stdout


def git(root: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    return call(root, "git", *arguments, env=env).decode().strip()


def dvc(root: Path, *arguments: str) -> str:
    return call(root, *DVC, *arguments).decode().strip()


def signs(root: Path, *settings: str) -> bool:
    """Says whether git is set up to sign. The first of the settings that has a value decides."""
    answer = "false"
    for setting in reversed(settings):
        answer = git(root, "config", "--type=bool", f"--default={answer}", "--get", setting)
    return answer == "true"


def identity(root: Path) -> list[str]:
    """git's options for a commit. Where the user has set no name, it is made as pairflow."""
    try:
        git(root, "var", "GIT_COMMITTER_IDENT")
    except UserError:
        return ["-c", "user.name=pairflow", "-c", "user.email=pairflow@localhost"]
    return []
