"""Makes a typed question a query: it corrects typing errors, and finds the point of a long text."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import regex

from pipeline.features.faq.encoder import Network
from pipeline.features.faq.index import Index, Query
from pipeline.features.faq.texts import readable, terms_of
from pipeline.features.tokens.params import SegmentParams
from pipeline.features.tokens.segmenter import Segmenter
from pipeline.readers.spelling import folded

# Where a character is a word or a syllable, one that differs is no slip.
_WORD = regex.compile(r"\b[\p{Latin}\p{Cyrillic}\p{Greek}]{4,20}\b")
_CODE = regex.compile(r"\b[A-Za-z]{1,10}[- ]?[0-9][A-Za-z0-9]{0,10}\b")
_SENTENCE_END = regex.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])|\n+")
_QUESTION = regex.compile(r"(?<=.{20})[?؟]\s*$|(?<=.{8})？\s*$")  # longer than "How are you?"
_MOST_WORDS, _SENTENCES_AT_EACH_END, _AFTER_A_QUESTION = 100, 8, 2


def segmenter_of(segmentation: dict[str, Any]) -> Segmenter:
    """Makes the segmenter from its stored params and dictionary."""
    return Segmenter(SegmentParams(**segmentation["segment"]), segmentation["dictionary"])


def words_of(texts: Iterable[str]) -> dict[str, int]:
    """Counts the words that a typing error may stand for, and codes such as E-4012."""
    plain = (folded(readable(text)) for text in texts)
    return dict(Counter(word for t in plain for word in _WORD.findall(t) + _CODE.findall(t)))


def _joined(code: str) -> str:
    return code.lower().replace("-", "").replace(" ", "")


@dataclass(frozen=True)
class QueryMaker:
    encoder: Network
    segment: Callable[[str], list[str]]
    words: Mapping[str, int] | None
    """How often the FAQ has each word. With None, a question is taken as it stands."""

    def __call__(self, texts: Iterable[str], index: Index) -> list[Query]:
        """Of a text that is too long for the encoder, the sentence nearest to the FAQ counts."""

        def nearest(query: Query) -> float:
            return float(index.search(query, np.zeros(0, np.int64))[1][:2].max(initial=-1))

        by_text = [*map(self.readings, texts)]
        readings = [*chain.from_iterable(by_text)]
        queries = (
            Query(reading, vector, terms_of(self.segment(reading)), tokens)
            for reading, (vector, tokens) in zip(readings, self.encoder.read(readings), strict=True)
        )
        return [
            max(islice(queries, count), key=nearest) if count > 1 else next(queries)
            for count in map(len, by_text)
        ]

    def readings(self, text: str) -> list[str]:
        if self.words is None:
            return [text]
        text = _WORD.sub(self._corrected, _CODE.sub(self._respelt, text), _MOST_WORDS)
        if not self.encoder.cuts(text):
            return [text]
        sentences = list(filter(str.strip, _SENTENCE_END.split(text)))
        # What follows the last question at a distance is a signature or a footer.
        asking = [n for n, sentence in enumerate(sentences) if _QUESTION.search(sentence)]
        sentences = sentences[: asking[-1] + 1 + _AFTER_A_QUESTION] if asking else sentences
        ends = sentences[:_SENTENCES_AT_EACH_END] + sentences[-_SENTENCES_AT_EACH_END:]
        return list(dict.fromkeys([text, *ends]))

    def _respelt(self, match: regex.Match[str]) -> str:
        """Gives a code the hyphen or the space that the FAQ writes it with."""
        code = str(match[0])
        return code if code.lower() in (self.words or ()) else self._codes.get(_joined(code), code)

    def _corrected(self, match: regex.Match[str]) -> str:
        """A word is corrected to one of the FAQ's that is one slip away and fewer pieces long.

        So a word that the encoder knows whole, or as well as the other, is never touched.
        """
        assert self.words is not None
        if (word := folded(match[0])) in self.words:
            return str(match[0])
        near = sorted({slip for slip in self._slips(word) if slip in self.words})
        plainer = [other for other in near if self._pieces(other) < self._pieces(word)]
        return max(plainer, key=self.words.__getitem__, default=str(match[0]))

    def _slips(self, word: str) -> Iterator[str]:
        """Drops, exchanges, adds or replaces a letter. The first is seldom the wrong one."""
        for at in range(1, len(word) + 1):
            start, rest = word[:at], word[at:]
            yield from (start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:])
            yield from (
                start + letter + end for letter in self._letters for end in (rest, rest[1:])
            )

    def _pieces(self, word: str) -> int:
        return len(self.encoder.pieces(word).ids)

    @cached_property
    def _letters(self) -> set[str]:
        return set(filter(str.isalpha, set("".join(self.words or ()))))

    @cached_property
    def _codes(self) -> dict[str, str]:
        return {_joined(word): word for word in self.words or () if not word.isalpha()}
