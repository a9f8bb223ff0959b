"""Sentences that say when a score means less than it seems to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.core.formats import checked, read_json
from pipeline.learning.bootstrap import SIGNIFICANT, TITLES, Scored, lead
from pipeline.learning.clusters import spelling

FEW_ROWS = 100
FEW_UNITS = 20
FEW_OF_A_CLASS = 10
MANY_SHARED = 0.1
_NAMED = 3


def caveats(
    test: Scored,
    classes: Sequence[str],
    baseline: np.ndarray | None = None,
    where: str = "The test split",
) -> list[str]:
    """Lists the reasons to doubt a score. `baseline` has word overlap's [rows, classes]."""
    counts = np.bincount(test.labels, minlength=len(classes))
    notes = [*too_small(test.units, where), *_rare_classes(counts, classes, where)]
    constant = np.eye(len(classes))[np.full(len(test.labels), counts.argmax())]
    rival = f"always answering “{classes[int(counts.argmax())]}”"
    notes += no_gain(test, constant, "a random order" if test.deciding == "map" else rival)
    if baseline is not None:
        notes += no_gain(test, baseline, "the word-overlap baseline")
    return notes


def too_small(units: np.ndarray, where: str) -> list[str]:
    """Warns of too small a split. `units` names each row's question or cluster."""
    rows, distinct = len(units), len(np.unique(units))
    if rows < FEW_ROWS:
        return [f"{where} has only {_count(rows, 'row')}, so its scores owe much to chance."]
    if distinct < FEW_UNITS:
        questions = _count(distinct, "independent question")
        return [f"{where} has only {questions}, so its scores owe much to chance."]
    return []


def shared_texts(
    trained_on: Iterable[str], tested_on: Iterable[str], what: str = "test texts"
) -> list[str]:
    """Warns of test texts that train has too. Leave answers out: they are meant to recur."""
    known, asked = set(trained_on), {text for text in tested_on if spelling(text)}
    alike, total = set(map(spelling, known)), max(len(asked), 1)
    exact, loose = len(asked & known) / total, sum(spelling(t) in alike for t in asked) / total
    if loose < MANY_SHARED:
        return []
    sentence = f"{exact:.0%} of the {what} also occur in train"
    if f"{exact:.0%}" != f"{loose:.0%}":
        sentence += f" ({loose:.0%} if case and punctuation are ignored)"
    return [f"{sentence}, so new text may score lower."]


def still_improving(dev_scores: Sequence[Sequence[float]]) -> list[str]:
    """Warns of seeds that did best in their last epoch. Each has its scores; higher is better."""
    last = [len(scores) for scores in dev_scores if np.argmax(scores) == len(scores) - 1]
    if not last:
        return []
    seeds = f" for {len(last)} of its {len(dev_scores)} seeds" if len(dev_scores) > 1 else ""
    return [
        f"Its best epoch was its last ({max(last)}){seeds}, so it may score below what the model "
        "can do. Give it more epochs."
    ]


def stored_caveats(root: Path, stage: str) -> list[str] | None:
    """Reads a scoring stage's caveats; None if its receipt is not pulled, or predates them."""
    path = root / "receipts" / f"{stage}.json"
    return checked(read_json(path), "receipt", path).get("caveats") if path.exists() else None


def _rare_classes(counts: np.ndarray, classes: Sequence[str], where: str) -> Iterator[str]:
    if missing := [f"“{classes[c]}”" for c in np.flatnonzero(counts == 0).tolist()]:
        yield f"{where} has no row labelled {_some(missing, 'or')}, which is therefore untested."
    rare = np.flatnonzero((counts > 0) & (counts < FEW_OF_A_CLASS)).tolist()
    if few := [f"{_count(counts[c], 'row')} labelled “{classes[c]}”" for c in rare]:
        yield f"{where} has only {_some(few, 'and')}, too few to judge a class by."


def no_gain(test: Scored, theirs: np.ndarray, rival: str) -> list[str]:
    gap, p = lead(test, replace(test, probabilities=theirs[None]), test.deciding)
    ours = f"The model's {TITLES[test.deciding]}"
    if abs(gap) < 1e-9:
        return [f"{ours} only equals that of {rival}."]
    points = f"{100 * abs(gap):.1f} points"
    if gap < 0:
        return [f"{ours} is {points} below that of {rival}."]
    if p >= SIGNIFICANT:
        return [f"{ours} is {points} above that of {rival}, which may be noise (p = {p:.2f})."]
    return []


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(items: list[str], joint: str) -> str:
    if len(items) > _NAMED + 1:
        items = [*items[:_NAMED], f"{len(items) - _NAMED:,} more such classes"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {joint} {items[-1]}"
