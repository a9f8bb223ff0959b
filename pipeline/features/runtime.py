"""ONNX Runtime, with one thread a call and the calls spread over the cores."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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

onnxruntime.disable_telemetry_events()  # an application may have imported the runtime first


def weights_of(graph: Path) -> Path:
    """Names the file for the weights of a graph that is too large to hold them itself."""
    return graph.with_name(f"{graph.name}.data")


def open_session(file: Path) -> Any:
    """Threads may share one."""
    options = onnxruntime.SessionOptions()
    if (weights := weights_of(file)).exists():  # by its name, the runtime would follow no link
        held = np.memmap(weights, np.uint8, "r")
        options.add_external_initializers_from_files_in_memory([weights.name], [held], [len(held)])
    return open_graph(require(file), options)


def open_graph(graph: Path | bytes, options: Any = None) -> Any:
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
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
