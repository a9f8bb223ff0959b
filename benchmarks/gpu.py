"""The sample from end to end on one device, then each model's speed, memory and agreement.

It needs no network and no corpus. DEVICE is `cuda` unless set, as to `cpu` for a stand-in.

    python -m benchmarks.gpu [FOLDER]        # keeps the sample there, so that a rerun only times
"""

import json
import os
import subprocess
import sys
from contextlib import chdir
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.gpu_peers import BATCH, busy_share, library_trainer, pairs_a_second, plain_step
from benchmarks.offline import ENCODER, go_offline
from lineage.tools import DVC, stages_path
from pairflow.projects.project import create
from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.device import choose
from pipeline.core.errors import reporting_errors
from pipeline.core.formats import read_json, write_json
from pipeline.core.machine import cores, peak_memory_mb
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import set_up

RESULTS = Path(__file__).resolve().with_name("gpu.json")


def runs():
    """The papers' three models at their default sizes, a cross-encoder and a bi-encoder."""
    found = {
        run["model"]: run | {"options": {"wordnet": "boost"} if run["model"] == "msmm" else {}}
        for run in read_yaml(Path("params.yaml"))["runs"].values()
    }
    own = {"encoder": {"path": ENCODER}, "options": {}}
    return found | {m: found["msmm"] | own | {"model": m} for m in ("cross_encoder", "bi_encoder")}


def measure(name, run, compute):
    params, device = RunParams(**run | {"batch_size": BATCH}), compute.device
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    setup = set_up(params, name, Path("scratch", name), device)
    rows, test = setup.dataset.rows("train"), setup.dataset.rows("test")
    learner, random = Learner(setup, params, 10**6, compute), np.random.default_rng(1)
    drawn = np.resize(rows, 100 * BATCH)  # the sample alone is too small to be sorted by length
    batches = cycle(shuffled_batches(setup.examples.sizes[drawn], BATCH, random))

    def step():
        learner.step(chosen := drawn[next(batches)])
        return len(chosen)

    def answer():
        return predict(learner.model, setup.examples, test).probabilities

    def time_training(side, work):
        work()
        with busy_share(device, found, f"{side}_busy"):
            found[f"{side}_pairs_s"] = pairs_a_second(work, device)

    found = {}
    for _ in range(200 * (device.type == "cuda")):  # until each shape's graph is recorded
        step()
    time_training("train", step)
    answer()
    found["predict_pairs_s"] = pairs_a_second(lambda: len(answer()), device)
    if device.type == "cuda":
        found["peak_gpu_mb"] = round(torch.cuda.max_memory_allocated() / 2**20)
    time_training("plain", plain_step(setup, params, device))
    if name == "bi_encoder":
        found["sentence_transformers_pairs_s"] = library_trainer(setup, params, compute)
    here, on_cpu = answer(), set_up(params, name, Path("scratch", name), torch.device("cpu"))
    there = predict(learner.model.cpu(), on_cpu.examples, test).probabilities
    return found | {"most_off_the_cpu": float(np.abs(here - there).max())}


def build_sample(root, device):
    create(root)
    go_offline(root, device)
    settings = os.environ | {"HF_HUB_OFFLINE": "1", "PATH": stages_path()}
    subprocess.run([*DVC, "repro"], cwd=root, env=settings, check=True)


def main():
    compute = choose(device := os.environ.get("DEVICE") or "cuda")
    entry = compute.describe() | {"threads": cores(), "torch": torch.__version__}
    with TemporaryDirectory() as scratch:
        if not (root := Path(*sys.argv[1:2] or (scratch, "project")).resolve()).exists():
            build_sample(root, device)
        with chdir(root):
            entry["models"] = {name: measure(name, run, compute) for name, run in runs().items()}
    entry["peak_host_mb"] = peak_memory_mb()
    print(json.dumps(entry, indent=1))
    write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {device: entry})
    if off := [name for name, one in entry["models"].items() if one["most_off_the_cpu"] > 1e-4]:
        sys.exit(f"The answers on {device} are not the CPU's: {', '.join(off)}.")


if __name__ == "__main__":
    with reporting_errors():
        main()
