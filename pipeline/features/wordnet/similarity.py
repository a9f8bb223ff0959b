"""The matrix T of MSMM: how alike each word of one text is to each word of the other."""

from collections.abc import Iterable, Sequence
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.features.kernels import limit_threads
from pipeline.features.wordnet.kernel import word_similarities
from pipeline.features.wordnet.lexicon import Lexicon
from pipeline.features.wordnet.params import WordNetParams
from pipeline.features.wordnet.taxonomy import build_taxonomy

Words = Sequence[str]

# numba's own thread pool aborts the process if two threads enter it, and NLTK shares open files.
_ONE_AT_A_TIME = Lock()


class _Fast:
    def __init__(self, words: Words) -> None:
        self._taxonomy = build_taxonomy(Lexicon(), words)
        self.known_words = int(np.count_nonzero(np.diff(self._taxonomy.sense_starts)))

    def __call__(self, left: NDArray[Any], right: NDArray[Any], mean: bool) -> NDArray[np.float64]:
        limit_threads()
        values: NDArray[np.float64] = word_similarities(self._taxonomy, left, right, mean)
        return values


class Similarity:
    def __init__(self, vocabulary: Iterable[str], params: WordNetParams) -> None:
        self.params = params
        self._numbers = {word: index for index, word in enumerate(dict.fromkeys(vocabulary))}
        self._engine: Any
        if params.engine == "nltk":
            from pipeline.features.wordnet.reference import Reference

            with _ONE_AT_A_TIME:
                self._engine = Reference(list(self._numbers))
        else:
            self._engine = _Fast(list(self._numbers))
        self.known_words: int = self._engine.known_words

    def cells(self, pairs: Iterable[tuple[Words, Words]]) -> NDArray[np.float64]:
        """Gives the pairs' matrices, flattened and joined. Each word pair is scored once."""
        size = max(1, len(self._numbers))
        keys = [np.add.outer(self._ids(a) * size, self._ids(b)).ravel() for a, b in pairs]
        distinct, cell = np.unique(np.concatenate(keys), return_inverse=True)
        left, right = np.divmod(distinct, size)
        with _ONE_AT_A_TIME:
            values: NDArray[np.float64] = self._engine(left, right, self.params.combine == "mean")
        if self.params.identical_unknown:
            values[left == right] = 1
        return values[cell]

    def matrix(self, left: Words, right: Words) -> NDArray[np.float64]:
        return self.cells([(left, right)]).reshape(len(left), len(right))

    def _ids(self, words: Words) -> NDArray[np.int64]:
        return np.array([self._numbers[word] for word in words], dtype=np.int64)
