"""From whole texts to the sentences that a labeler reads, and back."""

from collections.abc import Callable, Sequence
from itertools import pairwise

Frames = tuple[list[int], list[list[str]]]
"""A sentence's predicates, and one tag sequence for each."""

_FULL_STOPS = {".", "?", "!"}


def label_texts(
    texts: Sequence[list[str]],
    label: Callable[[Sequence[list[str]]], list[Frames]],
    by_sentence: bool,
) -> tuple[list[list[int]], list[list[list[str]]]]:
    """Gives each text's predicates and tag sequences. With no predicate, it gets one of all O."""
    spans = [
        (number, start, stop)
        for number, words in enumerate(texts)
        for start, stop in pairwise(_edges(words) if by_sentence else [0, len(words)])
    ]
    predicates: list[list[int]] = [[] for _ in texts]
    tags: list[list[list[str]]] = [[] for _ in texts]
    labelled = label([texts[number][start:stop] for number, start, stop in spans])
    for (number, start, stop), (positions, frames) in zip(spans, labelled, strict=True):
        predicates[number] += [start + position for position in positions]
        after = len(texts[number]) - stop
        tags[number] += [["O"] * start + frame + ["O"] * after for frame in frames]
    return predicates, [
        sequences or [["O"] * len(row)] for sequences, row in zip(tags, texts, strict=True)
    ]


def _edges(words: list[str]) -> list[int]:
    return [0, *(at for at in range(1, len(words)) if words[at - 1] in _FULL_STOPS), len(words)]
