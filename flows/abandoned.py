"""Ends, in Prefect, the flow runs and task runs whose process was killed.

A running flow holds the lock of a file that is named after its run. A file whose lock is free
stands for a dead flow. `python -m flows.abandoned FILE` waits beside the flow, to report it
within seconds. It should stay small, so Prefect is imported only when it is needed.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

import psutil
from filelock import FileLock, Timeout

from flows import ROOT

SERVED_BY = "PAIRFLOW_SERVED_BY"
"""The variable in which `pairflow serve` gives its flows its process id."""
UNDER_WAY = ROOT / ".pairflow" / "under-way"
_WHY = "The run was cut short: its process, or `pairflow serve`, stopped."
_TASKS_ARRIVE_S = 7  # the server records task states in batches, five seconds apart


@contextmanager
def watched() -> Iterator[None]:
    """Goes around a flow's work. The flow dies with `pairflow serve`, and is reported if killed."""
    from prefect import runtime

    end_killed_runs()
    UNDER_WAY.mkdir(parents=True, exist_ok=True)
    marker = _marker(runtime.flow_run.id)
    with _lock(marker):
        marker.touch()
        witness = subprocess.Popen(
            [sys.executable, "-m", "flows.abandoned", marker],
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            if server := os.environ.pop(SERVED_BY, None):
                threading.Thread(target=_die_with, args=[int(server)], daemon=True).start()
            yield
        finally:
            _forget(marker)
            witness.kill()
            witness.communicate()


def end_killed_runs() -> None:
    """Ends every run whose lock is free. If the server is down, a later call does."""
    for marker in UNDER_WAY.glob("*.run"):
        with suppress(Timeout):
            _end_marked(marker, wait_s=0)


def is_watched(run_id: UUID) -> bool:
    """Says whether a run has a marker, so that only the holder of its lock may end it."""
    return _marker(run_id).exists()


def _end_marked(marker: Path, wait_s: float) -> None:
    with _lock(marker).acquire(timeout=wait_s):
        if marker.exists():
            end_run(UUID(marker.stem))
        _forget(marker)


def end_run(run_id: UUID) -> None:
    """Marks as crashed whatever of this run has not ended, and tells whom the run would have."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
    from prefect.exceptions import ObjectNotFound
    from prefect.logging import get_logger
    from prefect.states import Crashed

    from flows.notify import send

    unfinished = {"state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}}}
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):  # another server's
        run = client.read_flow_run(run_id)
        for task in client.read_task_runs(
            flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run_id]}}),
            task_run_filter=TaskRunFilter.model_validate(unfinished),
        ):
            client.set_task_run_state(task.id, Crashed(message=_WHY), force=True)
        if run.state and not run.state.is_final():
            client.set_flow_run_state(run_id, Crashed(message=_WHY), force=True)
            subject = f"{client.read_flow(run.flow_id).name} failed"
            send(run.parameters.get("notify") or [], subject, _WHY, get_logger("pairflow"))


def _die_with(pid: int) -> None:
    """Dies outright, so that no later step of the flow can commit, promote or set a state."""
    with suppress(psutil.NoSuchProcess):
        server = psutil.Process(pid)
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGKILL)


def _marker(run_id: UUID | str) -> Path:
    return UNDER_WAY / f"{run_id}.run"


def _lock(marker: Path) -> FileLock:
    return FileLock(marker.with_suffix(".lock"))


def _forget(marker: Path) -> None:
    marker.unlink(missing_ok=True)
    marker.with_suffix(".lock").unlink(missing_ok=True)


if __name__ == "__main__":
    sys.stdin.read()
    time.sleep(_TASKS_ARRIVE_S)
    _end_marked(Path(sys.argv[1]), wait_s=-1)
