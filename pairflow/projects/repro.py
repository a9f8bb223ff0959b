"""Runs some stages on behalf of a command."""

import fcntl
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from lineage.sources import require_all_pulled
from lineage.tools import DVC, stages_path
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.core.events import EVENTS
from pipeline.core.formats import read_json
from pipeline.core.hashing import Hasher


def repro(
    root: Path, *arguments: str, events: Path | None = None, stop: threading.Event | None = None
) -> None:
    """Calls `dvc repro`, unless another run is under way. Stages report to the file `events`.

    With `stop`, Ctrl+C does not reach DVC, which rewrites dvc.lock and its own locks in place.
    Setting `stop` ends the running stage instead, and DVC then winds up as after any failure.
    """
    if "--single-item" not in arguments:
        require_all_pulled(root)
    command, environment = [*DVC, "repro", *arguments], os.environ | {"PATH": stages_path()}
    environment |= {EVENTS: str(events)} if events else {}
    with editing(root):  # from then on, other commands see DVC's process
        repair_rwlock(root)
        dvc = subprocess.Popen(
            command, cwd=root, env=environment, stdout=sys.__stderr__, start_new_session=bool(stop)
        )
    with dvc:
        while stop and dvc.poll() is None:
            if stop.is_set():
                _end_stage(dvc.pid)
            with suppress(subprocess.TimeoutExpired):
                dvc.wait(0.1)
        if dvc.wait():
            raise UserError(
                f"{arguments[-1]} did not finish. Fix the cause above; run `dvc repro`."
            )


def _end_stage(dvc: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(dvc).children(recursive=True):
            if "DVC_STAGE" in process.environ():
                process.terminate()


def repair_rwlock(root: Path) -> None:
    """Deletes DVC's list of locked paths if a kill has cut it short. DVC would refuse to run."""
    if not (rwlock := root / ".dvc/tmp/rwlock").exists():
        return
    with rwlock.with_suffix(".lock").open("a") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)  # DVC holds this while it writes the list
        try:
            json.loads(rwlock.read_bytes())
        except (FileNotFoundError, ValueError):
            rwlock.unlink(missing_ok=True)


def refresh_report(root: Path) -> None:
    """Writes the report again if there is one, and the runs have changed since."""
    if (receipt := root / "reports" / "receipt.json").exists():
        shown, hash_of = read_json(receipt)["inputs"], Hasher(root)
        if any(hash_of(path) != md5 for path, md5 in shown.items() if path in ("runs", "receipts")):
            repro(root, "--single-item", "report")
