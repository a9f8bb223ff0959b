"""A dataset's rows with the features that one run reads."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.core.errors import UserError
from pipeline.core.tables import read_about, read_table
from pipeline.features.tokens.words import read_words
from pipeline.learning.matcher.origins import feature_path


@dataclass(frozen=True)
class Dataset:
    pairs: pa.Table
    about: dict[str, Any]
    words: dict[str, list[str]]
    """Each text's words."""
    frames: dict[str, list[list[str]]] | None = None
    """Each text's role tags: one sequence a predicate."""
    similarity: NDArray[np.float32] | None = None
    """Every row's WordNet matrix, flattened and laid end to end."""

    def rows(self, split: str) -> NDArray[np.int64]:
        return np.flatnonzero(self.column("split") == split)

    def texts(self, *splits: str) -> list[str]:
        """The distinct texts of those splits."""
        chosen = np.isin(self.column("split"), splits)
        return list(dict.fromkeys([*self.column("left")[chosen], *self.column("right")[chosen]]))

    def column(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = self.pairs[name].to_numpy()
        return values


def load_dataset(name: str, needs: Collection[str], characters: bool = False) -> Dataset:
    """Reads a dataset with those of its roles and WordNet matrices that a model `needs`."""
    path = Path(f"data/pairs/{name}.parquet")
    pairs, words = read_table(path, "pairs"), read_words(name, characters)
    frames = similarity = None
    if "srl" in needs:
        roles = read_table(Path(feature_path("srl", name)), "roles")
        frames = dict(zip(roles["text"].to_pylist(), roles["tags"].to_pylist(), strict=True))
    if "wordnet" in needs:
        matrices = read_table(source := Path(feature_path("wordnet", name)), "similarity")
        if len(matrices) != len(pairs):
            raise UserError(f"{source} is of another version of {name}. Run `dvc repro`.")
        similarity = np.concatenate(
            [part.flatten().to_numpy() for part in matrices["matrix"].chunks]
        )
    return Dataset(pairs, read_about(path, "pairs"), words, frames, similarity)
