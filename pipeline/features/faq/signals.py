"""The signals that a confidence is made of. Each has a name, and none changes the ranking."""

import math
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from pipeline.features.faq.parts import PARTS
from pipeline.features.faq.ranking import Ranking, Reranker
from pipeline.readers.spelling import folded

Signals = dict[str, float]
"""The first answer's score from each part and each signal, by name. One that is absent is 0."""
_WIDEST_LEAD = 15
_WORD = re.compile(r"[a-z0-9]+(?:[-.][a-z0-9]+)*")
_NUMBER = re.compile(r"[0-9]+")


class Signal(ABC):
    """Says something of a first answer. To add a signal, subclass this and list it in SIGNALS."""

    name: ClassVar[str]
    veto: ClassVar[float | None] = None
    """A signal that is not fitted multiplies the confidence by this, wherever it is not 0."""
    is_weighted: ClassVar[bool] = True
    """Whether it is a term of the logistic regression."""

    def __init__(self, wordings: dict[int, list[str]]) -> None:
        self.wordings = wordings

    @abstractmethod
    def __call__(self, ranking: Ranking) -> float: ...


class Lead(Signal):
    """The first answer's lead over all its rivals, the unanswerable questions among them."""

    name = "lead"

    def __call__(self, ranking: Ranking) -> float:
        first, rivals = ranking.scores[0], np.append(ranking.scores[1:], ranking.filtered_out)
        others = np.logaddexp.reduce(rivals, initial=first - _WIDEST_LEAD)
        if ranking.over_unanswerable is not None:
            others = np.logaddexp(others, first - min(ranking.over_unanswerable, _WIDEST_LEAD))
        return float(first - others)


class LeadOverUnanswerable(Signal):
    """The first answer's lead over the unanswerable questions alone."""

    name = "over_unanswerable"

    def __call__(self, ranking: Ranking) -> float:
        return float(min(ranking.over_unanswerable or 0, _WIDEST_LEAD))


class OtherCode(Signal):
    """Notices a question about "Leaf 14" whose first answer is about "Leaf 12".

    To an encoder the two are nearly the same text. An answer is about a code that half of its
    questions have, and no other of that form. So one that has many order numbers is about none.
    """

    name = "other_code"
    veto = 0.4  # which keeps the confidence below the default threshold
    is_weighted = False

    def __init__(self, wordings: dict[int, list[str]]) -> None:
        super().__init__(wordings)
        self._counts: dict[int, Counter[str]] = {}

    def __call__(self, ranking: Ranking) -> float:
        if not (asked := _codes(ranking.question)):
            return 0.0
        wordings = self.wordings.get(first := int(ranking.answers[0]), [])
        if first not in self._counts:
            self._counts[first] = Counter(code for text in wordings for code in _codes(text))
        counts = self._counts[first]
        strange = {*map(_form, asked - counts.keys())}
        forms = Counter(_form(code) for code, n in counts.items() if n < len(wordings))
        differs = any(
            _form(code) in strange
            and (n == len(wordings) or (2 * n >= len(wordings) and forms[_form(code)] == 1))
            for code, n in counts.items()
            if code not in asked
        )
        return float(differs)


class NearMiss(Signal):
    """The check's probability that the question only looks like the first answer's.

    A near miss leads its rivals by far, which no term of a sum could outweigh. So the confidence
    is multiplied by the probability that it is none.
    """

    name = "near_miss"
    is_weighted = False

    def __call__(self, ranking: Ranking) -> float:
        return ranking.near_miss


def _codes(text: str) -> set[str]:
    return {word for word in _WORD.findall(folded(text)) if _NUMBER.search(word)}


def _form(code: str) -> str:
    return _NUMBER.sub("0", code)


SIGNALS: list[type[Signal]] = [Lead, LeadOverUnanswerable, OtherCode, NearMiss]


def fitted_names() -> list[str]:
    """Names what a calibration has weights for: each part, and most signals."""
    return [*PARTS, Reranker.name, *(signal.name for signal in SIGNALS if signal.is_weighted)]


def veto_factor(signals: Signals) -> float:
    """Gives the share of a confidence that the vetoes leave."""
    return math.prod(s.veto for s in SIGNALS if s.veto is not None and signals.get(s.name))


class SignalReader:
    """Works out all signals of a ranking, for a FAQ that knows some questions."""

    def __init__(self, questions: Iterable[tuple[str, Sequence[int]]]) -> None:
        """Each known question comes with its answers."""
        self.wordings: dict[int, list[str]] = defaultdict(list)
        for text, answers in questions:
            for answer in answers:
                self.wordings[answer].append(text)
        self._signals = [signal(self.wordings) for signal in SIGNALS]

    def __call__(self, ranking: Ranking) -> Signals:
        return ranking.parts | {signal.name: signal(ranking) for signal in self._signals}
