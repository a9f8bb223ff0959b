"""A dataset as tensors on the device, from which batches are gathered."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.base import Batch, Text
from models.layers.overlap import Match
from pipeline.compute.buckets import Rows
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.pieces import PairPieces
from pipeline.learning.matcher.vocabulary import Vocabulary


@dataclass(frozen=True)
class Limits:
    left: int
    right: int
    predicates: int


class Widths(NamedTuple):
    """The words that a batch's two sides are padded to, and the letters that its words are."""

    left: int
    right: int
    letters: int


class Examples:
    """Each distinct text is stored once, unpadded. Position 0 of each store is padding."""

    def __init__(
        self,
        dataset: Dataset,
        vocabulary: Vocabulary,
        limits: Limits,
        device: torch.device,
        tokenizer: Any = None,
        apart: bool = False,
    ) -> None:
        self.device = device
        word_id = {word: index for index, word in enumerate(vocabulary.words)}
        text_id = {text: index for index, text in enumerate(dataset.words)}
        sides = [[text_id[text] for text in dataset.column(side)] for side in ("left", "right")]
        texts = np.array(sides, dtype=np.int64).T  # [rows, 2]
        sizes = np.array([len(words) for words in dataset.words.values()], dtype=np.int64)
        whole = sizes[texts]

        self.lengths: Rows = np.minimum(whole, [limits.left, limits.right])
        self.truncated = int((whole > self.lengths).any(1).sum())
        self.labels = self._stored(dataset.column("label"))
        self._lengths = self._stored(self.lengths)
        self._starts = self._stored(_starts(sizes)[texts])
        self._words = self._stored([0, *(word_id[w] for ws in dataset.words.values() for w in ws)])
        self._rarity = self._stored(vocabulary.rarity or [0.0] * len(vocabulary.words))
        spellings = vocabulary.spellings({word_id[w] for ws in dataset.words.values() for w in ws})
        self._spellings = self._stored(spellings)
        spelt = dict(zip(vocabulary.words, np.count_nonzero(spellings, 1).tolist(), strict=True))
        longest = [max(map(spelt.__getitem__, ws), default=0) for ws in dataset.words.values()]
        self._longest_word = np.array(longest, dtype=np.int64)[texts].max(1)
        self._pieces = self._roles = self._similarity = None
        self._apart: list[PairPieces] = []
        self.sizes = self.lengths
        """What a row costs, by which batches are made."""
        if tokenizer is not None:
            words = list(dataset.words.values())
            kept = [(words[a][: limits.left], words[b][: limits.right]) for a, b in texts.tolist()]
            if apart:
                alone = ([(pair[side],) for pair in kept] for side in (0, 1))
                self._apart = [PairPieces(own, tokenizer, device) for own in alone]
                self.sizes = np.concatenate([own.sizes for own in self._apart], 1)
            else:
                self._pieces = PairPieces(kept, tokenizer, device)
                self.sizes = self._pieces.sizes
        if dataset.frames is not None:
            self._roles = self._stored(_role_ids(dataset, vocabulary, limits.predicates, sizes))
        if dataset.similarity is not None:
            self._similarity = self._stored(np.insert(dataset.similarity, 0, 0))
            self._matrix_starts = self._stored(_starts(whole.prod(1)))
            self._matrix_widths = self._stored(whole[:, 1])

    def batch(self, rows: Rows, swapped: bool = False) -> tuple[Batch, Tensor]:
        """The rows' inputs and labels. `swapped` exchanges each row's two texts."""
        index = torch.from_numpy(rows).to(self.device, non_blocking=True)
        batch = self.gather(index, self.widths(rows), swapped)
        if self._apart:
            pieces = [side.batch(rows, index, False) for side in self._apart]
            first, second = pieces[::-1] if swapped else pieces
            batch = Batch(replace(batch.left, pieces=first), replace(batch.right, pieces=second))
        elif self._pieces is not None:
            batch = replace(batch, pieces=self._pieces.batch(rows, index, swapped))
        return batch, self.labels[index]

    def widths(self, rows: Rows) -> Widths:
        """They come from the host's copy of the lengths, so that a GPU is never waited for."""
        left, right = self.lengths[rows].max(0).tolist()
        return Widths(max(1, left), max(1, right), max(1, int(self._longest_word[rows].max())))

    def rounded_widths(self, rows: Rows) -> Widths:
        """Pads a little more, so that batches come in few shapes."""
        left, right, _ = self.widths(rows)
        return Widths(_rounded_up(left), _rounded_up(right), self._spellings.shape[1])

    def gather(self, index: Tensor, widths: Widths, swapped: bool = False) -> Batch:
        """Gathers all of a batch but its word pieces, on the device alone."""
        i, j = (torch.arange(width, device=self.device) for width in widths[:2])
        left, right = (
            self._text(index, 0, i, widths.letters),
            self._text(index, 1, j, widths.letters),
        )
        left, right = self._matched(left, right), self._matched(right, left)
        if swapped:
            return Batch(right, left)
        similarity = None
        if self._similarity is not None:
            start, width = self._matrix_starts[index], self._matrix_widths[index]
            cells = start.view(-1, 1, 1) + width.view(-1, 1, 1) * i.view(-1, 1) + j
            similarity = self._similarity[cells * (left.mask[:, :, None] & right.mask[:, None])]
        return Batch(left, right, similarity)

    def _text(self, index: Tensor, side: int, steps: Tensor, letters: int) -> Text:
        mask = steps < self._lengths[index, side].unsqueeze(1)
        positions = (self._starts[index, side].unsqueeze(1) + steps) * mask
        roles = None if self._roles is None else self._roles[positions].long()
        words = self._words[positions]
        return Text(words, mask, roles, self._spellings[:, :letters][words].long())

    def _matched(self, text: Text, other: Text) -> Text:
        words, rarity = text.words.unsqueeze(2), self._rarity[text.words]
        found = (words == other.words.unsqueeze(1)).any(2) & text.mask
        first = ~(words == words.mT).tril(-1).any(2) & (rarity > 0)
        return replace(text, match=Match(found.float(), rarity, first.float()))

    def _stored(self, values: object) -> Tensor:
        return torch.tensor(values, device=self.device)


def _rounded_up(width: int) -> int:
    """Gives the next of 4, 8, … 32, 40, … 64, 80, … 128, 160, …"""
    step = max(4, 1 << max(0, (width - 1).bit_length() - 3))
    return -(-width // step) * step


def _starts(sizes: Rows) -> Rows:
    return np.cumsum(sizes) - sizes + 1


def _role_ids(dataset: Dataset, vocabulary: Vocabulary, predicates: int, sizes: Rows) -> np.ndarray:
    """[words, predicates]. The frames that cover the most words come first; the rest are cut."""
    assert dataset.frames is not None
    tag_id = {tag: index for index, tag in enumerate(vocabulary.role_tags)}
    ids = np.zeros((sizes.sum() + 1, predicates), dtype=np.int16)
    for text, start in zip(dataset.words, _starts(sizes), strict=True):
        widest = sorted(dataset.frames[text], key=lambda tags: tags.count("O"))[:predicates]
        for slot, tags in enumerate(widest):
            ids[start : start + len(tags), slot] = [tag_id.get(tag, 0) for tag in tags]
    return ids
