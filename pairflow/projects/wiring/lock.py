"""One edit of a project at a time, and none during a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from lineage.journal import journaling
from pairflow.launcher import find_project
from pipeline.core.errors import UserError
from pipeline.core.progress import say

_LENT = "PAIRFLOW_EDITING"


@contextmanager
def editing(root: Path) -> Iterator[None]:
    """Waits for other edits. It is re-entrant, and the system frees it when its holder dies."""
    if os.environ.get(_LENT) == str(root.resolve()):
        yield
        return
    (root / ".pairflow").mkdir(exist_ok=True)
    lock = FileLock(root.resolve() / ".pairflow" / "edit.lock", is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Another command is changing this project. Waiting for it to end…")
        lock.acquire()
    try:
        require_no_run(root)
        with journaling(root) if lock.lock_counter == 1 else nullcontext():
            yield
    finally:
        lock.release()


def lent(root: Path) -> dict[str, str]:
    """The environment for a command that the lock's holder starts, which would wait for it."""
    return os.environ | {_LENT: str(root.resolve())}


def require_no_run(root: Path) -> None:
    """A stage fails if its inputs change under it. A run that works in a copy does not mind."""
    in_place = _is_held(root, "run.lock") and not _is_held(root, "copied.lock")
    if run := "`pairflow run`" if in_place else _dvc_run(root.resolve()):
        raise UserError(
            f"{run} is running in this project, and a change would disturb it. Nothing was "
            "changed. Run this again once it has ended."
        )


def _is_held(root: Path, name: str) -> bool:
    try:
        with FileLock(root / ".pairflow" / name, timeout=0):
            return False
    except Timeout:
        return True


def _dvc_run(root: Path) -> str | None:
    """Finds a DVC run by its process, since DVC lets go of its lock while a stage runs."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        words, folder = process.info["cmdline"] or [], process.info["cwd"]
        is_dvc = any(Path(word).stem == "dvc" for word in words[:3])
        runs = "repro" in words or ("run" in words and {"exp", "experiments"} & {*words})
        if is_dvc and runs and folder and find_project(Path(folder)) == root:
            return f"DVC (process {process.pid})"
    return None
