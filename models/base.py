"""What every matching model takes and gives.

A model is one file of this folder, with a dataclass `Options` and one subclass of `Matcher`.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Text:
    """One side of a batch. Rows are padded on the right, to a width of at least one."""

    words: Tensor  # [batch, words] ids; 0 is padding
    mask: Tensor  # [batch, words] true at real words
    roles: Tensor | None = None  # [batch, words, predicates] tag ids


@dataclass(frozen=True)
class Batch:
    left: Text
    right: Text
    similarity: Tensor | None = None  # [batch, left words, right words] from WordNet


@dataclass(frozen=True)
class Output:
    logits: Tensor  # [batch, classes]
    attention: Tensor | None = None  # [batch, left words, right words]; rows sum to one
    stage: Tensor | None = None  # [batch] which stage answered, from 1
    stage_logits: list[Tensor] = field(default_factory=list)


@dataclass(frozen=True)
class Inputs:
    """What a model is built for."""

    vectors: Tensor  # [vocabulary, size]; row 0 is padding
    classes: int
    role_tags: int = 0
    predicates: int = 0


@dataclass(frozen=True)
class BaseOptions:
    """A run's `options` in params.yaml. Sizes are positive, and dropout rates are below one."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if type(value) is int and value < 1:
                raise ValueError(f"`{name}` must be at least 1")
            if name.endswith("dropout") and not 0 <= value < 1:
                raise ValueError(f"`{name}` must be at least 0 and below 1")

    @property
    def needs(self) -> set[str]:
        """The slots of a run's `needs` that the model reads."""
        return {"vectors"}


class Matcher(nn.Module):
    """Built as `Model(options, inputs)`; maps a `Batch` to an `Output`."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(inputs.vectors), inputs.vectors.shape[1], padding_idx=0)
        self.embedding.weight = nn.Parameter(inputs.vectors.clone(), requires_grad=False)

    def embed(self, text: Text) -> Tensor:
        """[batch, words, size], with zeros for padding, in the precision of the layers after it."""
        vectors: Tensor = self.embedding(text.words)
        device = vectors.device.type
        mixed = torch.is_autocast_enabled(device)
        return vectors.to(torch.get_autocast_dtype(device)) if mixed else vectors

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(output.logits.float(), labels)
