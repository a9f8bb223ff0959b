"""Gives a loaded model, for one call, what it would have had if those words were in its dataset."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import torch

from models.base import Matcher
from models.layers.knowledge import Entities
from pipeline.features.vectors.reserve import RESERVE, Reserve
from pipeline.features.wordnet.entities import candidates_of
from pipeline.features.wordnet.lexicon import Lexicon
from pipeline.learning.matcher.store import read_entity_names
from pipeline.learning.matcher.vocabulary import Vocabulary


class NewWords:
    def __init__(self, model: Matcher, vocabulary: Vocabulary, folder: Path) -> None:
        self._model, self._vocabulary = model, vocabulary
        self._vectors = model.embedding.weight.data
        self._reserve = Reserve.load(folder / RESERVE) if (folder / RESERVE).exists() else None
        self._entity_ids = {name: n for n, name in enumerate(read_entity_names(folder), 1)}
        self._lookups = {
            part: part.candidates for part in model.modules() if isinstance(part, Entities)
        }

    def admit(self, seen: Iterable[str]) -> Vocabulary:
        """Returns the vocabulary by which the model now reads, in which new words come last."""
        vocabulary, vectors = self._vocabulary.extended(seen, self._vectors.shape[1])
        new = vocabulary.words[len(self._vectors) :]
        known = self._reserve.vectors(new) if self._reserve else {}
        for row, word in enumerate(new):
            if word in known:
                vectors[row] = torch.from_numpy(known[word])
        self._model.embedding.weight.data = torch.cat([self._vectors, vectors.to(self._vectors)])
        for part, trained in self._lookups.items() if new and self._entity_ids else ():
            added = candidates_of(new, self._lexicon, self._entity_ids, trained.shape[1])
            part.candidates = torch.cat([trained, torch.from_numpy(added).to(trained)])
        return vocabulary

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon()
