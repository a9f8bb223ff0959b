"""One side of kernels.py: times and profiles a run's steps, with whichever code is on the path."""

import json
import math
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from pipeline.compute.device import choose
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.training import trainer
from pipeline.learning.training.setup import set_up

PRODUCTS = {"aten::mm", "aten::addmm", "aten::addmm_", "aten::bmm", "aten::baddbmm"}
LSTMS = {"aten::mkldnn_rnn_layer", "aten::mkldnn_rnn_layer_backward"}


def stopwatch():
    started = time.perf_counter()
    return lambda: time.perf_counter() - started


def peak_flops(precision, size=2048):
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    (a, b, out), times = torch.randn(3, size, size, dtype=dtype), []
    for _ in range(6):
        seconds = stopwatch()
        torch.mm(a, b, out=out)
        times.append(seconds())
    return 2 * size**3 / min(times)


def flops(event):
    """Counts a kernel's multiplications and additions, on padding too."""
    shapes = event.input_shapes
    if event.name in PRODUCTS:
        left, right = [shape for shape in shapes if shape][-2:]
        return 2 * math.prod(left) * right[-1]
    forward = 2 * math.prod(shapes[0][:2]) * (math.prod(shapes[1]) + math.prod(shapes[2]))
    return forward * (2 if event.name.endswith("backward") else 1)


def main(checkout, name, steps):
    params = RunParams(**read_yaml(checkout / "presets/paper.yaml")["runs"][name])
    compute = choose("cpu", "auto")
    with TemporaryDirectory() as folder:
        setup = set_up(params, name, Path(folder), compute.device)
        # The trainer takes each epoch's batches through its progress bar.
        trainer.progress = lambda epoch, title: measured(epoch, steps, compute.precision)
        trainer.train(setup, params, 1, compute)


def measured(epoch, steps, precision):
    """Yields an epoch's first batches three times, prints the figures, and ends the process."""
    seconds = stopwatch()
    yield from epoch[:steps]  # this also sets up the kernels for each shape
    first = seconds()
    seconds = stopwatch()
    yield from epoch[:steps]
    elapsed = min(first, seconds())
    with torch.profiler.profile(record_shapes=True) as profile:
        started = time.perf_counter()
        yield from epoch[:steps]
        profiled = time.perf_counter() - started
    kernels = [event for event in profile.events() if event.name in PRODUCTS | LSTMS]
    by_operation = Counter({op.key: op.self_cpu_time_total / 1e6 for op in profile.key_averages()})
    rate, peak = sum(map(flops, kernels)) / elapsed, peak_flops(precision)
    figures = {
        "step_s": elapsed / steps,
        "kernel_share": sum(event.self_cpu_time_total for event in kernels) / 1e6 / profiled,
        "gflops": rate / 1e9,
        "peak_gflops": peak / 1e9,
        "peak_share": rate / peak,
    }
    top = {key: round(spent / profiled, 3) for key, spent in by_operation.most_common(12)}
    facts = {"precision": precision, "operations": top}
    print(json.dumps({key: round(value, 4) for key, value in figures.items()} | facts))
    sys.exit()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
