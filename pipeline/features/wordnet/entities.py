"""A dataset's words with their entities in a knowledge graph, as the graph stage stores them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from pipeline.core.formats import checked, read_json, require, stamped, write_json
from pipeline.features.wordnet.lexicon import Lexicon


@dataclass(frozen=True)
class Entities:
    words: list[str]
    candidates: NDArray[Any]  # [words, candidates] entity ids; 0 is padding
    vectors: NDArray[Any]  # [entities, size]
    neighbours: NDArray[Any]  # [entities, size] the mean vector of each one's neighbours
    names: list[str] = field(default_factory=list)
    """The names of all entities, from id 1, so that new words can be looked up."""

    def save(self, folder: Path) -> None:
        write_json(
            folder / "words.json", stamped("graph", {"words": self.words, "names": self.names})
        )
        arrays = {name: value for name, value in vars(self).items() if not isinstance(value, list)}
        save_file(arrays, folder / "entities.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Entities":
        about = checked(read_json(folder / "words.json"), "graph", folder)
        arrays = load_file(require(folder / "entities.safetensors"))
        return cls(about["words"], **arrays, names=about.get("names", []))


def candidates_of(
    words: Sequence[str], lexicon: Lexicon, ids: Mapping[str, int], most: int
) -> NDArray[np.int64]:
    """Gives each word's first senses, as [words, most]. `ids` are by part of speech and offset."""
    candidates = np.zeros((len(words), most), dtype=np.int64)
    for row, word in zip(candidates, words, strict=True):
        senses = list(dict.fromkeys(lexicon.synsets(word)))[:most]
        row[: len(senses)] = [ids["".join(sense)] for sense in senses]
    return candidates
