"""What a run once achieved, so that many small falls cannot add up unseen.

For each held-out row, the standard keeps its label and the answer of the first accepted model
that was asked it. It keeps no text, and needs no old model or dataset.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from lineage.kinds.run import Outcome, Run
from lineage.noise import Fall, clear_fall
from lineage.rivalry import held_out
from pipeline.core.tables import read_table, write_table

Marks = dict[str, str]
"""For the digest of each row, its labels, the answer and its probabilities, as JSON."""


def decay(root: Path, accepted: Run, new: Run, margin: float) -> Fall | None:
    """Takes the accepted version into the standard, and holds the new one against that.

    The standard begins anew where the accepted version is clearly better. So it does where that
    is clearly worse, since only a person can have accepted such a fall.
    """
    path = root / ".pairflow" / "standards" / f"{new.scoring}.parquet"
    table = read_table(path, "standard").to_pydict() if path.exists() else {"row": [], "mark": []}
    marks: Marks = dict(zip(table["row"], table["mark"], strict=True))
    for splits in new.HELD_OUT:
        rows = held_out(accepted, splits)
        then, now = _aligned(marks, accepted, rows)
        anew = clear_fall(accepted, then, now, margin) or clear_fall(accepted, now, then, margin)
        marks = marks | _marks(rows) if anew else _marks(rows) | marks
    columns = {"row": [*marks], "mark": [*marks.values()]}
    write_table(path.with_suffix(".part"), "standard", pa.table(columns))
    path.with_suffix(".part").replace(path)
    aligned = (_aligned(marks, new, held_out(new, splits)) for splits in new.HELD_OUT)
    return next(filter(None, (clear_fall(new, *both, margin) for both in aligned)), None)


def _marks(rows: Sequence[Outcome]) -> Marks:
    return {
        _digest(row): json.dumps([row.expected, row.given, np.asarray(row.chances).tolist()])
        for row in rows
    }


def _aligned(
    marks: Marks, run: Run, rows: Sequence[Outcome]
) -> tuple[list[Outcome], list[Outcome]]:
    """Gives the standard's answers and the run's, under the standard's labels.

    A row whose answer the run no longer has is left out.
    """
    then, now = [], []
    for row in (row for row in rows if _digest(row) in marks):
        expected, given, chances = json.loads(marks[_digest(row)])
        if all(run.shown(answer) is not None for answer in expected):
            now.append(row._replace(expected=tuple(expected)))
            then.append(now[-1]._replace(given=given, chances=chances and np.array(chances)))
    return then, now


def _digest(row: Outcome) -> str:
    """A row is another one once the number of classes changes."""
    return hashlib.sha256(json.dumps([row.task, np.shape(row.chances)]).encode()).hexdigest()[:20]
