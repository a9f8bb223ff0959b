"""The word-overlap baseline: gradient boosting on six features that ignore meaning and order."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.memory import remembered
from pipeline.learning.cards.facts import Row, Words
from pipeline.learning.scores import score


def fitting_libraries() -> dict[str, str]:
    """Names what fits the baseline. A stage that finds the fit remembered never loads these."""
    return {name: metadata.version(name) for name in ("scikit-learn", "scipy")}


def features(rows: Sequence[Row]) -> np.ndarray:
    """Words are weighted by their rarity in the training texts. Punctuation does not count."""
    training = {text for row in rows if row.split == "train" for text in (row.left, row.right)}
    holding = Counter(word for text in training for word in set(text))

    @cache
    def weight(word: str) -> float:
        return math.log((len(training) + 1) / (holding[word] + 0.5))

    @cache
    def terms(text: Words) -> Words:
        return tuple(word for word in text if any(map(str.isalnum, word)))

    table = np.empty((len(rows), 6))
    for index, row in enumerate(rows):
        left, right = terms(row.left), terms(row.right)
        shared = [weight(word) for word in set(left) & set(right)]
        total, possible = math.fsum(shared), math.fsum(map(weight, set(left)))
        overlap = (len(shared), max(shared, default=0), total, total / (possible or 1))
        table[index] = (*overlap, len(left), len(right))
    return table


def overlap_probabilities(rows: Sequence[Row], classes: int) -> dict[str, np.ndarray] | None:
    """Gives the baseline's probabilities for dev and test, or None if train has only one label."""
    splits, labels = np.array([row.split for row in rows]), np.array([row.label for row in rows])
    training = splits == "train"
    if len(set(labels[training])) < 2:
        return None
    table = features(rows)
    # The card and every run's scoring want this same fit, and its import alone takes a second.
    fitted = [table.tobytes(), labels.tobytes(), splits.tobytes(), Path(__file__).read_bytes()]
    about = f"{classes} {fitting_libraries()}".encode()
    kept = remembered(
        "baseline", b"".join([*fitted, about]), lambda: _fit(table, labels, splits, classes)
    )
    return {split: np.array(values).reshape(-1, classes) for split, values in kept.items()}


def _fit(
    table: np.ndarray, labels: np.ndarray, splits: np.ndarray, classes: int
) -> dict[str, list[list[float]]]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(max_depth=4, early_stopping=False, random_state=1)
    model.fit(table[splits == "train"], labels[splits == "train"])
    by_split = {}
    for split in ("dev", "test"):
        chosen = splits == split
        chances = np.zeros((chosen.sum(), classes))
        chances[:, model.classes_] = model.predict_proba(table[chosen])
        by_split[split] = chances.tolist()
    return by_split


def overlap_scores(rows: Sequence[Row], classes: int, grouped: bool) -> dict[str, Any] | None:
    """Scores the word-overlap baseline, or gives None if there is none."""
    scores = {}
    for split, probabilities in (overlap_probabilities(rows, classes) or {}).items():
        part = [row for row in rows if row.split == split]
        groups = np.array([row.group for row in part]) if grouped else None
        scores[split] = score(np.array([row.label for row in part]), probabilities, groups)
    return scores or None
