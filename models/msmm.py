"""MSMM: two RE2 stages with semantic roles and WordNet, for how well an answer fits a question."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.attention import align
from models.layers.convolution import Convolution
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool


@dataclass(frozen=True)
class Options(BaseOptions):
    srl: bool = True
    wordnet: Literal["product", "boost", "off"] = "product"
    """The alignment scores S become S∘T, S∘(1+T), or stay as they are."""
    last_stage_only: bool = False
    role_size: int = 30
    hidden: int = 300
    layers: int = 3
    width: int = 3
    temperature: float | None = None
    """The first value of the learned factor of S; else 1/√hidden, as in RE2."""
    dropout: float = 0.2
    first_stage_weight: float = 0.2
    """Of its loss; the second stage has the rest."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.first_stage_weight < 1:
            raise ValueError("`first_stage_weight` must lie between 0 and 1")
        if self.temperature is not None and self.temperature <= 0:
            raise ValueError("`temperature` must be above 0")

    @property
    def needs(self) -> set[str]:
        used = {"vectors": True, "srl": self.srl, "wordnet": self.wordnet != "off"}
        return {slot for slot in used if used[slot]}


class MSMM(Matcher):
    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.options = options
        size = inputs.vectors.shape[1]
        if options.srl:
            self.role_embedding = nn.Embedding(inputs.role_tags, options.role_size)
            self.role_projection = nn.Linear(
                inputs.predicates * options.role_size, options.role_size
            )
            size += options.role_size
        self.dropout = Dropout(options.dropout)
        self.first = Stage(size, options)
        self.second = Stage(size + options.hidden, options)
        self.heads = nn.ModuleList(
            Prediction(options, inputs.classes) for _ in range(1 if options.last_stage_only else 2)
        )

    def forward(self, batch: Batch) -> Output:
        q, a = self._embed(batch.left), self._embed(batch.right)
        q1, a1, _ = self.first(q, a, batch)
        q2, a2, attention = self.second(torch.cat([q1, q], -1), torch.cat([a1, a], -1), batch)
        second = self.heads[-1](q2, a2, batch)
        if self.options.last_stage_only:
            return Output(second, attention)
        first = self.heads[0](q1, a1, batch)
        early = uncertainty(first) < uncertainty(second)
        logits = torch.where(early.unsqueeze(1), first, second)
        return Output(logits, attention, stage=2 - early.long(), stage_logits=[first, second])

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        if self.options.last_stage_only:
            return super().loss(output, labels)
        first, second = (cross_entropy(logits.float(), labels) for logits in output.stage_logits)
        return torch.lerp(second, first, self.options.first_stage_weight)

    def _embed(self, text: Text) -> Tensor:
        x = self.embed(text)
        if self.options.srl:  # as in SemBERT: each predicate's tag is embedded, then all projected
            x = torch.cat([x, self.role_projection(self.role_embedding(text.roles).flatten(2))], -1)
        embedded: Tensor = self.dropout(x)
        return embedded


def uncertainty(logits: Tensor) -> Tensor:
    """Entropy, as a share of the most that it can be."""
    log_p = logits.float().log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1) / math.log(logits.shape[-1])


class Stage(nn.Module):
    """Encoder → alignment → fusion."""

    def __init__(self, size: int, options: Options) -> None:
        super().__init__()
        self.wordnet = options.wordnet
        self.dropout = Dropout(options.dropout)
        self.encoder = nn.ModuleList(
            Convolution(options.hidden if layer else size, options.hidden, options.width)
            for layer in range(options.layers)
        )
        joined = size + options.hidden
        self.projection = _dense(joined, options.hidden)
        self.temperature = nn.Parameter(torch.tensor(options.temperature or options.hidden**-0.5))
        self.comparisons = nn.ModuleList(_dense(2 * joined, options.hidden) for _ in range(3))
        self.fusion = _dense(3 * options.hidden, options.hidden)
        _initialise(self)

    def forward(self, q: Tensor, a: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        q_mask, a_mask = batch.left.mask, batch.right.mask
        q, a = self._encode(q, q_mask), self._encode(a, a_mask)
        scores = self.projection(q) @ self.projection(a).mT * self.temperature
        if self.wordnet != "off":
            assert batch.similarity is not None
            scores = scores * (batch.similarity + (self.wordnet == "boost"))
        q_aligned, a_aligned, attention = align(scores, q, q_mask, a, a_mask)
        return self._fuse(q, q_aligned), self._fuse(a, a_aligned), attention

    def _encode(self, x: Tensor, mask: Tensor) -> Tensor:
        states = x
        for convolution in self.encoder:
            states = self.dropout(gelu(convolution(states, mask)))
        return torch.cat([x, states], -1)

    def _fuse(self, x: Tensor, aligned: Tensor) -> Tensor:
        compared = [
            layer(torch.cat([x, other], -1))
            for layer, other in zip(
                self.comparisons, (aligned, x - aligned, x * aligned), strict=True
            )
        ]
        fused: Tensor = self.fusion(self.dropout(torch.cat(compared, -1)))
        return fused


class Prediction(nn.Module):
    def __init__(self, options: Options, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Dropout(options.dropout),
            _dense(4 * options.hidden, options.hidden),
            Dropout(options.dropout),
            nn.Linear(options.hidden, classes),
        )

    def forward(self, q: Tensor, a: Tensor, batch: Batch) -> Tensor:
        q, a = max_pool(q, batch.left.mask), max_pool(a, batch.right.mask)
        logits: Tensor = self.layers(torch.cat([q, a, q - a, q * a], -1))
        return logits


def _dense(size: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden), nn.GELU())


def _initialise(module: nn.Module) -> None:
    """He's initialisation; under torch's default the signal fades through a stage's layers."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
