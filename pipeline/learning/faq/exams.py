"""Which questions a FAQ knows while it is asked which others. None is ever both."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.features.faq.bank import Bank, Question
from pipeline.features.faq.params import TRAFFIC
from pipeline.readers.spelling import wording

_QUICK = 50_000  # questions times answers, up to which ten fits of the heads take seconds


class Exam(NamedTuple):
    split: str
    """What its scores count for, `dev` or `test`; but real questions count as traffic."""
    known: tuple[int, ...]
    asked: list[int]


class Exams:
    """Questions go by number: first the bank's own, then those that were put to it."""

    def __init__(self, bank: Bank, others: Sequence[Question]) -> None:
        self.questions = [*bank.questions, *others]
        self._bank, self._words = bank, [wording(one.text) for one in self.questions]
        own = len(bank.questions)
        self.stored = {word: n for n, word in enumerate(self._words[:own])}
        """The FAQ's own questions, which it answers by looking them up."""
        rest = [n for n in range(own, len(self.questions)) if self._words[n] not in self.stored]
        by_split = {
            s: [n for n in rest if self.questions[n].split == s] for s in (TRAFFIC, "dev", "test")
        }
        self._traffic, self._examples, self._tests = by_split.values()
        # A large FAQ is not fitted ten times over for the sake of a few examples. They calibrate.
        teach = bank.too_small or self._traffic
        self._taught = [*self._examples, *self._traffic] if teach else []
        self._base = sorted({*bank.numbers(["train", "dev"]), *bank.irreplaceable})
        self._folds = 10 if len(self.questions) * len(bank.answers) < _QUICK else 5

    def shipped(self) -> tuple[int, ...]:
        return self._known([*range(len(self._bank.questions)), *self._taught], [])

    def for_choosing(self) -> list[Exam]:
        """Asks dev; or, where that is too small, each question that has another in its place."""
        if self._bank.too_small:
            return self._crossed(self._replaceable())
        asked = [n for n in self._bank.numbers(["dev"]) if n not in self._bank.irreplaceable]
        return [self._exam("dev", asked + ([] if self._taught else self._examples))]

    def for_scoring(self) -> list[Exam]:
        asked = [n for n in self._bank.numbers(["test"]) if n not in self._bank.irreplaceable]
        real = [] if self._bank.too_small else self._crossed([])
        return [*self.for_choosing(), *real, self._exam("test", asked + self._tests)]

    def looked_up(self) -> list[int]:
        """Lists those that no exam asks, and that the FAQ answers from its own questions."""
        asked = {n for exam in self.for_scoring() for n in exam.asked}
        unasked = {*self._base} - asked if self._bank.too_small else self._bank.irreplaceable
        repeats = range(len(self._bank.questions), len(self.questions))
        return sorted(unasked) + [n for n in repeats if self._words[n] in self.stored]

    def _replaceable(self) -> list[int]:
        counts = Counter(answer for n in self._base for answer in self.questions[n].answers)

        def fair(one: Question) -> bool:
            given = one.split == "dev" and not one.cut
            return given or self._bank.open_ended or any(counts[a] > 1 for a in one.answers)

        return [
            n for n in self._base if n not in self._bank.irreplaceable and fair(self.questions[n])
        ]

    def _crossed(self, own: list[int]) -> list[Exam]:
        """Deals each answer's questions out in turn, so that every fold knows the others."""
        folds: list[list[int]] = [[] for _ in range(self._folds)]
        turns, first = Counter[int](), dict[int, int]()
        for n in sorted(own, key=self._lot):
            turns[answer := self.questions[n].answers[0]] += 1
            folds[(first.setdefault(answer, self._lot(n)) + turns[answer]) % self._folds].append(n)
        for n in self._taught:
            folds[self._lot(n) % self._folds].append(n)
        return [self._exam("dev", fold) for fold in folds if fold]

    def _exam(self, split: str, asked: list[int]) -> Exam:
        return Exam(split, self._known([*self._base, *self._taught], asked), asked)

    def _known(self, numbers: list[int], asked: list[int]) -> tuple[int, ...]:
        """Takes each wording once, with its latest label, and none that is asked."""
        hidden = {self._words[n] for n in asked}
        return tuple({self._words[n]: n for n in numbers if self._words[n] not in hidden}.values())

    def _lot(self, number: int) -> int:
        return int.from_bytes(hashlib.sha256(self._words[number].encode()).digest()[:8])
