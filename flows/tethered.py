"""`python -m flows.tethered MODULE ARGUMENT…` runs a module for as long as its input stays open.

The parent holds the other end, so its work ends even when the parent is killed outright.
"""

import os
import runpy
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

_INTERRUPT_S = 3
_GRACE_S = 25


def wind_up(children_only: bool) -> None:
    """Asks this process, or else its children, to end. After a while it kills the whole group."""
    # Nobody may be reading any more, and a broken pipe would cut the clean-up short.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    started, told = time.monotonic(), set()
    if not children_only:
        os.kill(os.getpid(), signal.SIGTERM)
    while (waited := time.monotonic() - started) < _GRACE_S:
        # DVC itself is left to see its command fail, so that it frees its locks and never dies
        # halfway through writing dvc.lock.
        for child in psutil.Process().children(recursive=True) if children_only else ():
            with suppress(psutil.NoSuchProcess):
                if waited > _INTERRUPT_S:
                    child.kill()
                elif child.pid not in told:
                    told.add(child.pid)
                    child.send_signal(signal.SIGINT)
        time.sleep(0.05)
    os.killpg(0, signal.SIGKILL)


def _watch() -> None:
    os.read(0, 1)
    wind_up(children_only=False)


if __name__ == "__main__":
    sys.argv.pop(0)
    threading.Thread(target=_watch, daemon=True).start()
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
