"""What a source of vectors knows beyond the dataset's words.

Dev and test words get their vectors from the source, so new text must get the same. Else a run
would score better than it answers.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from pipeline.core.formats import checked, read_json, stamped, write_json

RESERVE = "reserve"
"""Its subfolder, beside a dataset's vectors and in a run's model."""
_VERSION = 2  # the first had no `length`


def with_length(vectors: NDArray[np.float32], length: float | None) -> NDArray[np.float32]:
    """Scales each vector to that length, if there is one. A vector of zeros stays as it is."""
    if length is None:
        return vectors
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors * length / np.where(lengths > 0, lengths, 1), np.float32)


@dataclass(frozen=True)
class Reserve:
    """A word's vector is the mean of its parts' rows."""

    kind: Literal["pieces", "subwords", "words"]
    settings: dict[str, Any]
    """`pieces`: the `tokenizer` and its `unknown` id. `subwords`: the `lengths` of the runs of
    characters, the number of `buckets`, and the `trained` ones, a row each, after which one row
    stands for all others. `words`: the `words`, a row each."""
    table: NDArray[Any]
    length: float | None = None
    """The length that each vector is scaled to, if they all have one."""

    def vectors(self, words: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """Makes vectors for those words that have a known part."""
        parts = {word: self.table[rows] for word in words if (rows := self._rows(word))}
        return {w: with_length(p.mean(0, dtype=np.float32), self.length) for w, p in parts.items()}

    def moved(self, origin: NDArray[Any] | float, factor: float, length: float | None) -> "Reserve":
        return replace(self, table=(self.table - origin) * factor, length=length)

    def save(self, folder: Path) -> None:
        about = {"kind": self.kind, "settings": self.settings, "length": self.length}
        write_json(folder / "about.json", stamped("reserve", about, _VERSION))
        save_file({"table": self.table.astype(np.float16)}, folder / "table.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Reserve":
        about = checked(read_json(folder / "about.json"), "reserve", folder, _VERSION)
        table = load_file(folder / "table.safetensors")["table"]
        return cls(about["kind"], about["settings"], table, about.get("length"))

    def _rows(self, word: str) -> list[int]:
        if self.kind == "words":
            return [self._row_of[word]] if word in self._row_of else []
        if self.kind == "subwords":
            from gensim.models.fasttext import ft_ngram_hashes

            buckets = ft_ngram_hashes(word, *self.settings["lengths"], self.settings["buckets"])
            return [self._row_of.get(bucket, -1) for bucket in buckets]
        pieces = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        return [piece for piece in pieces if piece != self.settings["unknown"]]

    @cached_property
    def _row_of(self) -> dict[Any, int]:
        keys = self.settings["words" if self.kind == "words" else "trained"]
        return {key: row for row, key in enumerate(keys)}

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        plain = self.settings["tokenizer"] | {"truncation": None, "padding": None}
        tokenizer = Tokenizer.from_str(json.dumps(plain))
        tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text
        return tokenizer
