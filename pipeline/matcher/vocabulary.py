"""A run's words and role tags, and the vectors of words that have none."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pipeline.vectors import Vectors


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    """By id. The first is padding."""
    role_tags: list[str]
    """By id. The first is O, which also stands for a tag that training never saw."""
    unknown_scale: float
    """The standard deviation of an unknown word's vector."""


def unknown_vectors(words: Sequence[str], size: int, scale: float) -> Tensor:
    """Drawn from each word's own hash: a word gets the same vector wherever it turns up."""
    data = b"".join(hashlib.shake_128(word.encode()).digest(2 * size) for word in words)
    uniform = np.frombuffer(data, "<i2").reshape(len(words), size) / 2**15
    return torch.from_numpy(uniform * scale * 3**0.5).float()


def build_vocabulary(
    vectors: Vectors, seen: Iterable[str], role_tags: Iterable[str], random_unknown: bool
) -> tuple[Vocabulary, Tensor]:
    """Every word that has a vector, then the dataset's other words; and the table of vectors."""
    size = vectors.matrix.shape[1]
    unknown = sorted(set(seen) - set(vectors.words))
    scale = float(vectors.matrix.std()) if random_unknown else 0.0
    table = torch.cat(
        [torch.zeros(1, size), torch.tensor(vectors.matrix), unknown_vectors(unknown, size, scale)]
    )
    tags = ["O", *sorted(set(role_tags) - {"O"})]
    return Vocabulary(["", *vectors.words, *unknown], tags, scale), table
