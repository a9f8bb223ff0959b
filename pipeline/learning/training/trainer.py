"""The one training loop. It needs neither DVC nor Prefect."""

import copy
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch

from models.base import Matcher
from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.device import Compute, choose
from pipeline.core.errors import UserError
from pipeline.core.progress import progress, say
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.scores import score
from pipeline.learning.training.checkpoints import Checkpoint
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import Setup

Listener = Callable[[int, dict[str, float]], None]
"""Hears each epoch's number and scores."""


@dataclass(frozen=True)
class Trained:
    model: Matcher
    best_epoch: int
    epochs: int


@dataclass
class _Place:
    """How far training has come."""

    random: Any
    """The shuffler's state at the start of the epoch under way."""
    curves: list[dict[str, float]] = field(default_factory=list)
    batches: int = 0
    best_epoch: int = 0


def train(
    setup: Setup,
    params: RunParams,
    seed: int,
    compute: Compute,
    listener: Listener = lambda epoch, scores: None,
    checkpoint: Checkpoint | None = None,
) -> Trained:
    """The model of the epoch that scored best on dev. The test labels are never read."""
    torch.manual_seed(seed)
    random, rows = np.random.default_rng(seed), setup.dataset.rows("train")
    learner = Learner(setup, params, math.ceil(len(rows) / params.batch_size), compute)
    place = _Place(random.bit_generator.state)
    if checkpoint and (saved := checkpoint.load()):
        learner.restore(*saved)
        place = _Place(**saved[1]["place"])
        random.bit_generator.state = place.random
        say(f"seed {seed}: going on from step {learner.optimiser.steps:,}")
        for epoch, curve in enumerate(place.curves, 1):
            listener(epoch, curve)

    def save(always: bool = False) -> None:
        if checkpoint and (always or checkpoint.due):
            tensors, about = learner.state()
            checkpoint.save(tensors, about | {"place": asdict(place)})

    def merit(epoch: int) -> float:
        value = place.curves[epoch - 1][f"dev_{params.select_by}"]
        return -value if params.select_by == "loss" else value

    while len(place.curves) < min(params.epochs, place.best_epoch + params.patience):
        epoch = len(place.curves) + 1
        learner.model.train()
        batches = shuffled_batches(setup.examples.sizes[rows], params.batch_size, random)
        plan = [(chosen, params.swap_sides and random.random() < 0.5) for chosen in batches]
        for chosen, swapped in progress(plan[place.batches :], f"epoch {epoch}"):
            learner.step(rows[chosen], swapped)
            place.batches += 1
            save()
        if not learner.loss.isfinite():
            raise UserError(f"The loss is not finite in epoch {epoch}. Lower `learning_rate`.")

        learner.settle()
        curve = {"train_loss": float(learner.loss) / len(rows)} | _dev(learner.kept, setup, params)
        place.curves.append(curve)
        listener(epoch, curve)
        say(f"seed {seed}, epoch {epoch}: " + ", ".join(f"{n} {v:.4f}" for n, v in curve.items()))
        if epoch == 1 or merit(epoch) > merit(place.best_epoch):
            place.best_epoch, learner.best = epoch, copy.deepcopy(learner.kept.state_dict())
        place.random, place.batches = random.bit_generator.state, 0
        learner.loss.zero_()
    save(always=seed != params.seeds[-1])
    learner.kept.load_state_dict(learner.best)
    return Trained(learner.kept.eval(), place.best_epoch, len(place.curves))


def _dev(model: Matcher, setup: Setup, params: RunParams) -> dict[str, float]:
    dataset, rows = setup.dataset, setup.dataset.rows("dev")
    groups = dataset.column("group")[rows] if dataset.about["task"] == "qa" else None
    scoring = choose(params.device, params.scoring_precision)
    predictions = predict(model, setup.examples, rows, scoring)
    scores = score(dataset.column("label")[rows], predictions.probabilities, groups)
    if params.select_by not in scores:
        raise UserError(f"{params.dataset}'s dev split has no {params.select_by}; see select_by.")
    return {f"dev_{n}": scores[n] for n in ("loss", "accuracy", "macro_f1", params.select_by)}
