"""Which rows belong together, and so must share a split."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from pipeline.readers.corpus import Pair
from pipeline.readers.spelling import folded, wording
from pipeline.readers.table.reading import Record

_LARGEST_CLUSTER = 0.1  # of the rows


@cache
def identity(text: str) -> str:
    """Names a text, in any case, width and spacing."""
    return hashlib.sha256(folded(text).encode()).hexdigest()[:16]


@cache
def family(text: str) -> str:
    """Names a text, whatever its sentence punctuation too."""
    plain = wording(text)  # beyond ASCII, letters may combine where a mark has gone
    return hashlib.sha256((plain if plain.isascii() else folded(plain)).encode()).hexdigest()[:16]


def groups_of(rows: Sequence[Record | Pair], both_are_questions: bool) -> list[str]:
    clusters = clusters_of(rows) if both_are_questions else None
    return clusters or [identity(row.left) for row in rows]


def clusters_of(rows: Sequence[Record | Pair]) -> list[str] | None:
    """Rows that share a question, on either side, are one cluster.

    None where the pairs chain so many questions together that no split could keep them apart.
    """
    lefts = [identity(row.left) for row in rows]
    root = linked(zip(lefts, [identity(row.right) for row in rows], strict=True))
    clusters = [*map(root, lefts)]
    largest = max(Counter(clusters).values(), default=0)
    return None if largest > _LARGEST_CLUSTER * len(rows) else clusters


def linked(links: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """Gives each name the least of those that it is linked to, however indirectly."""
    parent: dict[str, str] = {}  # a root has none

    def root(name: str) -> str:
        while (above := parent.get(name)) is not None:
            parent[name] = name = parent.get(above, above)
        return name

    for first, second in links:
        first, second = root(first), root(second)
        if first < second:
            parent[second] = first
        elif second < first:
            parent[first] = second
    return root
