"""jieba's words, from its own dictionary and hidden Markov model, with less work.

Its search for the likeliest words is done here in one pass, and the model reads each distinct run
of leftover characters once. Sums are taken in jieba's order, so that ties fall the same way.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

Entry = tuple[str, int | None]
"""A dictionary's word, and its frequency if one is given."""

_REMEMBERED = 2**17


class Jieba:
    def __init__(self, dictionary: Sequence[Entry]) -> None:
        with warnings.catch_warnings(action="ignore"):  # about its own use of pkg_resources
            import jieba

        # Filled directly: jieba's own start-up trusts a cache file in the shared temporary folder.
        tokenizer = jieba.Tokenizer()
        with tokenizer.get_dict_file() as file:
            cells = file.read().decode().split()
        words, counts = cells[::3], list(map(int, cells[1::3]))
        self._counts = {word[:end]: 0 for word in words for end in range(1, len(word))}
        """Each word's count, and 0 for what only begins one."""
        self._counts.update(zip(words, counts, strict=True))
        tokenizer.FREQ, tokenizer.total, tokenizer.initialized = self._counts, sum(counts), True
        for word, count in dictionary:
            tokenizer.add_word(word, count)
        self._log_total = math.log(tokenizer.total)
        self._clauses: Callable[[str], list[str]] = jieba.re_han_default.split
        self._guess = lru_cache(_REMEMBERED)(lambda run: tuple(jieba.finalseg.cut(run)))

    def __call__(self, text: str) -> list[str]:
        words: list[str] = []
        for index, part in enumerate(self._clauses(text)):
            words += self._words(part) if index % 2 else part
        return words

    def _words(self, clause: str) -> Iterator[str]:
        ends, start, run = self._likeliest_ends(clause), 0, ""
        while start < len(clause):
            word, start = clause[start : ends[start]], ends[start]
            if len(word) == 1:
                run += word
                continue
            if run:
                yield from self._leftover(run)
                run = ""
            yield word
        yield from self._leftover(run)

    def _leftover(self, run: str) -> Sequence[str]:
        return run if len(run) < 2 or self._counts.get(run) else self._guess(run)

    def _likeliest_ends(self, clause: str) -> list[int]:
        """For each position, where its word ends in the likeliest reading of what follows."""
        count_of, log, log_total, size = self._counts.get, math.log, self._log_total, len(clause)
        scores, ends = [0.0] * (size + 1), [0] * size
        for start in range(size - 1, -1, -1):
            best, end = None, start + 1
            ends[start] = end
            while end <= size and (count := count_of(clause[start:end])) is not None:
                if count:
                    score = log(count) - log_total + scores[end]
                    if best is None or score >= best:
                        best, ends[start] = score, end
                end += 1
            scores[start] = scores[start + 1] - log_total if best is None else best
        return ends
