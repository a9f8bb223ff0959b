"""Compares the words of a question with those of an entry, by their rarity and by WordNet."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from pipeline.features.faq.encoder import plain
from pipeline.features.wordnet.lexicon import Lexicon, Synset

_WORD = regex.compile(r"[\p{L}\p{N}]+(?:['’][\p{L}]+)?[+#]*")
_COMMON_SENSES = 3
_WORDS_READ = 64


class Word(NamedTuple):
    rarity: float
    """From 0 for the language's commonest words, to 1 for a name or a term."""
    meanings: frozenset[str | Synset]
    """Its spelling, its base forms and its common senses. Words that share one count as alike."""
    antonyms: frozenset[Synset]


class Difference(NamedTuple):
    """How a question differs from the entry's wording that it is most like."""

    wording: str
    length: int
    """The number of that wording's different words."""
    likeness: float
    """The share of the two texts' words that both have."""
    rare_likeness: float
    """The same, where a rare word counts for more."""
    added: list[Word]
    """The question's words that none of the entry's wordings has."""
    dropped: list[tuple[Word, float]]
    """The wording's words that the question lacks, each with the share of wordings that have it."""


class Comparer:
    """Threads may share one."""

    def __init__(self, rarity: Callable[[str], float]) -> None:
        self._rarity, self._lexicon = rarity, Lexicon()
        self._word = lru_cache(2**15)(self._look_up)
        self._meanings = lru_cache(2**11)(lambda text: _united(self._words(text)))

    def __call__(self, question: str, wordings: Sequence[str]) -> Difference:
        asked, held = self._words(question), [*map(self._meanings, wordings)]

        def shared(number: int) -> tuple[float, int]:
            both = (word for word in asked if not word.meanings.isdisjoint(held[number]))
            return _weight(both), -len(wordings[number])

        nearest, meant = max(range(len(held)), key=shared), _united(asked)
        known = self._words(wordings[nearest])
        new = [word for word in asked if word.meanings.isdisjoint(held[nearest])]
        lost = [word for word in known if word.meanings.isdisjoint(meant)]
        return Difference(
            wordings[nearest],
            len(known),
            1 - len(new + lost) / max(len(asked + known), 1),
            1 - _weight(new + lost) / (_weight(asked + known) or 1),
            [word for word in new if all(map(word.meanings.isdisjoint, held))],
            [(word, 1 - sum(map(word.meanings.isdisjoint, held)) / len(held)) for word in lost],
        )

    def _words(self, text: str) -> list[Word]:
        return [*map(self._word, dict.fromkeys(_WORD.findall(plain(text))[:_WORDS_READ]))]

    def _look_up(self, spelling: str) -> Word:
        lexicon = self._lexicon
        senses = lexicon.synsets(spelling, _COMMON_SENSES)
        return Word(
            self._rarity(spelling),
            frozenset([spelling, *(form for form, _ in lexicon.base_forms(spelling)), *senses]),
            frozenset(antonym for sense in senses for antonym in lexicon.antonyms(sense)),
        )


def _united(words: Iterable[Word]) -> frozenset[str | Synset]:
    return frozenset(meaning for word in words for meaning in word.meanings)


def _weight(words: Iterable[Word]) -> float:
    return sum(0.1 + word.rarity for word in words)
