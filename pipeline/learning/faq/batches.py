"""Batches the texts that an encoder is tuned on, and says which belong together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Unit = tuple[int, int]
"""Two texts that belong together: two wordings, or a question and its answer."""
_CHAIN = 4  # units that follow one another's mined negatives, before a fresh start


class TrainingTexts:
    def __init__(
        self, right: Iterable[tuple[str, str]], negatives: Iterable[tuple[str, str]]
    ) -> None:
        """`right` has questions with their answers, `negatives` with texts that do not fit."""
        numbers: dict[str, int] = {}
        self._wordings: dict[int, list[int]] = defaultdict(list)
        self._answers: dict[int, set[int]] = defaultdict(set)
        for pair in dict.fromkeys(right):
            question, answer = (numbers.setdefault(text, len(numbers)) for text in pair)
            self._wordings[answer].append(question)
            self._answers[question].add(answer)
            self._answers[answer].add(answer)
        self._negatives: dict[int, list[int]] = defaultdict(list)
        for asked, text in negatives:
            self._negatives[numbers[asked]].append(numbers[text])
        self.texts = list(numbers)

    def is_answer(self, text: int) -> bool:
        return text in self._wordings

    def batches(self, size: int, random: np.random.Generator) -> list[list[int]]:
        """Draws one epoch, in which each text comes about once.

        A mined negative enters a batch with its own unit, so it costs no further encoding.
        """
        units = list(self._units(random))
        holding = defaultdict(list)
        for number, unit in enumerate(units):
            for text in unit:
                holding[text].append(number)
        order: dict[int, None] = {}
        for number in random.permutation(len(units)).tolist():
            for _ in range(_CHAIN):
                if number in order:
                    break
                order[number] = None
                mined = (text for t in units[number] for text in self._negatives.get(t, ()))
                free = [n for text in mined for n in holding[text] if n not in order]
                number = free[random.integers(len(free))] if free else number
        parts = np.array_split(list(order), -(-len(order) // size))
        batches = [list(dict.fromkeys(t for n in part for t in units[n])) for part in parts]
        return [batches[n] for n in random.permutation(len(batches))]

    def relations(self, batch: list[int]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Gives two [texts, texts] masks: which belong together, and which are compared at all.

        Texts that share a right answer belong together, so neither is the other's negative.
        """
        answers = [self._answers[text] for text in batch]
        together = np.array([[not a.isdisjoint(b) for b in answers] for a in answers])
        is_answer = np.array([*map(self.is_answer, batch)])
        compared = ~np.eye(len(batch), dtype=bool) & ~(is_answer[:, None] & is_answer)
        together &= compared
        # Where a question is only to find an answer, other questions are no rivals to it.
        has_wording = (together & ~is_answer).any(1)
        return together, compared & (has_wording[:, None] | is_answer)

    def _units(self, random: np.random.Generator) -> Iterator[Unit]:
        for answer, wordings in self._wordings.items():
            texts = random.permutation([answer, *wordings]).tolist()
            yield from zip(texts[::2], [*texts[1::2], texts[0]], strict=False)
