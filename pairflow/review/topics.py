"""Finds the topics of the questions that a FAQ is unsure of, by average-linkage clustering.

Likeness is a cosine counted from that of unrelated questions, so that it suits any encoder.
The settings were chosen on Banking77, with two encoders whose cosines have different ranges.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats

_LEAST_DOUBT = 0.1
"""A question of a missing topic often gets a neighbour's answer, with some confidence."""
_TIGHT, _LOOSE, _MOST_IF_LOOSE = 0.45, 0.3, 12
"""A few questions may be worded very differently. Many that are only so alike are two topics."""
_LARGEST = 100


def topics(
    vectors: Floats, doubts: NDArray[np.float64], counts: NDArray[np.int64], floor: float
) -> list[list[int]]:
    """Lists each topic's questions, the most typical first. `counts` says how often each came.

    A topic's rank is how many replies were probably of no use, times how alike its questions are.
    """
    doubted, ranked = np.flatnonzero(doubts > _LEAST_DOUBT), []
    for cluster in _clusters(vectors[doubted], floor):
        members = doubted[cluster]
        if (times := counts[members].sum()) < 2:
            continue
        total = counts[members] @ vectors[members]
        likeness = ((total @ total - times) / (times * (times - 1)) - floor) / (1 - floor)
        typical = members[np.argsort(-(vectors[members] @ total), kind="stable")]
        ranked.append((counts[members] @ doubts[members] * likeness, typical[:_LARGEST].tolist()))
    return [members for _, members in sorted(ranked, reverse=True)]


def _clusters(vectors: Floats, floor: float) -> Iterator[list[int]]:
    from scipy.cluster.hierarchy import linkage, to_tree  # slow to load
    from scipy.spatial.distance import squareform

    if len(vectors) < 2:
        yield from ([n] for n in range(len(vectors)))
        return
    distances = squareform(np.maximum(1 - vectors @ vectors.T, 0), checks=False)
    nodes = [to_tree(linkage(distances, "average"))]
    while nodes:
        likeness = 1 - (node := nodes.pop()).dist / (1 - floor)
        if likeness >= (_LOOSE if node.count <= _MOST_IF_LOOSE else _TIGHT):
            yield node.pre_order()
        else:
            nodes += node.left, node.right
