"""Batches of rows of about the same length, so that little work goes into padding."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]

_POOL = 100  # batches sorted together: enough to fit well, few enough to differ each epoch


def shuffled_batches(lengths: Rows, size: int, random: np.random.Generator) -> list[Rows]:
    """`lengths` is [rows, texts in a row]."""
    order = random.permutation(len(lengths))
    batches = [
        pool[batch]
        for pool in _cut(order, size * _POOL)
        for batch in sorted_batches(lengths[pool], size)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def sorted_batches(lengths: Rows, size: int) -> list[Rows]:
    """Cuts the rows into bands by their longer-tailed text, then each band by the other text."""
    if not len(lengths):
        return []
    by_spread = np.argsort(lengths.std(0), kind="stable")
    major, minor = lengths[:, by_spread[-1]], lengths[:, by_spread[0]]
    ratio = (minor.std() + 1e-9) / (major.std() + 1e-9)
    band = size * max(1, round(float(np.sqrt(len(lengths) / size * ratio))))
    return [
        batch
        for rows in _cut(np.argsort(major, kind="stable"), band)
        for batch in _cut(rows[np.argsort(minor[rows], kind="stable")], size)
    ]


def _cut(rows: Rows, size: int) -> list[Rows]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
