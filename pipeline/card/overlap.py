"""The word-overlap baseline: gradient boosting on six features that ignore meaning and order."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from pipeline.card.facts import Row
from pipeline.scores import score


def features(rows: Sequence[Row]) -> np.ndarray:
    """Words are weighted by their rarity in the training texts."""
    training = {text for row in rows if row.split == "train" for text in (row.left, row.right)}
    holding = Counter(word for text in training for word in set(text))

    def weight(words: set[str]) -> float:
        return math.fsum(math.log((len(training) + 1) / (holding[word] + 0.5)) for word in words)

    table = np.empty((len(rows), 6))
    for index, row in enumerate(rows):
        left, right = set(row.left), set(row.right)
        shared = weight(common := left & right)
        table[index] = (
            len(common) / max(len(left), 1),
            len(common) / max(len(left | right), 1),
            shared,
            shared / (weight(left) or 1),
            len(row.left),
            len(row.right),
        )
    return table


def overlap_scores(rows: Sequence[Row], classes: int, grouped: bool) -> dict[str, Any] | None:
    """None where the training rows have one label, as right answers alone do."""
    splits, labels = np.array([row.split for row in rows]), np.array([row.label for row in rows])
    training = splits == "train"
    if len(set(labels[training])) < 2:
        return None
    table = features(rows)
    model = HistGradientBoostingClassifier(max_depth=4, early_stopping=False, random_state=1)
    model.fit(table[training], labels[training])
    groups = np.array([row.group for row in rows])
    scores = {}
    for split in ("dev", "test"):
        chosen = splits == split
        probabilities = np.zeros((chosen.sum(), classes))
        probabilities[:, model.classes_] = model.predict_proba(table[chosen])
        scores[split] = score(labels[chosen], probabilities, groups[chosen] if grouped else None)
    return scores
