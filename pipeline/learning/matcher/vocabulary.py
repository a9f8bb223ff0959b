"""A run's words, characters and role tags, and the vectors of words that have none."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from pipeline.features.vectors.store import Vectors
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.params import RunParams

_LETTERS = 16  # of a word, for the models that read characters


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    """The words by id. The first is padding."""
    role_tags: list[str]
    """The tags by id. The first is O, which also stands for one that training never saw."""
    unknown_scale: float
    """The standard deviation of an unknown word's vector."""
    characters: str = ""
    """Those of the training texts; their ids start at 1."""
    rarity: list[float] = field(default_factory=list)
    """Each word's IDF as a share of an unseen word's, or 0 for punctuation."""

    def spellings(self, only: Iterable[int] | None = None) -> np.ndarray:
        """[words, letters] character ids, for all words or `only` some.

        Characters that training never saw are left out.
        """
        number = {character: index for index, character in enumerate(self.characters, 1)}
        ids = np.zeros((len(self.words), _LETTERS), dtype=np.int32)
        for row in range(len(self.words)) if only is None else only:
            known = [number[letter] for letter in self.words[row] if letter in number][:_LETTERS]
            ids[row, : len(known)] = known
        return ids

    def extended(self, seen: Iterable[str], size: int) -> tuple["Vocabulary", Tensor]:
        """With the words that it lacks; and their vectors."""
        new = sorted(set(seen) - set(self.words))
        rarity = [*self.rarity, *(float(_is_term(word)) for word in new)] if self.rarity else []
        grown = replace(self, words=[*self.words, *new], rarity=rarity)
        return grown, unknown_vectors(new, size, self.unknown_scale)


def unknown_vectors(words: Sequence[str], size: int, scale: float) -> Tensor:
    """Drawn from each word's own hash: a word gets the same vector wherever it turns up."""
    data = b"".join(hashlib.shake_128(word.encode()).digest(2 * size) for word in words)
    uniform = np.frombuffer(data, "<i2").reshape(len(words), size) / 2**15
    return torch.from_numpy(uniform * scale * 3**0.5).float()


def build_vocabulary(
    vectors: Vectors, dataset: Dataset, params: RunParams
) -> tuple[Vocabulary, Tensor]:
    """Every word that has a vector, then the dataset's other words; and the table of vectors."""
    size, training = vectors.matrix.shape[1], dataset.texts("train")
    frames = [dataset.frames[text] for text in training] if dataset.frames else []
    tags = {tag for sequences in frames for sequence in sequences for tag in sequence}
    spelt = set(chain.from_iterable(dataset.words[text] for text in training))
    known = Vocabulary(
        words=["", *vectors.words],
        role_tags=["O", *sorted(tags - {"O"})],
        unknown_scale=float(vectors.matrix.std())
        if size and params.unknown_words == "random"
        else 0,
        characters="".join(sorted(set("".join(spelt)))),
    )
    whole, unknown = known.extended(chain.from_iterable(dataset.words.values()), size)
    counted = [dataset.words[text] for text in dataset.texts(*params.idf_splits)]
    table = torch.cat([torch.zeros(1, size), torch.tensor(vectors.matrix), unknown])
    return replace(whole, rarity=_rarities(whole.words, counted)), table


def _rarities(words: list[str], texts: list[list[str]]) -> list[float]:
    holding = Counter(word for text in texts for word in set(text))

    def idf(count: int) -> float:
        return math.log((len(texts) + 1) / (count + 0.5))

    return [max(1e-4, round(idf(holding[word]) / idf(0), 4)) * _is_term(word) for word in words]


def _is_term(word: str) -> bool:
    return any(map(str.isalnum, word))
