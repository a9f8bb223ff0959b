"""Groups questions by likeness, and puts first the groups that would teach the most."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats

T = TypeVar("T")

ALIKE = 0.75
"""The least cosine with a group's first question, counted from that of unrelated questions.
It was chosen on SOFMattress, where looser groups took wrong labels along."""
LARGEST = 12
"""A person must be able to read a whole group before labelling it."""
DRAWN_EVERY = 4


def worth(count: NDArray[np.float64], confidence: NDArray[np.float64]) -> NDArray[np.float64]:
    """How often a question came, times the chance that its reply was of no use."""
    return count * (1.1 - confidence)


def groups(vectors: Floats, worths: NDArray[np.float64], floor: float) -> Iterator[list[int]]:
    """Each group is the question with the most worth around it, and its nearest. Those then go."""
    cosines = vectors @ vectors.T
    near, left = cosines >= floor + ALIKE * (1 - floor), np.ones(len(worths), bool)
    np.fill_diagonal(near, True)
    around = near @ worths
    while left.any():
        first = int(np.where(left, around, -np.inf).argmax())
        others = [n for n in np.flatnonzero(near[first] & left).tolist() if n != first]
        members = [first, *sorted(others, key=lambda n: -cosines[first, n])][:LARGEST]
        left[members] = False
        around -= near[:, members] @ worths[members]
        yield members


def interleaved(grouped: Sequence[T], drawn: Sequence[T], decided: int = 0) -> list[T]:
    """Puts a drawn question at every few places, counted from the decisions so far."""
    queues, cards = (list(grouped[::-1]), list(drawn[::-1])), list[T]()
    while any(queues):
        turn = (decided + len(cards) + 1) % DRAWN_EVERY == 0
        cards.append((queues[turn] or queues[not turn]).pop())
    return cards
