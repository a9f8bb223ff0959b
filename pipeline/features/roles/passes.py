"""Cuts sentences into passes that fit an encoder's window, and passes into padded batches."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.roles.tagger import UNMARKED, Sentences
from pipeline.core.progress import progress

Words = Sequence[str]

_MOST_PIECES = 100  # of one word; WordPiece itself gives up on longer words
_WIDTH_STEP = 4
_PIECES_ON_A_CPU, _PIECES_ON_A_GPU = 768, 8192  # in a batch


@dataclass(frozen=True)
class Pass:
    """Words `start` to `start + len(pieces)` of one sentence."""

    sentence: int
    start: int
    pieces: list[list[int]]
    predicate: int
    """A position in the sentence, or UNMARKED."""

    @property
    def stop(self) -> int:
        return self.start + len(self.pieces)

    def holds(self, positions: Sequence[int]) -> list[int]:
        return [position for position in positions if self.start <= position < self.stop]


@dataclass(frozen=True)
class Cutter:
    split: Callable[[list[str]], list[list[int]]]
    """Each word's piece ids."""
    opening: list[int]
    closing: list[int]
    padding: int
    unknown: int
    window: int

    @classmethod
    def of(cls, tokenizer: Any, positions: int) -> "Cutter":
        def split(words: list[str]) -> list[list[int]]:
            # Byte-level tokenizers need the space to see the start of a word; others ignore it.
            ids: list[list[int]] = tokenizer(
                [" " + word for word in words], add_special_tokens=False, split_special_tokens=True
            )["input_ids"]
            return ids

        inner, whole = split(["a"])[0], tokenizer(" a")["input_ids"]
        start = whole.index(inner[0])
        padding = tokenizer.pad_token_id or 0
        unknown = padding if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        window = min(positions, tokenizer.model_max_length)
        return cls(split, whole[:start], whole[start + len(inner) :], padding, unknown, window)

    @property
    def room(self) -> int:
        return self.window - len(self.opening) - len(self.closing)

    def _pieces(self, sentences: Sequence[Words]) -> Iterator[list[list[int]]]:
        words = list(dict.fromkeys(chain.from_iterable(sentences)))
        most = min(_MOST_PIECES, self.room)
        known = {
            word: ids[:most] or [self.unknown]
            for word, ids in zip(words, self.split(words) if words else [], strict=True)
        }
        return ([known[word] for word in sentence] for sentence in sentences)

    def unmarked(self, sentences: Sequence[Words]) -> list[Pass]:
        """Windows side by side, which cover every word once."""
        passes = []
        for index, pieces in enumerate(self._pieces(sentences)):
            start = used = 0
            for position, word in enumerate(pieces):
                if used + len(word) > self.room:
                    passes.append(Pass(index, start, pieces[start:position], UNMARKED))
                    start, used = position, 0
                used += len(word)
            if pieces:
                passes.append(Pass(index, start, pieces[start:], UNMARKED))
        return passes

    def marked(self, sentences: Sequence[Words], predicates: Sequence[Sequence[int]]) -> list[Pass]:
        """Makes one pass a predicate. A sentence that is too long loses its furthest words."""
        passes = []
        for index, pieces in enumerate(self._pieces(sentences)):
            edges = [0, *accumulate(map(len, pieces))]
            for predicate in predicates[index]:
                start, stop = 0, len(pieces)
                while edges[stop] - edges[start] > self.room:
                    if predicate - start > stop - 1 - predicate:
                        start += 1
                    else:
                        stop -= 1
                passes.append(Pass(index, start, pieces[start:stop], predicate))
        return passes

    def collate(self, passes: Sequence[Pass], width: int = 0) -> Sentences:
        """Pads passes to `width` pieces and as many words, or else to the longest pass."""
        ids, owners, firsts = [], [], []
        for item in passes:
            ids.append([*self.opening, *chain.from_iterable(item.pieces), *self.closing])
            owner = [word for word, pieces in enumerate(item.pieces) for _ in pieces]
            owners.append([-1] * len(self.opening) + owner + [-1] * len(self.closing))
            firsts.append(list(accumulate(map(len, item.pieces[:-1]), initial=len(self.opening))))
        pieces, first_piece = padded(ids, -1, width), padded(firsts, -1, width)
        return Sentences(
            pieces=pieces.where(pieces >= 0, self.padding),
            piece_mask=pieces >= 0,
            word_of_piece=padded(owners, -1, width),
            first_piece=first_piece.clamp(min=0),
            word_mask=first_piece >= 0,
            predicate=torch.tensor(
                [UNMARKED if p.predicate == UNMARKED else p.predicate - p.start for p in passes]
            ),
        )

    def batches(
        self, passes: list[Pass], label: str, device: torch.device
    ) -> Iterator[tuple[list[int], Sentences]]:
        """Yields each batch with its passes' numbers. A short one is filled with its last pass.

        Kernels round by shape. A pass's own length sets its batch's shape, so that its tags do not
        depend on what else is tagged, and can be cached.
        """
        by_width = defaultdict(list)
        for row, length in enumerate(lengths_of(passes)[:, 0].tolist()):
            whole = length + self.window - self.room
            by_width[min(whole + -whole % _WIDTH_STEP, self.window)].append(row)
        plan, pieces = [], _PIECES_ON_A_CPU if device.type == "cpu" else _PIECES_ON_A_GPU
        for width, rows in sorted(by_width.items()):
            size = max(1, pieces // width)
            rows += rows[-1:] * (-len(rows) % size)
            plan += [(rows[at : at + size], width) for at in range(0, len(rows), size)]
        for rows, width in progress(plan, label):
            yield rows, self.collate([passes[row] for row in rows], width)


def lengths_of(passes: Sequence[Pass]) -> np.ndarray[Any, np.dtype[np.int64]]:
    return np.array([sum(map(len, item.pieces)) for item in passes], dtype=np.int64).reshape(-1, 1)


def padded(rows: Sequence[Sequence[int]], filler: int, width: int = 0) -> Tensor:
    width = width or max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])


def whole_sentences(
    sentences: Sequence[Words], passes: Sequence[Pass], tags: Sequence[list[str]]
) -> list[list[list[str]]]:
    """Groups the passes' tags by sentence. Words outside a pass's window get O."""
    frames: list[list[list[str]]] = [[] for _ in sentences]
    for item, inner in zip(passes, tags, strict=True):
        after = len(sentences[item.sentence]) - item.stop
        frames[item.sentence].append(["O"] * item.start + inner + ["O"] * after)
    return frames
