"""Notices texts that are not in the language that a run learnt."""

import re
from collections.abc import Container, Sequence

_HAN = re.compile("[\u3400-\u9fff]")
_LATIN = re.compile("[a-zA-Z\u00c0-\u024f]")
_FEWEST_WORDS = 5
_NEW_SHARE = 0.8


class ForeignTextWarning(UserWarning):
    """The model's scores say nothing about such texts."""


def reads_chinese(characters: str) -> bool:
    """Tells Chinese by the training texts' characters. A de-identified corpus has none."""
    return len(_HAN.findall(characters)) > len(_LATIN.findall(characters))


def is_foreign(words: Sequence[str], chinese: bool | None, new: Container[str]) -> bool:
    """Says whether a text is in another script, or lacks the language's commonest words.

    `chinese` is None for a language whose script is not known here.
    """
    terms = [word for word in words if any(map(str.isalpha, word))]
    letters = "".join(filter(str.isalpha, "".join(terms)))
    if chinese and len(terms) > 1 and not _HAN.search(letters):
        return True
    if chinese is False and 2 * len(_LATIN.findall(letters)) < len(letters):
        return True
    return len(terms) >= _FEWEST_WORDS and sum(t in new for t in terms) >= _NEW_SHARE * len(terms)
