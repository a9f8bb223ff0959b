"""TransE (Bordes et al., 2013): head + relation lies near tail, and far from a random entity."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from pipeline.core.progress import progress
from pipeline.stages.graph.params import GraphParams

Array = NDArray[Any]


def train_transe(triples: Array, count: int, params: GraphParams) -> tuple[Array, Array, float]:
    """Trains unit vectors for `count` entities. It also gives the relations' and the last loss."""
    random = np.random.default_rng(params.seed)
    entities = random.standard_normal((count, params.size), dtype=np.float32)
    entities /= np.linalg.norm(entities, axis=1, keepdims=True)
    relations = np.zeros((triples[:, 1].max() + 1, params.size), dtype=np.float32)
    for epoch in progress(range(params.epochs), "TransE epochs"):
        true = random.permutation(triples)
        false = true.copy()
        ends = 2 * random.integers(2, size=len(true))  # the head or the tail
        false[np.arange(len(true)), ends] = random.integers(count, size=len(true))
        rate = np.float32(params.learning_rate * (1 - epoch / params.epochs))
        loss = _epoch(entities, relations, true, false, np.float32(params.margin), rate)
    return entities, relations, loss / len(triples)


@numba.njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _epoch(e: Array, r: Array, true: Array, false: Array, margin: float, rate: float) -> float:
    """Runs plain SGD on max(0, margin + |h + r − t|² − |h′ + r − t′|²)."""
    total, size = 0.0, e.shape[1]
    near, far = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(true)):
        h, relation, t = e[true[row, 0]], r[true[row, 1]], e[true[row, 2]]
        h2, t2 = e[false[row, 0]], e[false[row, 2]]
        loss = margin
        for k in range(size):
            near[k], far[k] = h[k] + relation[k] - t[k], h2[k] + relation[k] - t2[k]
            loss += near[k] * near[k] - far[k] * far[k]
        if loss <= 0:
            continue
        total += loss
        for k in range(size):
            h[k] -= rate * near[k]
            t[k] += rate * near[k]
            h2[k] += rate * far[k]
            t2[k] -= rate * far[k]
            relation[k] -= rate * (near[k] - far[k]) / 16  # each is in thousands of triples
        for vector in (h, t, h2, t2):
            squares = np.float32(0)
            for k in range(size):
                squares += vector[k] * vector[k]
            for k in range(size):
                vector[k] /= np.sqrt(squares)
    return total
