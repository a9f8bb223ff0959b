"""Viterbi decoding that rounds and breaks ties as AllenNLP's does, a batch at a time.

AllenNLP begins each path at 100,000 in float32, which rounds its sums to steps of 1/128, and then
lets `topk` choose among the many ties. An exact decoder gives other tags for some sentences.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_HEAD_START = 100_000.0
_START, _END = -2, -1  # two states beyond the tags


class Decoder:
    def __init__(self, tags: Sequence[str]) -> None:
        self.tags = tags
        # For each state, which states may come before it. Most share one rule, which is run once.
        rules = [
            [tag[0] != "I" or before in (tag, f"B{tag[1:]}") for before in tags]
            + [tag[0] != "I", False]
            for tag in tags
        ]
        rules += [[False] * (len(tags) + 2), [True] * len(tags) + [False, False]]
        allowed, self.rule_of = torch.unique(torch.tensor(rules), dim=0, return_inverse=True)
        self.penalties = torch.where(allowed, 0.0, -math.inf)

    def __call__(self, scores: Tensor, lengths: Sequence[int]) -> list[list[str]]:
        """Decodes `scores`, which is [batch, steps, tags]."""
        emitted = torch.nn.functional.pad(scores, (0, 2, 0, 1), value=-math.inf)
        best = torch.zeros_like(emitted[:, 0])
        best[:, _START] = _HEAD_START
        came_from = []
        for step in emitted.unbind(1):
            totals, states = (best.unsqueeze(1) + self.penalties).topk(1)
            best = step + totals[:, self.rule_of, 0]
            came_from.append(states[:, self.rule_of, 0])
        paths = []
        for back, length in zip(torch.stack(came_from, 1).numpy(), lengths, strict=True):
            state, path = _END, []
            for at in range(length, 0, -1):
                path.append(self.tags[state := back[at, state]])
            paths.append(path[::-1])
        return paths
