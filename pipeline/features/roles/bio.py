"""BIO tag sequences: their spans, their F1, and decoding under their constraints."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Span = tuple[str, int, int]
"""A role, its first word, and the word after its last."""


def spans(tags: Sequence[str]) -> list[Span]:
    ranges: list[Span] = []
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        if tag[0] == "I" and ranges and ranges[-1][0] == tag[2:] and ranges[-1][2] == position:
            ranges[-1] = (tag[2:], ranges[-1][1], position + 1)
        else:
            ranges.append((tag[2:], position, position + 1))
    return ranges


def f1_scores(right: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "precision": right / predicted if predicted else 0.0,
        "recall": right / gold if gold else 0.0,
        "f1": 2 * right / (predicted + gold) if predicted + gold else 0.0,
    }


def span_scores(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> dict[str, float]:
    """Scores (predicted, gold) sequences by exact match, leaving out the given predicate, V."""
    right = predicted = gold = 0
    for pair in pairs:
        ours, theirs = ({span for span in spans(tags) if span[0] != "V"} for tags in pair)
        right += len(ours & theirs)
        predicted += len(ours)
        gold += len(theirs)
    return f1_scores(right, predicted, gold)


def viterbi(
    scores: NDArray[np.float32], lengths: Sequence[int], tags: Sequence[str]
) -> list[list[str]]:
    """Finds each row's best sequence in `scores` [batch, steps, tags] in which I-X follows only
    B-X or I-X.

    Every other tag may follow anything, so a step costs O(tags), not O(tags²).
    """
    batch, steps, count = scores.shape
    number = {tag: index for index, tag in enumerate(tags)}
    inside = np.array([index for index, tag in enumerate(tags) if tag[0] == "I"], dtype=np.int64)
    opener = np.array([number.get("B" + tags[i][1:], i) for i in inside], dtype=np.int64)
    best = scores[:, 0].copy()
    best[:, inside] = -np.inf
    ends = np.asarray(lengths)
    came_from = np.empty((steps, batch, count), dtype=np.int64)
    for step in range(1, steps):
        previous = came_from[step]
        previous[:] = best.argmax(1)[:, None]
        previous[:, inside] = np.where(best[:, opener] >= best[:, inside], opener, inside)
        ended = ends <= step
        previous[ended] = np.arange(count)
        best = np.take_along_axis(best, previous, 1) + scores[:, step] * ~ended[:, None]
    path = np.empty((batch, steps), dtype=np.int64)
    path[:, -1] = best.argmax(1)
    for step in range(steps - 1, 0, -1):
        path[:, step - 1] = came_from[step, np.arange(batch), path[:, step]]
    return [[tags[i] for i in row[:end]] for row, end in zip(path.tolist(), lengths, strict=True)]
