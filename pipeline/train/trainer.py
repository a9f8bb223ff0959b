"""The one training loop. It needs neither DVC nor Prefect."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from models.base import Batch, Matcher
from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.device import Compute
from pipeline.compute.optimiser import Optimiser, exponential_decay
from pipeline.core.errors import UserError
from pipeline.core.progress import progress, say
from pipeline.matcher.dataset import Dataset
from pipeline.matcher.examples import Examples
from pipeline.matcher.params import RunParams
from pipeline.matcher.predict import predict
from pipeline.scores import score

Listener = Callable[[int, dict[str, float]], None]
"""Hears each epoch's number and scores."""


@dataclass(frozen=True)
class Trained:
    model: Matcher
    best_epoch: int
    epochs: int


def train(
    build: Callable[[], Matcher],
    dataset: Dataset,
    examples: Examples,
    params: RunParams,
    seed: int,
    compute: Compute,
    listener: Listener = lambda epoch, scores: None,
) -> Trained:
    """The model of the epoch that scored best on dev. The test split is never read."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    model = build().to(compute.device)
    model.embedding.requires_grad_(params.tune_vectors)
    kept = copy.deepcopy(model) if params.average else model
    rows, dev = dataset.rows("train"), dataset.rows("dev")
    dev_labels = dataset.column("label")[dev]
    dev_groups = dataset.column("group")[dev] if dataset.about["task"] == "qa" else None
    optimiser = _optimiser(model, params, math.ceil(len(rows) / params.batch_size), compute)

    best, best_epoch, best_weights = -math.inf, 0, {}
    for epoch in range(1, params.epochs + 1):
        model.train()
        total = torch.zeros((), device=compute.device)
        batches = shuffled_batches(examples.lengths[rows], params.batch_size, random)
        for chosen in progress(batches, f"epoch {epoch}"):
            batch, labels = examples.batch(rows[chosen])
            if params.swap_sides and random.random() < 0.5:
                batch = Batch(batch.right, batch.left)
            with compute.autocast():
                loss = model.loss(model(batch), labels)
            optimiser.step(loss)
            total += loss.detach() * len(chosen)
            if params.average:
                _follow(kept, model, params.average, optimiser.steps)
        if not total.isfinite():
            raise UserError(f"The loss is not finite in epoch {epoch}. Lower `learning_rate`.")

        scores = score(dev_labels, predict(kept, examples, dev).probabilities, dev_groups)
        if params.select_by not in scores:
            raise UserError(
                f"{params.dataset}'s dev split has no {params.select_by}; see select_by."
            )
        curve = {"train_loss": float(total) / len(rows)}
        curve |= {f"dev_{n}": scores[n] for n in ("loss", "accuracy", "macro_f1", params.select_by)}
        listener(epoch, curve)
        say(f"seed {seed}, epoch {epoch}: " + ", ".join(f"{n} {v:.4f}" for n, v in curve.items()))
        merit = -scores["loss"] if params.select_by == "loss" else scores[params.select_by]
        if merit > best:
            best, best_epoch, best_weights = merit, epoch, copy.deepcopy(kept.state_dict())
        elif epoch - best_epoch >= params.patience:
            break
    kept.load_state_dict(best_weights)
    return Trained(kept.eval(), best_epoch, epoch)


def _optimiser(model: Matcher, params: RunParams, per_epoch: int, compute: Compute) -> Optimiser:
    """L2 covers the weight matrices. On the word vectors it would erase the rare words."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {
            "params": [
                w for w in weights if (w.ndim > 1 and w is not model.embedding.weight) == l2
            ],
            "lr": params.learning_rate,
            "weight_decay": params.l2 * l2,
        }
        for l2 in (True, False)
    ]
    schedule = exponential_decay(params.warmup_steps, params.decay, per_epoch)
    return Optimiser(groups, schedule, params.clip, compute)


@torch.no_grad()
def _follow(average: Matcher, model: Matcher, decay: float, step: int) -> None:
    """Early on, the average is shorter, so that it forgets the initial weights."""
    share = 1 - min(decay, step / (step + 9))
    for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
        if weight.requires_grad:
            mean.lerp_(weight, share)
    for kept, buffer in zip(average.buffers(), model.buffers(), strict=True):
        kept.copy_(buffer)
