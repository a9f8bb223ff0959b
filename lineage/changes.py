"""Which rows differ between two versions of a dataset."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from lineage.reasons import Reasons, Row, Version
from lineage.snapshot import Snapshot
from pipeline.core.tables import SPLITS
from pipeline.readers.table.labels import printable

KINDS = ("added", "removed", "relabelled")


@dataclass(frozen=True)
class Change:
    """One changed row. The fields are the columns of `--rows`."""

    dataset: str
    split: str
    change: str
    left: str
    right: str
    label: int | None
    """The new label; or a removed row's old one."""
    reason: str


def recorded_version(snapshot: Snapshot, dataset: str) -> Version | None:
    """Finds a dataset as dvc.lock records it. None if it is not built or not pulled."""
    record, path = snapshot.records.get(snapshot.datasets[dataset]), f"data/pairs/{dataset}.parquet"
    file = snapshot.version(path, record.outs.get(path)) if record else None
    return Version(file, record.params) if record and file else None


def row_changes(dataset: str, old: Version | None, new: Version) -> list[Change]:
    """Matches rows by their split and texts, so one that only moved in the file has not changed."""
    before, after = _by_texts(old.rows if old else []), _by_texts(new.rows)
    changed: list[tuple[str, Row, Row | None]] = []
    for key in {**before, **after}:
        had, has = before.get(key, []), after.get(key, [])
        gone, come = _without(had, has), _without(has, had)
        if gone and len(had) == len(has) == 1:  # among repeats, it would be unclear which one
            changed.append(("relabelled", has[0], had[0]))
        else:
            changed += [("removed", row, None) for row in gone]
            changed += [("added", row, None) for row in come]
    reasons = Reasons(old, new)
    changes = [
        Change(
            dataset,
            row["split"],
            kind,
            row["left"],
            row["right"],
            row["label"],
            reasons.of(kind, row, earlier),
        )
        for kind, row, earlier in changed
    ]
    return sorted(changes, key=lambda change: SPLITS.index(change.split))


def summarise(changes: list[Change]) -> dict[str, Any]:
    """Counts the changes by split and label, and takes each split's first of each kind."""
    counts: dict[tuple[str, int | None], Counter[str]] = defaultdict(Counter)
    examples: dict[tuple[str, str], Change] = {}
    for change in changes:
        counts[change.split, change.label][change.change] += 1
        examples.setdefault((change.split, change.change), change)
    return {
        "counts": [
            {"split": split, "label": label} | {kind: counts[split, label][kind] for kind in KINDS}
            for split, label in sorted(counts, key=lambda at: (SPLITS.index(at[0]), str(at[1])))
        ],
        "examples": [*map(asdict, examples.values())],
    }


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    counts = summary["counts"]
    totals = (f"{sum(count[kind] for count in counts):,} {kind}" for kind in KINDS)
    yield f"Rows: {', '.join(totals)}."
    if counts:
        yield "  split  label" + "".join(f"{kind:>12}" for kind in KINDS)
    for count in counts:
        figures = "".join(f"{count[kind]:12,}" for kind in KINDS)
        yield f"  {count['split']:5}  {count['label']!s:>5}{figures}"
    for row in summary["examples"]:
        texts = f"{row['left'][:60]!r} | {row['right'][:60]!r}"
        yield f"  {row['change']} ({row['split']}, label {row['label']}): {texts}"
        yield f"    {printable(row['reason'])}"


def _without(rows: list[Row], others: list[Row]) -> list[Row]:
    unmatched = Counter(row["label"] for row in others)
    left = []
    for row in rows:
        unmatched[row["label"]] -= 1
        if unmatched[row["label"]] < 0:
            left.append(row)
    return left


def _by_texts(rows: list[Row]) -> dict[tuple[str, str, str], list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["split"], row["left"], row["right"]].append(row)
    return grouped
