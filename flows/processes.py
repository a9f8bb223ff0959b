"""Child processes that never outlive their flow."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from filelock import FileLock, Timeout

from flows import ROOT
from flows.dvc_process import REPLY
from lineage.tools import stages_path
from pipeline.core.errors import PassingError, UserError
from pipeline.core.events import EVENTS, last_event
from pipeline.core.progress import say


class Children:
    """Each child leads a process group of its own; see tethered.py."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._guard = threading.Lock()
        self.stopping = threading.Event()

    def start(
        self,
        folder: Path,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        output: int | IO[bytes] = subprocess.PIPE,
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        """`arguments` begin with a module's name."""
        return self.start_tethered(folder, ["flows.tethered", *arguments], environment, output)

    @contextmanager
    def start_tethered(
        self,
        folder: Path,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        output: int | IO[bytes] = subprocess.PIPE,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Starts a module that ends by itself when its input is closed."""
        quiet = {"PATH": stages_path(), "DVC_NO_ANALYTICS": "1", "PYTHONUNBUFFERED": "1"}
        with self._guard:
            if self.stopping.is_set():
                raise UserError("The run was stopped.")
            child = subprocess.Popen(
                [sys.executable, "-m", *arguments],
                cwd=folder,
                env={**os.environ, **quiet, **environment},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            self._running.add(child)
        try:
            yield child
        finally:
            _end([child])
            with self._guard:
                self._running.discard(child)
            if child.stdout:
                child.stdout.close()

    def stop(self) -> None:
        with self._guard:
            self.stopping.set()
            running = list(self._running)
        _end(running)

    def repro(
        self,
        root: Path,
        stage: str,
        environment: Mapping[str, str],
        log: Callable[[str], None],
        force: bool = False,
    ) -> bool:
        """Has DVC bring one stage up to date. Returns whether its command had to run."""
        with closing(Dvc(self, root)) as dvc:
            ran = dvc.repro(stage, environment, log, force)
            dvc.record()
        return ran


class Dvc:
    """A DVC process, for one stage after another until one fails; see dvc_process.py."""

    def __init__(self, children: Children, root: Path) -> None:
        self._root, self._stopping, self._exit = root, children.stopping, ExitStack()
        arguments = ["flows.dvc_process", str(root.resolve())]
        self._process = self._exit.enter_context(children.start_tethered(ROOT, arguments, {}))

    def repro(
        self, stage: str, environment: Mapping[str, str], log: Callable[[str], None], force: bool
    ) -> bool:
        """Brings one stage up to date. Returns whether its command had to run."""
        with NamedTemporaryFile() as events:
            request = ["reproduce", stage, force, {**environment, EVENTS: events.name}]
            return bool(self._call(request, stage, log, Path(events.name)))

    def record(self) -> None:
        """Waits until dvc.lock has each stage that ran."""
        self._call(["record"])

    def stale_among(self, stages: Iterable[str]) -> set[str]:
        return set(self._call(["stale_among", sorted(stages)]))

    def close(self) -> None:
        self._exit.close()

    def _call(
        self,
        request: list[Any],
        name: str = "dvc",
        log: Callable[[str], None] = say,
        events: Path | None = None,
    ) -> Any:
        dvc, said = self._process, []
        assert dvc.stdin and dvc.stdout
        with suppress(BrokenPipeError, ValueError):  # it has failed or was stopped, as read below
            dvc.stdin.write(f"{json.dumps(request)}\n".encode())
            dvc.stdin.flush()
        frames = self._root / ".pairflow" / "tracebacks" / name
        for line in filter(None, _without_frames(dvc.stdout, frames)):
            if line.startswith(REPLY):
                return json.loads(line.removeprefix(REPLY))
            said.append(line)
            log(line)
        dvc.wait()
        state = (event := events and last_event(events)) and event.state
        if self._stopping.is_set():
            raise UserError("The run was stopped.")
        if state == "started":
            raise UserError(
                "It was killed or crashed, perhaps for want of memory. Try fewer --jobs."
            )
        errors = [line.removeprefix("error: ") for line in said if line.startswith("error: ")]
        cause = "; ".join(errors[-1:] or said[-2:]) or f"DVC exited with {dvc.returncode}."
        raise (PassingError if state == "failed for now" else UserError)(cause)


def _without_frames(output: IO[bytes], keep: Path) -> Iterator[str]:
    """Cuts each traceback down to its cause, and names the file that has all of it."""
    held: list[str] = []
    inside = False
    for data in output:
        line = data.decode(errors="replace").rstrip()
        if line.startswith("Traceback (most recent") or (inside and line[:1] in ("", " ")):
            inside = True
            held.append(line)
        elif inside and not line.startswith(REPLY):
            inside = False
            keep.parent.mkdir(parents=True, exist_ok=True)
            held.append(line)
            keep.write_text("\n".join([*held, ""]), encoding="utf-8")
            yield f"error: {line} (its traceback is in {keep})"
        elif not line.startswith(("During handling of the above", "The above exception was")):
            yield line.strip()


def _end(children: Sequence[subprocess.Popen[bytes]]) -> None:
    for child in children:
        assert child.stdin
        with suppress(BrokenPipeError):  # it died before it read its last request
            child.stdin.close()
    for child in children:
        child.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def alone(root: Path) -> Iterator[None]:
    """One run of a project at a time. The system frees this lock when its holder dies."""
    (root / ".pairflow").mkdir(exist_ok=True)
    lock = FileLock(root / ".pairflow" / "run.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Another run of this project is under way. Waiting for it to end…")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
