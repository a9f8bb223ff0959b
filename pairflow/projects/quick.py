"""`python -m pairflow.projects.quick ARGUMENTS`: `dvc repro`, without the waits between stages.

DVC still decides what runs, and records it. Each of pairflow's stages is forked from a process
that has the common libraries loaded, where `dvc repro` would start Python anew.
"""

import gc
import multiprocessing
import os
import re
import signal
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

from pipeline.core import dvc_adapter
from pipeline.core.errors import reporting_errors

QUICK = (sys.executable, "-m", "pairflow.projects.quick")
_OWN = re.compile(r"python -m pipeline ((\w+)[\w@-]*)")
_COMMON = ["dvc.parsing", "pipeline.core.job", "pipeline.core.tables", "pandas", "onnxruntime"]
_FITTING = ["sklearn.linear_model", "sklearn.feature_extraction.text"]
_EARLY = ("ingest", "segment", "faq_encoder", "faq_mine", "faq_train", "faq_index")
"""They fit nothing with scikit-learn, and so run while a second server loads it."""
_FORKED = multiprocessing.get_context("fork")


def _stage(name: str, environment: dict[str, str]) -> None:
    from pipeline.__main__ import main

    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(environment)
    with reporting_errors():
        main([name])


def _load(modules: list[str]) -> None:
    for module in modules:
        import_module(module)
    gc.freeze()


def _serve(pipe: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # DVC's process has ended
        while True:
            (child := _FORKED.Process(target=_stage, args=pipe.recv())).start()
            child.join()
            pipe.send(child.exitcode)


def _second_server(pipe: Connection) -> None:
    _load(_FITTING)
    _serve(pipe)


def _first_server(early: Connection, late: Connection, far_ends: tuple[Connection, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for end in far_ends:
        end.close()
    _load(_COMMON)
    (second := _FORKED.Process(target=_second_server, args=[late])).start()
    late.close()
    _serve(early)
    second.terminate()


def main(arguments: list[str]) -> int:
    (early, first), (late, second) = _FORKED.Pipe(), _FORKED.Pipe()
    _FORKED.Process(target=_first_server, args=(first, second, (early, late))).start()
    first.close()
    second.close()

    def run(command: str, environment: dict[str, str]) -> int | None:
        if not (own := _OWN.fullmatch(command)):
            return None
        pipe = early if own[2] in _EARLY else late
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the stage gets it, and tidies up
        try:
            pipe.send((own[1], environment))
            return int(pipe.recv())
        finally:
            signal.signal(signal.SIGINT, before)

    with early, late:
        return dvc_adapter.repro(arguments, run)


if __name__ == "__main__":
    gc.set_threshold(200_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
