"""Wu-Palmer similarity of word pairs, compiled and threaded."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from pipeline.features.wordnet.taxonomy import Taxonomy

Array = NDArray[Any]

# Numba's cache names this module, and would import it by that name in any other process.
_CACHED = __name__.startswith("pipeline.")
_STRIPES = 64  # neighbouring pairs cost about the same, so threads take them in turn


@numba.njit(cache=_CACHED, inline="always")  # type: ignore[untyped-decorator]
def _wu_palmer(t: Taxonomy, a: int, b: int) -> float:
    """Computes `a.wup_similarity(b)` with NLTK's defaults."""
    i, i_stop = t.ancestor_starts[a], t.ancestor_starts[a + 1]
    j, j_stop = t.ancestor_starts[b], t.ancestor_starts[b + 1]
    at_a = at_b = -1
    if t.is_noun[a] == t.is_noun[b]:
        while i < i_stop and j < j_stop:
            x, y = t.ancestors[i], t.ancestors[j]
            if at_a >= 0 and t.min_depth[x] < t.min_depth[t.ancestors[at_a]]:
                break
            # Among equally deep ancestors the first synset itself wins: hence the asymmetry.
            if x == y and (at_a < 0 or x == a):
                at_a, at_b = i, j
            i += x <= y
            j += y <= x
    subsumer = t.ancestors[at_a]
    simulated = not (t.is_noun[a] and t.is_noun[b])
    if at_a < 0 or (simulated and subsumer != a and t.after_root[subsumer]):
        return float(2 / (t.root_distance[a] + t.root_distance[b] + 2))
    depth = t.max_depth[subsumer] + 1
    from_a, from_b = t.distances[at_a], t.distances[at_b]
    if simulated:  # the path to the subsumer may also lead through the simulated root
        from_a = min(from_a, t.root_distance[a] + t.root_distance[subsumer])
        from_b = min(from_b, t.root_distance[b] + t.root_distance[subsumer])
    return float(2 * depth / (from_a + from_b + 2 * depth))


@numba.njit(parallel=True, cache=_CACHED)  # type: ignore[untyped-decorator]
def word_similarities(t: Taxonomy, left: Array, right: Array, mean: bool) -> Array:
    """Gives 1 for words that share a synset, else the maximum or mean over their synsets, or 0."""
    result = np.zeros(len(left))
    for stripe in numba.prange(_STRIPES):
        for pair in range(stripe, len(left), _STRIPES):
            best = total = 0.0
            count = 0
            shared = False
            for i in range(t.sense_starts[left[pair]], t.sense_starts[left[pair] + 1]):
                for j in range(t.sense_starts[right[pair]], t.sense_starts[right[pair] + 1]):
                    value = _wu_palmer(t, t.senses[i], t.senses[j])
                    shared |= t.senses[i] == t.senses[j]
                    best = max(best, value)
                    total += value
                    count += 1
            result[pair] = 1.0 if shared else total / count if mean and count else best
    return result
