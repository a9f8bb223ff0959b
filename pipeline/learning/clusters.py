"""Which pairs share a question, and so succeed or fail together."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

_LARGEST = 0.05  # of the rows
_NEVER_LARGE = 10  # rows


def spelling(text: str) -> str:
    """Gives the same for texts that differ only in case, spacing or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def clusters(left: Sequence[str], right: Sequence[str], same: np.ndarray) -> np.ndarray:
    """Numbers each row's cluster. `same` marks the rows whose two texts mean the same.

    Rows that share a text, on either side, are one cluster. Where that chains too many together,
    a draw would hold all of them or none, so that cluster alone is cut by the next rule: the left
    texts that matching pairs join; the left text; the right text; the row.
    """
    numbers: dict[str, int] = {}
    first, second = (
        np.array([numbers.setdefault(spelling(text), len(numbers)) for text in side])
        for side in (left, right)
    )
    rules = (
        _joined(len(numbers), zip(first, second, strict=True))[first],
        _joined(len(numbers), zip(first[same], second[same], strict=True))[first],
        first,
        second,
        np.arange(len(first)),
    )
    ids, large = np.zeros(len(first), np.int64), np.ones(len(first), bool)
    for rule in rules:
        ids[large] = ids.max() + 1 + rule[large]
        ids = np.unique(ids, return_inverse=True)[1]
        large = np.bincount(ids)[ids] > max(_LARGEST * len(ids), _NEVER_LARGE)
    return ids


def _joined(count: int, links: Iterable[tuple[int, int]]) -> np.ndarray:
    """Gives each text's connected component."""
    parent = list(range(count))

    def root(text: int) -> int:
        while parent[text] != text:
            parent[text] = parent[parent[text]]
            text = parent[text]
        return text

    for node, other in links:
        parent[root(node)] = root(other)
    return np.array([root(text) for text in range(count)])
