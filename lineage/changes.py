"""How two versions of a dataset differ."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pipeline.core.tables import read_table

_EXAMPLES = 3

Row = tuple[str, str]
"""A label and a place."""


class Key(NamedTuple):
    split: str
    left: str
    right: str


class Change(NamedTuple):
    key: Key
    label: str
    place: str
    """The source file and line."""


@dataclass(frozen=True)
class RowChanges:
    added: list[Change]
    removed: list[Change]
    relabelled: list[Change]

    def __str__(self) -> str:
        kinds = vars(self).items()
        lines = ["Rows: " + ", ".join(f"{len(rows):,} {kind}" for kind, rows in kinds) + "."]
        for kind, rows in kinds:
            for key, label, place in rows[:_EXAMPLES]:
                texts = f"{key.left[:60]!r} | {key.right[:80]!r}"
                lines.append(f"  {kind} ({key.split}, label {label}, {place}): {texts}")
        return "\n".join(lines)


def row_changes(old: Path | None, new: Path) -> RowChanges:
    """Rows are matched by their split and texts; one that only moved has not changed."""
    before, after = _rows(old) if old else {}, _rows(new)
    changes = RowChanges([], [], [])
    for key in {**before, **after}:
        had, has = before.get(key, []), after.get(key, [])
        gone, come = _without(had, has), _without(has, had)
        while gone and come:
            (was, _), (label, place) = gone.pop(), come.pop()
            changes.relabelled.append(Change(key, f"{was} → {label}", place))
        changes.removed.extend(Change(key, *row) for row in gone)
        changes.added.extend(Change(key, *row) for row in come)
    return changes


def _without(rows: list[Row], others: list[Row]) -> list[Row]:
    unmatched = Counter(label for label, _ in others)
    left = []
    for label, place in rows:
        unmatched[label] -= 1
        if unmatched[label] < 0:
            left.append((label, place))
    return left


def _rows(path: Path) -> dict[Key, list[Row]]:
    rows = defaultdict(list)
    table = read_table(path, "pairs", [*Key._fields, "label", "source_file", "source_line"])
    for split, left, right, label, file, line in zip(*table.to_pydict().values(), strict=True):
        rows[Key(split, left, right)].append((str(label), f"{file} line {line}"))
    return rows
