"""Each row's class probabilities, from models that never saw that row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from pipeline.core.progress import progress
from pipeline.stages.suspects.evidence import Evidence
from pipeline.stages.suspects.params import SuspectParams


def judge(
    evidence: Evidence, labels: NDArray[np.int64], params: SuspectParams
) -> NDArray[np.float64]:
    """Judges rows by a linear model of the terms, and small trees over that and the measures."""
    linear = LogisticRegression(C=1, max_iter=300)
    by_terms = _out_of_fold(linear, evidence.terms, labels, params, "judging by terms")
    trees = HistGradientBoostingClassifier(
        max_depth=4,
        learning_rate=0.06,
        min_samples_leaf=int(np.clip(len(labels) // 50, 3, 100)),
        early_stopping=False,
        random_state=params.seed,
    )
    both = np.column_stack([by_terms, evidence.measures])
    return _out_of_fold(trees, both, labels, params, "judging by all evidence")


def _out_of_fold(
    model: Any, features: Any, labels: NDArray[np.int64], params: SuspectParams, what: str
) -> NDArray[np.float64]:
    chances = np.zeros((len(labels), labels.max() + 1))
    folds = StratifiedKFold(params.folds, shuffle=True, random_state=params.seed)
    for known, asked in progress(list(folds.split(labels, labels)), what):
        model.fit(features[known], labels[known])
        chances[np.ix_(asked, model.classes_)] = model.predict_proba(features[asked])
    return chances
