"""Notices a question about "Leaf 14" whose nearest answer is about "Leaf 12".

To an encoder the two are nearly the same text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pipeline.readers.spelling import folded

_WORD = re.compile(r"[a-z0-9]+(?:[-.][a-z0-9]+)*")
_NUMBER = re.compile(r"[0-9]+")


class Codes:
    def __init__(self, questions: Iterable[tuple[str, Sequence[int]]]) -> None:
        """`questions` are the known ones, each with its answers."""
        self._wordings: dict[int, list[str]] = defaultdict(list)
        for text, answers in questions:
            for answer in answers:
                self._wordings[answer].append(text)

    def differ(self, question: str, answer: int) -> bool:
        """Says whether the question has another code in place of one that the answer is about.

        An answer is about a code that half of its questions have, and no other of that form.
        So one whose questions name many order numbers is about none.
        """
        if not (asked := _codes(question)):
            return False
        wordings = self._wordings.get(answer, ())
        counts = Counter(code for text in wordings for code in _codes(text))
        strange = {*map(_form, asked - counts.keys())}
        forms = Counter(_form(code) for code, n in counts.items() if n < len(wordings))
        return any(
            _form(code) in strange
            and (n == len(wordings) or (2 * n >= len(wordings) and forms[_form(code)] == 1))
            for code, n in counts.items()
            if code not in asked
        )


def _codes(text: str) -> set[str]:
    return {word for word in _WORD.findall(folded(text)) if _NUMBER.search(word)}


def _form(code: str) -> str:
    return _NUMBER.sub("0", code)
