"""MSMM: the multi-stage matching model, for how well an answer fits a question.

From Chen, Zhang, Guo and Fan; docs/methods.md has the reference. Word vectors and embeddings of
semantic roles pass two RE2 blocks of encoder, alignment and fusion, whose scores are weighted by
WordNet. Each block has a head, and the surer one answers.

Options: `srl`, `wordnet` and `last_stage_only` are the paper's ablations, and `role_size` and
`hidden` its sweeps. `layers`, `width`, `temperature`, `dropout` and `compare` are as in RE2.
`first_stage_weight` shares out the loss, and `sure` lets easy pairs skip the second stage.
"""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from models.base import BaseOptions, Batch, Inputs, Matcher, Output, Text
from models.layers.dropout import Dropout
from models.layers.re2 import Block, Prediction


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
    compare: bool = True
    """Whether a head reads [q; a; q − a; q ∘ a], or [q; a] alone."""
    first_stage_weight: float = 0.2
    """The first stage's share of the loss; the second has the rest."""
    sure: float = 0.0
    """In scoring, a pair skips the second stage if the first one's uncertainty is below this."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.first_stage_weight < 1:
            raise ValueError("`first_stage_weight` must lie between 0 and 1")
        if not 0 <= self.sure <= 1 or (self.sure and self.last_stage_only):
            raise ValueError("`sure` must lie between 0 and 1, and needs the first stage's head")
        if self.temperature is not None and self.temperature <= 0:
            raise ValueError("`temperature` must be above 0")

    @property
    def needs(self) -> set[str]:
        used = {"vectors": True, "srl": self.srl, "wordnet": self.wordnet != "off"}
        return {slot for slot in used if used[slot]}


class MSMM(Matcher):
    replayable = True

    def __init__(self, options: Options, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.options = options
        size = inputs.size
        if options.srl:
            self.role_embedding = nn.Embedding(inputs.role_tags, options.role_size)
            self.role_projection = nn.Linear(
                inputs.predicates * options.role_size, options.role_size
            )
            size += options.role_size
        self.dropout = Dropout(options.dropout)
        shape = options.hidden, options.layers, options.width, options.dropout, options.temperature
        self.first = Block(size, *shape)
        self.second = Block(size + options.hidden, *shape)
        self.heads = nn.ModuleList(
            Prediction(options.hidden, inputs.classes, options.dropout, options.compare)
            for _ in range(1 if options.last_stage_only else 2)
        )

    def forward(self, batch: Batch) -> Output:
        q, q_mask = self._embed(batch.left), batch.left.mask
        a, a_mask = self._embed(batch.right), batch.right.mask
        factor, prior = self._factor(batch), self.prior(batch)
        q1, a1, attention = self.first(q, q_mask, a, a_mask, factor)
        second_inputs = torch.cat([q1, q], -1), q_mask, torch.cat([a1, a], -1), a_mask, factor
        if self.options.sure and not self.training:
            first = self.heads[0](q1, q_mask, a1, a_mask) + prior
            unsure = uncertainty(first) >= self.options.sure
            second = torch.zeros_like(first)
            if unsure.any():
                chosen = [None if part is None else part[unsure] for part in second_inputs]
                second[unsure], attention[unsure] = self._second_stage(*chosen)
            return _surer(first, second + prior, attention, skipped=~unsure)
        second, attention = self._second_stage(*second_inputs)
        if self.options.last_stage_only:
            return Output(second + prior, attention)
        return _surer(self.heads[0](q1, q_mask, a1, a_mask) + prior, second + prior, attention)

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        if self.options.last_stage_only:
            return super().loss(output, labels)
        first, second = (cross_entropy(logits.float(), labels) for logits in output.stage_logits)
        return torch.lerp(second, first, self.options.first_stage_weight)

    def _second_stage(self, *inputs: Tensor | None) -> tuple[Tensor, Tensor]:
        q, a, attention = self.second(*inputs)
        return self.heads[-1](q, inputs[1], a, inputs[3]), attention

    def _factor(self, batch: Batch) -> Tensor | None:
        if self.options.wordnet == "off":
            return None
        assert batch.similarity is not None
        return batch.similarity + (self.options.wordnet == "boost")

    def _embed(self, text: Text) -> Tensor:
        x = self.embed(text)
        if self.options.srl:  # as in SemBERT: each predicate's tag is embedded, then all projected
            x = torch.cat([x, self.role_projection(self.role_embedding(text.roles).flatten(2))], -1)
        embedded: Tensor = self.dropout(x)
        return embedded


def _surer(
    first: Tensor, second: Tensor, attention: Tensor, skipped: Tensor | bool = False
) -> Output:
    early = (uncertainty(first) < uncertainty(second)) | skipped
    logits = torch.where(early.unsqueeze(1), first, second)
    return Output(logits, attention, stage=2 - early.long(), stage_logits=[first, second])


def uncertainty(logits: Tensor) -> Tensor:
    """Entropy, as a share of the most that it can be."""
    log_p = logits.float().log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1) / math.log(logits.shape[-1])
