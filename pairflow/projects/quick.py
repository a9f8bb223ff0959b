"""`python -m pairflow.projects.quick ARGUMENTS`: `dvc repro`, without the waits between stages.

DVC still decides what runs, and records it. Each of pairflow's stages is forked from a process
that has the common libraries loaded, where `dvc repro` would start Python anew.
"""

import gc
import multiprocessing
import multiprocessing.forkserver
import os
import re
import signal
import sys

from pipeline.core import dvc_adapter
from pipeline.core.errors import reporting_errors

QUICK = (sys.executable, "-m", "pairflow.projects.quick")
_OWN = re.compile(r"python -m pipeline ([\w@-]+)")
_LOADED = ["dvc.parsing", "dvc.utils.serialize", "pipeline.core.job", "pipeline.core.tables"]
_LOADED += ["pandas", "onnxruntime", "sklearn.linear_model", "sklearn.feature_extraction.text"]


def _stage(name: str, environment: dict[str, str]) -> None:
    from pipeline.__main__ import main

    os.environ.update(environment)
    gc.freeze()
    gc.set_threshold(200_000)
    with reporting_errors():
        main([name])


def _run(command: str, environment: dict[str, str]) -> int | None:
    if not (own := _OWN.fullmatch(command)):
        return None
    child = multiprocessing.Process(target=_stage, args=(own[1], environment))
    child.start()
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the stage gets it too, and tidies up
    child.join()
    signal.signal(signal.SIGINT, before)
    return child.exitcode


if __name__ == "__main__":
    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload(_LOADED)
    multiprocessing.forkserver.ensure_running()  # it loads while DVC does
    gc.set_threshold(200_000)
    status = dvc_adapter.repro(sys.argv[1:], _run)
    gc.freeze()
    sys.exit(status)
