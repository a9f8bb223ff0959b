"""Opens graphs in ONNX Runtime, and spreads their calls over the cores."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import onnxruntime

from pipeline.core.formats import require
from pipeline.core.machine import cores

T = TypeVar("T")
R = TypeVar("R")

UNFUSED = ["SkipLayerNormFusion"]
"""On a CPU, the fused kernel takes three times as long as the two that it replaces."""
_MOST_THREADS = 4  # a question's matrices are too small for more
_CROWDED_S = 0.5
_SPIN_MICROSECONDS = 50
"""A helper thread waits so long for the next operator, and then sleeps. With the runtime's longer
wait, a call takes half as long again as soon as another program wants a core."""

onnxruntime.disable_telemetry_events()  # an application may have imported the runtime first


def weights_of(graph: Path) -> Path:
    """Names the file for the weights of a graph that is too large to hold them itself."""
    return graph.with_name(f"{graph.name}.data")


def open_session(file: Path, threads: int = 1) -> Any:
    """Threads may share one. A call uses up to `threads` cores, which changes no bit of it."""
    return _open_file(file, 1) if threads == 1 else _Yielding(file, threads)


def _open_file(file: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    if (weights := weights_of(file)).exists():  # by its name, the runtime would follow no link
        held = np.memmap(weights, np.uint8, "r")
        options.add_external_initializers_from_files_in_memory([weights.name], [held], [len(held)])
    return open_graph(require(file), options, threads)


class _Yielding:
    """Gives a call several cores, but only one while calls overlap and so fill the cores anyway."""

    def __init__(self, file: Path, threads: int) -> None:
        self._file, self._wide = file, _open_file(file, threads)
        self._opened, self.get_inputs = self._stamp(), self._wide.get_inputs
        self._busy, self._crowded_until = threading.Lock(), 0.0

    def run(self, outputs: None, feed: dict[str, Any]) -> Any:
        if not (is_alone := self._busy.acquire(blocking=False)):
            self._crowded_until = time.monotonic() + _CROWDED_S
        try:
            is_crowded = time.monotonic() < self._crowded_until
            return (self._narrow if is_crowded else self._wide).run(outputs, feed)
        finally:
            if is_alone:
                self._busy.release()

    @cached_property
    def _narrow(self) -> Any:
        """It is opened on first use, unless a rebuild has put another graph there by then."""
        return _open_file(self._file, 1) if self._stamp() == self._opened else self._wide

    def _stamp(self) -> list[int]:
        files = filter(Path.exists, (self._file, weights_of(self._file)))
        return [file.stat().st_ctime_ns for file in files]


def open_graph(graph: Path | bytes, options: Any = None, threads: int = 1) -> Any:
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(threads, _MOST_THREADS)
    options.add_session_config_entry("session.intra_op.spin_duration_us", str(_SPIN_MICROSECONDS))
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=UNFUSED
    )


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    if len(items) < 2 or cores() < 2:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cores())
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def quantise(source: Path, target: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    quantize: Any = quantize_dynamic
    logging.disable(logging.WARNING)  # it advises a step that the session takes by itself
    try:
        # Weights of 7 bits, since processors without VNNI overflow on 8. Given a path, it would
        # write a scratch file beside its input.
        options = {"op_types_to_quantize": ["MatMul"], "per_channel": True, "reduce_range": True}
        apart = weights_of(source).exists()
        with TemporaryDirectory() as scratch:  # onnx follows no link to the weights either
            for file in [source, weights_of(source)] * apart:
                shutil.copyfile(file, Path(scratch, file.name))
            graph = Path(scratch, source.name) if apart else onnx.load(source)
            quantize(graph, target, use_external_data_format=apart, **options)
    finally:
        logging.disable(logging.NOTSET)
