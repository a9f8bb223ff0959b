"""What every matching model takes and gives.

A model is one file of this folder, with a dataclass `Options` and one subclass of `Matcher`.
"""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from models.layers.overlap import WORD_FEATURES, Match, OverlapHead, word_features


class Pieces(NamedTuple):
    """One text, or both as one sequence, for a pretrained encoder. Each is [batch, pieces]."""

    ids: Tensor
    types: Tensor
    mask: Tensor


@dataclass(frozen=True)
class Text:
    """One side of a batch. Rows are padded on the right, to a width of at least one."""

    words: Tensor  # [batch, words] ids; 0 is padding
    mask: Tensor  # [batch, words] true at real words
    roles: Tensor | None = None  # [batch, words, predicates] tag ids
    characters: Tensor | None = None  # [batch, words, characters] ids; 0 is padding
    match: Match | None = None
    pieces: Pieces | None = None  # for a model that needs `apart`


@dataclass(frozen=True)
class Batch:
    left: Text
    right: Text
    similarity: Tensor | None = None  # [batch, left words, right words] from WordNet
    pieces: Pieces | None = None


@dataclass(frozen=True)
class Output:
    logits: Tensor  # [batch, classes]
    attention: Tensor | None = None  # [batch, left words, right words]; rows sum to one
    stage: Tensor | None = None  # [batch] which stage answered, from 1
    stage_logits: list[Tensor] = field(default_factory=list)


class Graph(NamedTuple):
    """The knowledge graph's entities that the vocabulary can name. Entity 0 is padding."""

    candidates: Tensor  # [vocabulary, candidates] entity ids
    entities: Tensor  # [entities, size]
    neighbours: Tensor  # [entities, size] the mean vector of each one's neighbours


@dataclass(frozen=True)
class Inputs:
    """What a model is built for."""

    vectors: Tensor  # [vocabulary, size]; row 0 is padding
    classes: int
    role_tags: int = 0
    predicates: int = 0
    characters: int = 0
    match_features: bool = False
    graph: Graph | None = None
    encoder: nn.Module | None = None

    @property
    def size(self) -> int:
        """The width of what `Matcher.embed` gives for a word."""
        return self.vectors.shape[1] + WORD_FEATURES * self.match_features


@dataclass(frozen=True)
class BaseOptions:
    """A run's `options` in params.yaml. Sizes are positive, and dropout rates are below one."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            if option.type in (int, int | None) and value is not None and value < 1:
                raise ValueError(f"`{name}` must be at least 1")
            if name.endswith("dropout") and not 0 <= value < 1:
                raise ValueError(f"`{name}` must be at least 0 and below 1")

    @property
    def needs(self) -> set[str]:
        """Names what the model reads: `vectors`, `srl`, `wordnet`, `graph` or an `encoder`.

        With `apart` too, that encoder takes each text alone.
        """
        return {"vectors"}


class Matcher(nn.Module):
    """Built as `Model(options, inputs)`; maps a `Batch` to an `Output`."""

    replayable: ClassVar[bool] = False
    """Whether a training step can be replayed as a CUDA graph, which is several times as fast.

    It can if the operations depend on the batch's shapes alone: no `.item()`, no indexing by a
    mask, no branch on a tensor's values, and no counter or random draw in Python.
    """

    def __init__(self, inputs: Inputs) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(inputs.vectors), inputs.vectors.shape[1], padding_idx=0)
        self.embedding.weight = nn.Parameter(inputs.vectors.clone(), requires_grad=False)
        self.overlap = OverlapHead(inputs.classes) if inputs.match_features else None

    def embed(self, text: Text) -> Tensor:
        """[batch, words, size], with zeros for padding, in the precision of the layers after it."""
        vectors: Tensor = self.embedding(text.words)
        if self.overlap is not None:
            assert text.match is not None
            vectors = torch.cat([vectors, word_features(text.match)], -1)
        device = vectors.device.type
        mixed = torch.is_autocast_enabled(device)
        return vectors.to(torch.get_autocast_dtype(device)) if mixed else vectors

    def prior(self, batch: Batch) -> Tensor | int:
        """What `match_features` adds to the logits."""
        return 0 if self.overlap is None else self.overlap(batch.left.match, batch.right.match)

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        """`labels` are classes; or, with a teacher or class weights, a matrix [batch, classes]."""
        return nn.functional.cross_entropy(output.logits.float(), labels)
