"""One epoch of a small run, against a plain loop or AllenNLP's ESIM.

Only the epoch is timed. Both sides have the run's sizes, rate and batch size; the rate falls to
zero, and there is no moving average. MSMM gets random role tags, which cost what real ones do.
WikiQA_3 is so small that the seed alone moves its dev accuracy by a point, so MSMM is trained with
several seeds on each side. SEEDS sets their number, and SEED the first.
"""

import json
import os
import random
import statistics
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from scipy.stats import ttest_ind
from torch.nn.functional import pad

from benchmarks.inputs import BQ, WIKIQA_3, need
from models.base import Batch, Text
from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.device import choose
from pipeline.compute.optimiser import linear_decay
from pipeline.core.machine import cores
from pipeline.core.progress import progress
from pipeline.core.tables import write_table
from pipeline.features.roles.environment import interpreter
from pipeline.features.tokens.words import read_words
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import set_up
from pipeline.learning.training.trainer import train

_BQ = {"dataset": "bq", "max_left": 20, "max_right": 20}
RUNS = {
    "train_maii": _BQ | {"model": "maii", "options": {"filters": 128, "hidden": 100}},
    "train_esim": _BQ | {"model": "esim", "options": {"hidden": 100, "dropout": 0.2}},
    "train_msmm": {"dataset": "wikiqa_3", "model": "msmm", "max_left": 30, "max_right": 60}
    | {"options": {"wordnet": "boost", "hidden": 100, "temperature": 0.6}, "unknown_words": "zero"}
    | {"batch_size": 64, "warmup_steps": 50, "clip": 5, "select_by": "macro_f1"},
}
SEED = int(os.environ.get("SEED", "1"))
MARGIN = 0.005


def seeds(name):
    return range(SEED, SEED + int(os.environ.get("SEEDS", 3 if name == "train_msmm" else 1)))


def over_seeds(name, side):
    """The median time, and each seed's dev accuracy."""
    started = start(name)
    times, accuracies = zip(*(side(*started, seed) for seed in seeds(name)), strict=True)
    return statistics.median(times), accuracies


def prepare(name):
    if name != "train_msmm":
        return need(*BQ, "word2vec@bq")
    need(*WIKIQA_3, "word2vec@wikiqa", "wordnet@wikiqa_3")
    words, draw = read_words("wikiqa_3"), random.Random(1)
    tags = [[draw.choices(["O", "B-V", "I-ARG1"], k=len(row))] * 3 for row in words.values()]
    table = pa.table({"text": list(words), "tags": tags})
    return write_table(Path("data/srl/wikiqa_3.parquet"), "roles", table)


def start(name):
    params = RunParams(**RUNS[name], seeds=[1], epochs=1, learning_rate=0.002, decay="linear")
    compute = choose()
    return params, set_up(params, name, Path("runs", name), compute.device), compute


def dev_accuracy(model, setup):
    rows = setup.dataset.rows("dev")
    predicted = predict(model, setup.examples, rows).probabilities.argmax(1)
    return float((predicted == setup.dataset.column("label")[rows]).mean())


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def ours(name):
    return over_seeds(name, our_loop)


def peer(name):
    return over_seeds(name, allennlp_esim if name == "train_esim" else plain_loop)


def our_loop(params, setup, compute, seed):
    marks = []
    # The trainer builds the model first, and settles it once the epoch's last step is done.
    setup = replace(setup, build=lambda build=setup.build: (build(), marks.append(now()))[0])
    Learner.settle = lambda self: marks.append(now())
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its first use imports for seconds
    model = train(setup, params, seed, compute).model
    return marks[1] - marks[0], dev_accuracy(model, setup)


def plain_loop(params, setup, compute, seed):
    torch.manual_seed(seed)
    model = setup.build().to(compute.device)
    rows = np.random.default_rng(seed).permutation(setup.dataset.rows("train"))
    starts = range(0, len(rows), params.batch_size)
    adam = torch.optim.Adam(
        [w for w in model.parameters() if w.requires_grad], params.learning_rate
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        adam, linear_decay(params.warmup_steps, len(starts))
    )
    batches = [setup.examples.batch(rows[at : at + params.batch_size]) for at in starts]
    batches = [(widened(batch, params), labels) for batch, labels in batches]
    started = now()
    for batch, labels in progress(batches, "plain loop"):
        adam.zero_grad()
        model.loss(model(batch), labels).backward()
        if params.clip:
            torch.nn.utils.clip_grad_norm_(model.parameters(), params.clip)
        adam.step()
        schedule.step()
    return now() - started, dev_accuracy(model, setup)


def widened(batch, params):
    def text(side, width):
        more = width - side.words.shape[1]
        roles = None if side.roles is None else pad(side.roles, (0, 0, 0, more))
        return Text(pad(side.words, (0, more)), pad(side.mask, (0, more)), roles)

    matrix = batch.similarity
    if matrix is not None:
        matrix = pad(
            matrix, (0, params.max_right - matrix.shape[2], 0, params.max_left - matrix.shape[1])
        )
    return Batch(text(batch.left, params.max_left), text(batch.right, params.max_right), matrix)


def allennlp_esim(params, setup, compute, seed):
    """It gets length-bucketed batches too, as AllenNLP's own configuration has them."""
    arrays = {"vectors": setup.build().embedding.weight.numpy()}
    for split in ("train", "dev"):
        rows = setup.dataset.rows(split)
        batches = shuffled_batches(
            setup.examples.sizes[rows], params.batch_size, np.random.default_rng(seed)
        )
        for number, chosen in enumerate(batches):
            batch, labels = setup.examples.batch(rows[chosen])
            parts = {"left": batch.left.words, "right": batch.right.words, "labels": labels}
            arrays |= {f"{split}-{number}-{part}": t.cpu().numpy() for part, t in parts.items()}
    np.savez("esim.npz", **arrays)
    own = {"rate": params.learning_rate, "threads": cores(), "seed": seed}
    settings = json.dumps(params.options | own)
    command = [interpreter(), "-I", Path(__file__).with_name("allennlp_esim.py"), settings]
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(said.splitlines()[-1])


def compare(name, ours, peer):
    """With several seeds, they disagree if the gap's whole 95% interval lies beyond the margin."""
    means = {"dev_accuracy": statistics.fmean(ours), "peer_dev_accuracy": statistics.fmean(peer)}
    facts = {key: round(value, 4) for key, value in means.items()}
    highest = means["dev_accuracy"] - means["peer_dev_accuracy"]
    if len(ours) > 1:
        lowest, highest = map(float, ttest_ind(ours, peer, equal_var=False).confidence_interval())
        facts["gap_interval"] = [round(lowest, 4), round(highest, 4)]
        facts["by_seed"] = [[round(one, 4) for one in side] for side in (ours, peer)]
    return highest >= -MARGIN, facts | {"precision": choose().precision, "seeds": [*seeds(name)]}
