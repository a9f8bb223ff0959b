"""A model in training, with all the state that its next step depends on."""

import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from models.base import Batch, Matcher, Text
from pipeline.compute.buckets import Rows
from pipeline.compute.device import Compute
from pipeline.compute.optimiser import Optimiser, exponential_decay, linear_decay
from pipeline.compute.replay import Replays
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.training.setup import Setup


class Learner:
    def __init__(self, setup: Setup, params: RunParams, per_epoch: int, compute: Compute) -> None:
        model = setup.build()
        model.embedding.requires_grad_(params.tune_vectors)
        # Copied before the move, which is what lays an LSTM's weights out for cuDNN.
        self.kept = (copy.deepcopy(model) if params.average else model).to(compute.device)
        """What gets scored: the model, or its moving average."""
        self.model = model.to(compute.device)
        self.best: dict[str, Tensor] = {}
        self.loss = torch.zeros((), device=compute.device)
        """Summed over the epoch's rows so far."""
        self.optimiser = _optimiser(model, params, per_epoch, compute)
        self._average = params.average
        self._word_dropout = params.word_dropout
        self._examples, self._lessons = setup.examples, setup.lessons
        self._compute = compute
        self._followed = [
            [weight for weight in twin.parameters() if weight.requires_grad]
            for twin in (self.kept, self.model)
        ]
        # A subclass may do what a graph cannot replay, so it does not inherit the promise.
        replayable = compute.device.type == "cuda" and vars(type(model)).get("replayable", False)
        self._replays = Replays(compute.device, params.batch_size) if replayable else None

    def step(self, rows: Rows, swapped: bool = False) -> None:
        """Learns from these rows of the dataset. `swapped` exchanges each row's two texts."""
        self.optimiser.advance()
        if self._replays is None:
            self._descend(*self._examples.batch(rows, swapped), rows)
        else:
            widths = self._examples.rounded_widths(rows)

            def descend(index: Tensor) -> None:
                batch = self._examples.gather(index, widths, swapped)
                self._descend(batch, self._examples.labels[index], index)

            self._replays.run(descend, rows, (widths, swapped))
        if self._average:
            self._follow()

    def _descend(self, batch: Batch, labels: Tensor, rows: Rows | Tensor) -> None:
        if rate := self._word_dropout:
            left, right = (_drop_words(text, rate) for text in (batch.left, batch.right))
            batch = replace(batch, left=left, right=right)
        with self._compute.learning():
            with self._compute.autocast():
                output = self.model(batch)
                if self._lessons:
                    loss = self._lessons.of(rows).loss(self.model, output)
                else:
                    loss = self.model.loss(output, labels)
            self.optimiser.descend(loss)
        self.loss += loss.detach() * len(labels)

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        parts = {
            "model": self.model.state_dict(),
            "kept": self.kept.state_dict() if self._average else {},
            "best": self.best,
            "run": {"loss": self.loss, "random": torch.get_rng_state()},
            **{str(n): part for n, part in self.optimiser.adam.state_dict()["state"].items()},
        }
        if self._compute.device.type != "cpu":
            parts["run"]["device_random"] = self._compute.random_state()
        tensors = {f"{part}/{k}": v for part, held in parts.items() for k, v in held.items()}
        about = {"steps": self.optimiser.steps, "scaler": self.optimiser.scaler.state_dict()}
        return tensors, about

    def restore(self, tensors: dict[str, Tensor], about: dict[str, Any]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for name, value in tensors.items():
            part, _, key = name.partition("/")
            parts.setdefault(part, {})[key] = value.clone()
        self.model.load_state_dict(parts["model"])
        if self._average:
            self.kept.load_state_dict(parts["kept"])
        self.best = parts.get("best", {})
        self.loss.copy_(parts["run"]["loss"])
        moments = {int(part): held for part, held in parts.items() if part.isdigit()}
        self.optimiser.adam.load_state_dict(self.optimiser.adam.state_dict() | {"state": moments})
        self.optimiser.steps = about["steps"]
        self.optimiser.scaler.load_state_dict(about["scaler"])
        torch.set_rng_state(parts["run"]["random"])
        if "device_random" in parts["run"]:
            self._compute.set_random_state(parts["run"]["device_random"])

    def _follow(self) -> None:
        """Early on, the average is shorter, so that it forgets the initial weights."""
        decay = min(self._average, self.optimiser.steps / (self.optimiser.steps + 9))
        get_ema_multi_avg_fn(decay)(*self._followed, None)  # type: ignore[no-untyped-call]

    def settle(self) -> None:
        """Before scoring. Buffers, such as a batch norm's, are copied and not averaged."""
        if self._average:
            for kept, buffer in zip(self.kept.buffers(), self.model.buffers(), strict=True):
                kept.copy_(buffer)


def _drop_words(text: Text, rate: float) -> Text:
    """A dropped word keeps its place, and gets the padding's vector of zeros."""
    kept = torch.rand(text.words.shape, device=text.words.device) >= rate
    return replace(text, words=text.words * kept)


def _optimiser(model: Matcher, params: RunParams, per_epoch: int, compute: Compute) -> Optimiser:
    """L2 covers the weight matrices. On the word vectors it would erase the rare words."""
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            pretrained = params.encoder is not None and name.startswith("encoder.")
            rate = params.encoder_rate if pretrained else params.learning_rate
            l2 = params.l2 * (weight.ndim > 1 and weight is not model.embedding.weight)
            groups.setdefault((rate, l2), []).append(weight)
    if params.decay == "linear":
        schedule = linear_decay(params.warmup_steps, params.epochs * per_epoch)
    else:
        schedule = exponential_decay(params.warmup_steps, params.decay, per_epoch)
    listed = [{"params": held, "lr": lr, "weight_decay": l2} for (lr, l2), held in groups.items()]
    return Optimiser(listed, schedule, params.clip, compute)
