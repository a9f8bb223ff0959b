"""What a pair's texts, and the other rows with those texts, say about its label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

_TERMS: dict[str, list[dict[str, Any]]] = {
    "zh": [{"analyzer": "char", "ngram_range": (n, n)} for n in (1, 2)],
    "en": [{"token_pattern": r"\S+"}, {"analyzer": "char_wb", "ngram_range": (4, 4)}],
}
_TOPICS = 64


@dataclass(frozen=True)
class Evidence:
    terms: Any
    """Sparse: the terms that the texts share, and those that only one has."""
    measures: NDArray[np.float64]
    """A few numbers for each row. None of them depends on that row's own label."""


def gather(
    left: list[str], right: list[str], labels: NDArray[np.int64], language: str, symmetric: bool
) -> Evidence:
    number = {text: index for index, text in enumerate(dict.fromkeys([*left, *right]))}
    a, b = (np.array([number[text] for text in side]) for side in (left, right))
    lengths = np.array([len(text) for text in number])
    terms, measures = [], [np.minimum(lengths[a], lengths[b]), np.abs(lengths[a] - lengths[b])]
    for options in _TERMS["zh" if language in ("zh", "ja", "th") else "en"]:
        vectors = TfidfVectorizer(sublinear_tf=True, max_features=100_000, **options).fit_transform(
            f" {text} " for text in number
        )
        shared = vectors[a].minimum(vectors[b])
        alone = [vectors[a] - shared, vectors[b] - shared]
        terms += [shared, alone[0] + alone[1]] if symmetric else [shared, *alone]
        measures.append(_row_sums(vectors[a].multiply(vectors[b])))
        if min(vectors.shape) > _TOPICS:
            topics = normalize(TruncatedSVD(_TOPICS, random_state=0).fit_transform(vectors))
            measures.append((topics[a] * topics[b]).sum(1))
    measures += _witnesses(a, b, labels, len(number), symmetric)
    return Evidence(sparse.hstack(terms, format="csr"), np.column_stack(measures))


def _witnesses(
    a: NDArray[np.int64],
    b: NDArray[np.int64],
    labels: NDArray[np.int64],
    size: int,
    symmetric: bool,
) -> list[NDArray[Any]]:
    """Counts the labels of the same pair elsewhere, and of two steps by way of a third text."""
    counts, links = [], []
    for label in np.unique(labels):
        chosen = labels == label
        link = sparse.csr_matrix((np.ones(chosen.sum()), (a[chosen], b[chosen])), (size, size))
        if symmetric:
            link = link + link.T - sparse.diags(link.diagonal())
        counts.append(np.asarray(link[a, b]).ravel() - chosen)
        links.append(link - sparse.diags(link.diagonal()))  # else a step could be the row itself
    if symmetric:
        for link in links:
            there, back = links[-1][a].multiply(link[b]), link[a].multiply(links[-1][b])
            counts.append(_row_sums(there + back) * (a != b))
    return counts


def _row_sums(matrix: Any) -> NDArray[np.float64]:
    return np.asarray(matrix.sum(1)).ravel()
