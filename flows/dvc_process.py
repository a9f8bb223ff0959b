"""`python -m flows.dvc_process FOLDER` does `dvc repro --single-item` for one stage after another.

It loads DVC and reads dvc.lock once. Each line of its input is a call of a method of `Reproducer`,
in JSON. It answers after the command's own output, in a line that begins with `REPLY`. It ends at
the first failure, or when its input is closed.
"""

import atexit
import gc
import json
import os
import queue
import sys
import threading
from pathlib import Path

from flows.tethered import wind_up
from pipeline.core.dvc_adapter import reproducer
from pipeline.core.errors import reporting_errors

REPLY = "\0pairflow:"


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    with open(0, "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            requests.put(line)
    requests.put(b"")
    wind_up(children_only=True)


def _serve(folder: Path) -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    with reproducer(folder) as dvc:
        while request := requests.get():
            method, *arguments = json.loads(request)
            reply = f"\n{REPLY}{json.dumps(getattr(dvc, method)(*arguments))}\n"
            try:
                os.write(1, reply.encode())
            except BrokenPipeError:  # the flow was killed
                return


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # looking for cycles, above all at exit, is half of DVC's start-up
    atexit.register(gc.freeze)
    with reporting_errors():
        _serve(Path(sys.argv[1]))
