"""Divides a FAQ's questions into folds of known and asked ones. None is ever both."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.features.faq.bank import Bank, Question
from pipeline.features.faq.params import TRAFFIC
from pipeline.readers.spelling import wording

_QUICK = 50_000  # questions times answers, up to which ten fits of the heads take seconds


class Fold(NamedTuple):
    split: str
    """What its scores count for, `dev` or `test`; but real questions count as traffic."""
    known: tuple[int, ...]
    asked: list[int]


class Folds:
    """Questions go by number: first the bank's own, then those that were put to it."""

    def __init__(self, bank: Bank, others: Sequence[Question]) -> None:
        self.questions = [*bank.questions, *others]
        self._bank, self._words = bank, [wording(question.text) for question in self.questions]
        count = len(bank.questions)
        self.stored = {word: n for n, word in enumerate(self._words[:count])}
        """The FAQ's own questions, which it answers by looking them up."""
        rest = [n for n in range(count, len(self.questions)) if self._words[n] not in self.stored]
        by_split = {
            s: [n for n in rest if self.questions[n].split == s] for s in (TRAFFIC, "dev", "test")
        }
        self._traffic, self._examples, self._tests = by_split.values()
        # A large FAQ is not fitted ten times over for the sake of a few examples. They calibrate.
        teach = bank.too_small or self._traffic
        self._taught = [*self._examples, *self._traffic] if teach else []
        self._base = sorted({*bank.numbers(["train", "dev"]), *bank.irreplaceable})
        size = (len(self.questions) - len(self._tests)) * len(bank.answers)
        self._folds = 10 if size < _QUICK else 5

    def shipped(self) -> tuple[int, ...]:
        return self._known([*range(len(self._bank.questions)), *self._taught], [])

    def for_choosing(self) -> list[Fold]:
        """Asks dev; or, where that is too small, each question that has another in its place."""
        if self._bank.too_small:
            return self._cross_validated(self._replaceable())
        asked = [n for n in self._bank.numbers(["dev"]) if n not in self._bank.irreplaceable]
        return [self._fold("dev", asked + ([] if self._taught else self._examples))]

    def for_scoring(self) -> list[Fold]:
        asked = [n for n in self._bank.numbers(["test"]) if n not in self._bank.irreplaceable]
        real = [] if self._bank.too_small else self._cross_validated([])
        return [*self.for_choosing(), *real, self._fold("test", asked + self._tests)]

    def looked_up(self) -> list[int]:
        """Lists those that no fold asks, and that the FAQ answers from its own questions."""
        asked = {n for fold in self.for_scoring() for n in fold.asked}
        unasked = {*self._base} - asked if self._bank.too_small else self._bank.irreplaceable
        repeats = range(len(self._bank.questions), len(self.questions))
        return sorted(unasked) + [n for n in repeats if self._words[n] in self.stored]

    def _replaceable(self) -> list[int]:
        counts = Counter(answer for n in self._base for answer in self.questions[n].answers)

        def fair(question: Question) -> bool:
            given = question.split == "dev" and not question.from_training_file
            return given or self._bank.open_ended or any(counts[a] > 1 for a in question.answers)

        return [
            n for n in self._base if n not in self._bank.irreplaceable and fair(self.questions[n])
        ]

    def _cross_validated(self, numbers: list[int]) -> list[Fold]:
        """Deals each answer's questions out in turn, so that every fold knows the others."""
        folds: list[list[int]] = [[] for _ in range(self._folds)]
        turns, first = Counter[int](), dict[int, int]()
        for n in sorted(numbers, key=self._hash):
            turns[answer := self.questions[n].answers[0]] += 1
            folds[(first.setdefault(answer, self._hash(n)) + turns[answer]) % self._folds].append(n)
        for n in self._taught:
            folds[self._hash(n) % self._folds].append(n)
        return [self._fold("dev", fold) for fold in folds if fold]

    def _fold(self, split: str, asked: list[int]) -> Fold:
        return Fold(split, self._known([*self._base, *self._taught], asked), asked)

    def _known(self, numbers: list[int], asked: list[int]) -> tuple[int, ...]:
        """Takes each wording once, with its latest label, and none that is asked."""
        hidden = {self._words[n] for n in asked}
        return tuple({self._words[n]: n for n in numbers if self._words[n] not in hidden}.values())

    def _hash(self, number: int) -> int:
        return int.from_bytes(hashlib.sha256(self._words[number].encode()).digest()[:8])
