"""The pairs of entries that a FAQ takes for each other."""

from collections import defaultdict
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc


class Confusion(NamedTuple):
    ids: tuple[str, str]
    """The right entry and the given one, for `question`."""
    answers: tuple[str, str]
    times: int
    """In both directions."""
    question: str


def confusions(predictions: pa.Table) -> list[Confusion]:
    """Counts the wrong first answers to held-out and real questions, the commonest first."""
    by_pair: dict[frozenset[str], list[dict[str, Any]]] = defaultdict(list)
    for row in (
        predictions.filter(~pc.field("right")).sort_by([("confidence", "descending")]).to_pylist()
    ):
        if row["expected_id"]:
            by_pair[frozenset([row["expected_id"], row["answer_id"]])].append(row)
    return [
        Confusion(
            (row["expected_id"], row["answer_id"]),
            (row["expected"], row["answer"]),
            len(rows),
            row["question"],
        )
        for rows in sorted(by_pair.values(), key=len, reverse=True)
        for row in rows[:1]
    ]
