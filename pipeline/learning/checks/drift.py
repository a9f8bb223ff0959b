"""The checks of a dataset against its previous version, which an unattended run makes."""

from typing import Any

import numpy as np

from pipeline.core.tables import SPLITS
from pipeline.learning.checks.outcome import Outcome
from pipeline.learning.checks.params import Limits
from pipeline.learning.checks.rows import Rows


def check_drift(old: Rows, new: Rows, limits: Limits) -> list[Outcome]:
    def judged(check: str, rows: int, share: float, finding: str, places: list[str]) -> Outcome:
        if limits.is_exceeded(check, rows, share):
            return Outcome(check, "error", finding, places)
        return Outcome(check, "passed", finding)

    fall, sizes = len(old) - len(new), f"it had {len(old):,} rows, and has {len(new):,}"
    had, has = _class_shares(old), _class_shares(new)
    shifts = {name: abs(had.get(name, 0) - has.get(name, 0)) for name in had | has}
    shift = shifts[moved := max(shifts, key=shifts.__getitem__)]
    labels = f"{moved!r} was {had.get(moved, 0):.1%} of the rows, and is {has.get(moved, 0):.1%}"
    tested, kept = _test_rows(old), {*_test_rows(new).values()}
    changed = np.zeros(len(old), bool)
    changed[[index for index, row in tested.items() if row not in kept]] = True
    count = int(changed.sum())
    tests = f"{count:,} of the {len(tested):,} test rows that it had are gone or relabelled"
    return [
        judged("max_fall", fall, fall / len(old), sizes, []),
        judged("max_label_shift", round(shift * len(new)), shift, labels, []),
        judged("max_test_changed", count, count / max(1, len(tested)), tests, old.places(changed)),
    ]


def _class_shares(rows: Rows) -> dict[str, float]:
    return dict(zip(rows.classes, (rows.label_counts() / len(rows)).tolist(), strict=True))


def _test_rows(rows: Rows) -> dict[int, tuple[Any, ...]]:
    """A FAQ's row goes by its question alone, since to correct or merge an entry is no drift."""
    indices = np.flatnonzero(rows.splits == SPLITS.index("test"))
    table = rows.table.take(indices)
    columns = [table["left"].to_pylist()]
    if not rows.is_faq:
        columns += [table["right"].to_pylist(), [rows.classes[n] for n in rows.labels[indices]]]
    return dict(zip(indices.tolist(), zip(*columns, strict=True), strict=True))
