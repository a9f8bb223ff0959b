"""Classification and ranking scores. None of them depends on the order of the rows."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]


def score(labels: Labels, probabilities: Floats, groups: NDArray[Any] | None) -> dict[str, Any]:
    """Scores predictions. The last class is positive: the same question, or the right answer."""
    classes = probabilities.shape[1]
    matrix = confusion(labels, probabilities.argmax(1), classes)
    measures, support = by_class(matrix), matrix.sum(1)
    chosen = probabilities[np.arange(len(labels)), labels]
    scores: dict[str, Any] = {
        "loss": float(-np.log(np.maximum(chosen, np.finfo(float).tiny)).mean()),
        "accuracy": float(matrix.trace() / len(labels)),
    }
    for name, values in measures.items():
        if classes == 2:
            scores[name] = float(values[1])
        scores[f"macro_{name}"] = float(values.mean())
        scores[f"weighted_{name}"] = float(values @ support / len(labels))
    areas = [
        auc(labels == c, probabilities[:, c]) for c in ([1] if classes == 2 else range(classes))
    ]
    if None not in areas:
        scores["auc"] = float(np.mean(np.array(areas, dtype=float)))
    if groups is not None:
        by_question = ranking_by_question(labels == classes - 1, probabilities[:, -1], groups)
        if by_question:
            means = np.mean(list(by_question.values()), 0).tolist()
            scores |= dict(zip(("map", "mrr", "p_at_1"), means, strict=True))
            scores["answerable_questions"] = len(by_question)
    scores["classes"] = {
        str(c): {name: float(values[c]) for name, values in measures.items()}
        for c in range(classes)
    }
    scores["confusion"] = matrix.tolist()
    return scores


def confusion(labels: Labels, predicted: Labels, classes: int) -> Labels:
    """Rows are true classes."""
    return np.bincount(labels * classes + predicted, minlength=classes**2).reshape(classes, classes)


def by_class(matrix: NDArray[Any]) -> dict[str, Floats]:
    """Scores each class of confusion matrices [..., classes, classes]. An absent one gets zero."""
    right, true, predicted = matrix.diagonal(0, -2, -1), matrix.sum(-1), matrix.sum(-2)
    return {
        "precision": right / np.maximum(predicted, 1),
        "recall": right / np.maximum(true, 1),
        "f1": 2 * right / np.maximum(true + predicted, 1),
    }


def tie_blocks(positive: NDArray[np.bool_], scores: Floats) -> tuple[Labels, Labels]:
    """Counts the rows and the positives of each distinct score, from the highest."""
    _, block = np.unique(-scores, return_inverse=True)
    sizes = np.bincount(block)
    return sizes, np.bincount(block[positive], minlength=len(sizes))


def auc(positive: NDArray[np.bool_], scores: Floats) -> float | None:
    """Gives the area under the ROC curve, or None unless both kinds of row occur."""
    if positive.all() or not positive.any():
        return None
    sizes, hits = tie_blocks(positive, scores)
    misses = sizes - hits
    return float(misses @ (hits.cumsum() - hits / 2) / (hits.sum() * misses.sum()))


def ranking_by_question(
    positive: NDArray[np.bool_], scores: Floats, groups: NDArray[Any]
) -> dict[Any, tuple[float, float, float]]:
    """Gives average precision, reciprocal rank and precision at 1 for each answerable question."""
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        rows[group].append(row)
    return {
        group: _ranking(*tie_blocks(positive[rows[group]], scores[rows[group]]))
        for group in sorted(rows)
        if positive[rows[group]].any()
    }


def _ranking(sizes: Labels, hits: Labels) -> tuple[float, float, float]:
    """Gives expected values over every order of tied rows (McSherry and Najork, 2008)."""
    precision_sum = reciprocal = 0.0
    above = right_so_far = 0
    for size, right in zip(sizes.tolist(), hits.tolist(), strict=True):
        none_yet = 0.0 if right_so_far else 1.0
        for place in range(size if right else 0):
            rank = above + place + 1
            right_before = right_so_far + place * (right - 1) / max(size - 1, 1)
            precision_sum += right / size * (right_before + 1) / rank
            first_here = none_yet * right / (size - place)
            reciprocal += first_here / rank
            none_yet -= first_here
        above += size
        right_so_far += right
    return precision_sum / right_so_far, reciprocal, float(hits[0] / sizes[0])
