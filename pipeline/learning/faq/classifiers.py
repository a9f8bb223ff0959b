"""Fits the heads, where answers have wordings to learn from."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.features.faq.bank import Bank
from pipeline.features.faq.encoder import Floats
from pipeline.features.faq.heads import WordHead

MOST_ANSWERS = 1000
_MOST_WORD_WEIGHTS = 10_000_000


def heads_apply(bank: Bank) -> bool:
    wordings = Counter(a for n in bank.numbers(["train"]) for a in bank.questions[n].answers)
    several = sum(count > 1 for count in wordings.values())
    return len(bank.answers) <= min(MOST_ANSWERS, 2 * several if bank.open_ended else MOST_ANSWERS)


def fit_dense(vectors: Floats, answers: list[int], floor: float) -> Floats:
    """Fits a logistic regression. Each answer weighs the same, however few wordings it has."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=30 / (1 - floor), fit_intercept=False, class_weight="balanced", max_iter=300
    )
    return _by_answer(_fit(model, vectors, answers).coef_)


def fit_words(grams_by_text: list[list[str]], answers: list[int]) -> WordHead:
    """Fits a support vector machine on the TF-IDF of what `grams_of` gives."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    most = _MOST_WORD_WEIGHTS // (max(answers) + 1)
    tf_idf = TfidfVectorizer(analyzer=list, sublinear_tf=True, max_features=most)
    model = _fit(
        LinearSVC(tol=0.01, dual=True, random_state=1), tf_idf.fit_transform(grams_by_text), answers
    )
    grams = {gram: n for n, gram in enumerate(tf_idf.get_feature_names_out().tolist())}
    weights, bias = _by_answer(model.coef_).T.astype("f2", "C"), _by_answer(model.intercept_)
    return WordHead(grams, tf_idf.idf_.astype(np.float32), weights, bias)


def _fit(model: Any, examples: Any, answers: list[int]) -> Any:
    """Fits on one thread. That is quicker at these sizes, and the same on any number of cores."""
    quiet = warnings.catch_warnings(action="ignore")  # of many classes; dev judges the result
    with quiet, threadpool_limits(1):
        return model.fit(examples, answers)


def _by_answer(rows: Any) -> Floats:
    """For two classes, scikit-learn gives one row."""
    both = np.concatenate([-rows / 2, rows / 2]) if len(rows) == 1 else rows
    return np.ascontiguousarray(both, np.float32)
