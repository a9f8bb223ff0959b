"""Vectors in one byte a number. A scan of them reads a quarter of the memory."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.features.faq.encoder import Floats
from pipeline.features.runtime import open_graph

PRODUCT = (
    b'\x08\x08:>\n\x18\n\x01q\n\x01v\x12\x01s"\rMatMulInteger\x12\x01gZ\t\n\x01q\x12\x04\n\x02\x08'
    b"\x02Z\t\n\x01v\x12\x04\n\x02\x08\x03b\t\n\x01s\x12\x04\n\x02\x08\x06B\x04\n\x00\x10\x11"
)
"""The ONNX graph `s = MatMulInteger(q, v)`. NumPy has no quick product of integers, and to build
the graph here would take the `onnx` package, which answering does without."""
_STORED, _ASKED = 63, 127  # with 8 bits on both sides, processors without VNNI overflow
_ZERO = 128
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class RoundedVectors:
    levels: NDArray[np.int8]  # [size, vectors]
    steps: Floats  # [vectors]

    @classmethod
    def of(cls, vectors: Floats, centre: Floats | float = 0) -> "RoundedVectors":
        """Rounds the vectors' differences from `centre`."""
        rounded = cls(np.empty(vectors.shape[::-1], np.int8), np.empty(len(vectors), np.float32))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            levels, rounded.steps[some] = _round(vectors[some] - centre, _STORED)
            rounded.levels[:, some] = levels.T
        return rounded

    def products(self, queries: Floats) -> Floats:
        """Gives the [queries, vectors] dot products. A query is rounded too."""
        levels, steps = _round(queries, _ASKED)
        feed = {"q": (levels + _ZERO).astype(np.uint8), "v": self.levels}
        products: Floats = (_session().run(None, feed)[0] - self._offsets).astype(np.float32)
        products *= self.steps
        products *= steps[:, None]
        return products

    def margin(self, query: Floats) -> float:
        """Gives a lead in a query's `products` that the rounding does not overturn.

        Each number's error is within half a step. By Hoeffding's inequality, their sums
        for two vectors differ by more than this less than once in 10¹⁴ times.
        """
        step, length = self._largest
        errors = step * np.linalg.norm(query), length * np.abs(query).max() / _ASKED
        return float(4.1 * np.sqrt(2 * errors[0] ** 2 + 4 * errors[1] ** 2))

    @cached_property
    def _offsets(self) -> NDArray[np.int32]:
        offsets: NDArray[np.int32] = _ZERO * self.levels.sum(0, np.int32)
        return offsets

    @cached_property
    def _largest(self) -> tuple[float, float]:
        """The largest step, and the greatest length of a vector."""
        lengths = np.sqrt(np.einsum("ij,ij->j", self.levels, self.levels, dtype=np.int32))
        return float(self.steps.max()), float((lengths * self.steps).max())


def _round(vectors: Floats, highest: int) -> tuple[Floats, Floats]:
    steps = np.maximum(np.abs(vectors).max(1), 1e-9) / highest
    return np.rint(vectors / steps[:, None]), steps


@cache
def _session() -> Any:
    return open_graph(PRODUCT)
