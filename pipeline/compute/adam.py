"""Adam on a CPU, through torch's function for it.

The class `torch.optim.Adam` calls the same function, but first imports torch's compiler, which
takes as long as torch itself.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam


class CpuAdam:
    """Has the steps and the state of `torch.optim.Adam(groups, fused=True)`, bit for bit."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        self.param_groups: list[Any] = [{"weight_decay": 0} | group for group in groups]
        self._weights: list[Tensor] = [weight for group in groups for weight in group["params"]]
        self._state: dict[Tensor, dict[str, Tensor]] = {}

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            states = [self._state_of(weight) for weight in weights]
            adam(
                params=weights,
                grads=[weight.grad for weight in weights],
                exp_avgs=[state["exp_avg"] for state in states],
                exp_avg_sqs=[state["exp_avg_sq"] for state in states],
                max_exp_avg_sqs=[],
                state_steps=[state["step"] for state in states],
                lr=group["lr"],
                weight_decay=group["weight_decay"],
                beta1=0.9,
                beta2=0.999,
                eps=1e-8,
                fused=True,
                amsgrad=False,
                maximize=False,
            )

    def zero_grad(self) -> None:
        for weight in self._weights:
            weight.grad = None

    def state_dict(self) -> dict[str, Any]:
        numbered = enumerate(self._weights)
        return {
            "state": {n: self._state[weight] for n, weight in numbered if weight in self._state}
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._state = {self._weights[n]: state for n, state in saved["state"].items()}

    def _state_of(self, weight: Tensor) -> dict[str, Tensor]:
        if weight not in self._state:
            moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self._state[weight] = {"step": torch.zeros(())} | moments
        return self._state[weight]
