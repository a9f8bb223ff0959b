"""The same similarities from NLTK itself: far slower, and there to check the fast engine by."""

import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import nltk
import numpy as np
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from numpy.typing import NDArray

from pipeline.core.progress import progress
from pipeline.features.wordnet.lexicon import data_folder


class _Reader(WordNetCorpusReader):  # type: ignore[misc]
    def open(self, file: str) -> Any:
        # This copy has CRLF line ends, but its byte offsets count LF alone.
        content = (data_folder() / file).read_bytes().replace(b"\r\n", b"\n")
        return nltk.data.SeekableUnicodeStreamReader(io.BytesIO(content), "utf-8")

    def map_wn(self, version: str = "wordnet") -> None:
        """Skips the map, which serves other languages and would need NLTK's own download."""


@cache
def _wordnet() -> Any:
    nltk.data.path.append(str(data_folder()))  # NLTK reads only from the folders listed there
    with warnings.catch_warnings(action="ignore"):  # that there are no other languages
        return _Reader(str(data_folder()), None)


class Reference:
    def __init__(self, words: Sequence[str]) -> None:
        self._senses = [_wordnet().synsets(word) for word in words]
        self.known_words = sum(map(bool, self._senses))

    def __call__(self, left: NDArray[Any], right: NDArray[Any], mean: bool) -> NDArray[np.float64]:
        """Scores pairs of words, whose numbers are in `left` and `right`."""
        pairs = progress(zip(left, right, strict=True), "word pairs by NLTK", len(left))
        values = [_similarity(self._senses[a], self._senses[b], mean) for a, b in pairs]
        return np.array(values, dtype=np.float64)


def _similarity(left: list[Any], right: list[Any], mean: bool) -> float:
    if set(left) & set(right):
        return 1.0
    values = [a.wup_similarity(b) or 0.0 for a in left for b in right] or [0.0]
    return float(sum(values) / len(values) if mean else max(values))
