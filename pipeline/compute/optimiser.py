"""One optimisation step: Adam, a schedule, clipping and loss scaling."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from pipeline.compute.adam import CpuAdam
from pipeline.compute.device import Compute

Schedule = Callable[[int], float]
"""The share of the peak learning rate at each step."""


def linear_decay(warmup: int, steps: int) -> Schedule:
    return lambda step: min((step + 1) / (warmup + 1), (steps - step) / max(1, steps - warmup))


def exponential_decay(warmup: int, factor: float, every: int) -> Schedule:
    return lambda step: min((step + 1) / (warmup + 1), factor ** ((step - warmup) / every))


class Optimiser:
    def __init__(
        self, groups: list[dict[str, Any]], schedule: Schedule, clip: float | None, compute: Compute
    ) -> None:
        compute.prepare_to_learn()
        self.peaks = [group["lr"] for group in groups]
        if cuda := compute.device.type == "cuda":  # a CUDA graph can read a rate only from a tensor
            groups = [
                group | {"lr": torch.tensor(group["lr"], device=compute.device)} for group in groups
            ]
        self.adam: Any = (
            CpuAdam(groups)
            if compute.device.type == "cpu"
            else torch.optim.Adam(groups, fused=True, capturable=cuda)
        )
        self.weights = [weight for group in self.adam.param_groups for weight in group["params"]]
        self.scaler = torch.GradScaler(compute.device.type, enabled=compute.precision == "fp16")
        self.schedule = schedule
        self.clip = clip
        self.steps = 0

    def step(self, loss: Tensor) -> None:
        self.advance()
        self.descend(loss)

    def advance(self) -> None:
        """Sets the rates of the next step, and counts it."""
        for group, peak in zip(self.adam.param_groups, self.peaks, strict=True):
            rate = peak * self.schedule(self.steps)
            group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate
        self.steps += 1

    def descend(self, loss: Tensor) -> None:
        """Does the part of a step that lies wholly on the device."""
        torch.autograd.backward(self.scaler.scale(loss))
        if self.clip is not None:
            self.scaler.unscale_(self.adam)
            torch.nn.utils.clip_grad_norm_(self.weights, self.clip)
        self.scaler.step(self.adam)
        self.scaler.update()
        self.adam.zero_grad()
