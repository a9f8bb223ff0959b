"""The checks of one version of a dataset."""

from collections.abc import Iterator

import numpy as np

from pipeline.core.tables import SPLITS
from pipeline.learning.checks.outcome import Outcome
from pipeline.learning.checks.params import Limits
from pipeline.learning.checks.rows import Rows

_EXPECTED = 5
"""By chance, a split lacks a class of which it should have so many rows under once in 100."""


def check_contents(rows: Rows, limits: Limits) -> list[Outcome]:
    outcomes = [
        _shared(rows, limits, "max_shared_pairs", rows.pairs[np.newaxis], "stand"),
        _shared(rows, limits, "max_shared_texts", rows.questions, "have a question that stands"),
        _share_of_all(rows, limits, "max_empty", rows.has_empty_text, "have an empty text"),
    ]
    if not rows.right_only:  # where a question may well have several answers
        repeats = "stand with another label too"
        conflicts = _share_of_all(rows, limits, "max_conflicts", _conflicting(rows), repeats)
        outcomes = [_missing_classes(rows, limits), *outcomes, conflicts]
    return [*outcomes, *_chosen_limits(rows, limits)]


def _missing_classes(rows: Rows, limits: Limits) -> Outcome:
    counts = {split: rows.label_counts(split) for split in SPLITS}
    shares, lacking, is_serious = counts["train"] / counts["train"].sum(), [], False
    for split, per_class in counts.items():
        for label in np.flatnonzero(per_class == 0):
            lacking.append(f"{split} has no row of the class {rows.classes[label]!r}")
            is_serious |= split == "train" or shares[label] * per_class.sum() >= _EXPECTED
    if not lacking:
        return Outcome("missing_class", "passed", "every split has every class")
    status = limits.missing_class or ("error" if is_serious else "warning")
    return Outcome("missing_class", status, ", and ".join(lacking))


def _shared(rows: Rows, limits: Limits, check: str, names: np.ndarray, verb: str) -> Outcome:
    """Finds the held-out rows with a name, of `names` [side, row], that an earlier split has."""
    first = np.full(names.max() + 1, len(SPLITS))
    for side in names:
        np.minimum.at(first, side, rows.splits)
    shared = (first[names] < rows.splits).any(0) & ~rows.has_empty_text
    findings, is_over = [], False
    for index, split in enumerate(SPLITS):
        if count := int(shared[held := rows.splits == index].sum()):
            findings.append(f"{count:,} of {held.sum():,} {split} rows")
            is_over |= limits.is_exceeded(check, count, count / held.sum())
    finding = f"{' and '.join(findings) or 'no dev or test rows'} {verb} in an earlier split too"
    return _judged(check, is_over, finding, rows.places(shared))


def _conflicting(rows: Rows) -> np.ndarray:
    some_label = np.empty(rows.pairs.max() + 1, int)
    some_label[rows.pairs] = rows.labels
    return np.isin(rows.pairs, rows.pairs[some_label[rows.pairs] != rows.labels])


def _share_of_all(rows: Rows, limits: Limits, check: str, chosen: np.ndarray, what: str) -> Outcome:
    count = int(chosen.sum())
    finding = f"{count:,} of {len(rows):,} rows {what}" if count else f"no rows {what}"
    is_over = limits.is_exceeded(check, count, count / len(rows))
    return _judged(check, is_over, finding, rows.places(chosen))


def _judged(check: str, is_over: bool, finding: str, places: list[str]) -> Outcome:
    return Outcome(
        check, "error" if is_over else "warning" if places else "passed", finding, places
    )


def _chosen_limits(rows: Rows, limits: Limits) -> Iterator[Outcome]:
    for split, fewest in limits.min_rows.items():
        count = rows.label_counts(split).sum()
        finding = f"{split} has {count:,} rows, and needs {fewest:,}"
        yield _judged("min_rows", count < fewest, finding, [])
    if (least := limits.min_class_share) is not None:
        counts = rows.label_counts("train")
        share, rarest = counts.min() / counts.sum(), rows.classes[counts.argmin()]
        finding = f"the class {rarest!r} has {share:.1%} of train, and needs {least:.1%}"
        yield _judged("min_class_share", share < least, finding, [])
    if most := limits.max_characters:
        count = int((too_long := rows.lengths > most).sum())
        finding = f"{count:,} rows have a text of over {most:,} characters"
        yield _judged("max_characters", count > 0, finding, rows.places(too_long))
