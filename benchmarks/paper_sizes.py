"""Trains each run of a project for five steps, at its full size, and scores it on dev.

    python -m benchmarks.paper_sizes [PREFIX ...]

Run it in a project of the `paper` preset whose vectors, roles and matrices are built. It shows
that every run fits the device before hours are spent on one. The scores themselves mean nothing.
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.device import choose
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.scores import score
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import set_up

STEPS = 5


def try_run(name, params):
    compute = choose(params.device, params.precision)
    with TemporaryDirectory() as folder:
        setup = set_up(params, name, Path(folder), compute.device)
        rows, dev = setup.dataset.rows("train"), setup.dataset.rows("dev")
        learner = Learner(setup, params, math.ceil(len(rows) / params.batch_size), compute)
    random = np.random.default_rng(1)
    for batch in shuffled_batches(setup.examples.sizes[rows], params.batch_size, random)[:STEPS]:
        learner.step(rows[batch])
    probabilities = predict(learner.model, setup.examples, dev).probabilities
    loss = score(setup.dataset.column("label")[dev], probabilities, None)["loss"]
    if not math.isfinite(loss):
        sys.exit(f"{name}: its loss on dev is not finite.")
    weights = sum(weight.numel() for weight in learner.optimiser.weights)
    print(f"{name}: {weights:,} trained weights, dev loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    for name, run in read_yaml(Path("params.yaml"))["runs"].items():
        if name.startswith(tuple(sys.argv[1:] or [""])):
            try_run(name, RunParams(**run))
