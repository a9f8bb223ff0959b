"""Counts that show a dataset's size, balance, repeats and leaks. Texts compare by their words."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.core.tables import SPLITS

LIMITS = (20, 30, 50, 100, 200)
"""The lengths at which truncation is counted."""

Words = tuple[str, ...]


class Row(NamedTuple):
    split: str
    left: Words
    right: Words
    label: int
    group: str | None


def as_rows(pairs: pa.Table, words: Mapping[str, Sequence[str]]) -> list[Row]:
    cut = {text: tuple(row) for text, row in words.items()}
    return [
        Row(split, cut[left], cut[right], label, group)
        for batch in pairs.select(Row._fields).to_batches(50_000)
        for split, left, right, label, group in zip(*batch.to_pydict().values(), strict=True)
    ]


def facts(rows: Sequence[Row], classes: int, symmetric: bool) -> dict[str, Any]:
    """Describes a dataset. In a `symmetric` task, a pair and its mirror image are the same."""

    def pair(row: Row) -> tuple[Words, Words]:
        return (
            (row.right, row.left) if symmetric and row.right < row.left else (row.left, row.right)
        )

    by_split = {split: [row for row in rows if row.split == split] for split in SPLITS}
    texts = {s: Counter(t for r in part for t in (r.left, r.right)) for s, part in by_split.items()}
    pairs = {split: set(map(pair, part)) for split, part in by_split.items()}
    known = set(chain.from_iterable(texts["train"]))
    labels = defaultdict(set)
    for row in rows:
        labels[pair(row)].add(row.label)

    def of_split(split: str) -> dict[str, Any]:
        part = by_split[split]
        words = sum(len(text) * count for text, count in texts[split].items())
        unknown = sum(sum(w not in known for w in text) * n for text, n in texts[split].items())
        return {
            "rows": len(part),
            "questions": len({row.group for row in part} - {None}) or None,
            "labels": np.bincount([row.label for row in part], minlength=classes).tolist(),
            "distinct_texts": len(texts[split]),
            "duplicate_rows": len(part) - len(pairs[split]),
            "rows_with_an_empty_text": sum(not (row.left and row.right) for row in part),
            "unknown_word_rate": unknown / max(words, 1),
        }

    return {
        "splits": {split: of_split(split) for split in SPLITS},
        "lengths": {
            "left": _lengths([len(row.left) for row in rows]),
            "right": _lengths([len(row.right) for row in rows]),
        },
        "conflicting_pairs": sum(len(given) > 1 for given in labels.values()),
        "shared": {
            f"{first} and {second}": {
                "texts": len(texts[first].keys() & texts[second].keys()),
                "pairs": len(pairs[first] & pairs[second]),
            }
            for first, second in combinations(SPLITS, 2)
        },
    }


def entry_facts(pairs: pa.Table, entries: int) -> dict[str, Any]:
    """Counts a FAQ's entries by how many wordings they have, and those that each split has."""
    rows = set(zip(*(pairs[n].to_pylist() for n in ("split", "entry", "left")), strict=True))
    counts = Counter(entry for _, entry, _ in rows)
    sizes = np.array([*counts.values(), *[0] * (entries - len(counts))])
    return {
        "count": entries,
        "by_wordings": np.histogram(sizes, [0, 1, 2, 5, 20, np.inf])[0].tolist(),
        "by_split": {s: len({entry for at, entry, _ in rows if at == s}) for s in SPLITS},
    }


def _lengths(sizes: list[int]) -> dict[str, Any]:
    lengths = np.array(sizes)
    return {
        "mean": float(lengths.mean()),
        "median": float(np.median(lengths)),
        "most": int(lengths.max()),
        "truncated_at": {str(limit): float((lengths > limit).mean()) for limit in LIMITS},
    }
