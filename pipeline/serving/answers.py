"""A file's predictions, a part at a time, so that the first ones come out at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pipeline.core.progress import progress
from pipeline.learning.cuts import decide
from pipeline.readers.table.reading import Record
from pipeline.serving.predictor import Predictor

_CHARACTERS_AT_ONCE = 400_000


def answers(
    predictor: Predictor,
    records: Sequence[Record],
    rank: bool,
    top: int | None,
    kept: Callable[[Record], Mapping[str, str]] | None = None,
) -> Iterator[list[dict[str, Any]]]:
    """Yields predictions in the file's order. With `rank`, they come by question, best first.

    `kept` gives a record's further cells. One that is named as a column of ours gets `file_` first.
    """
    groups: dict[object, list[Record]] = defaultdict(list)
    for number, record in enumerate(records):
        groups[record.left if rank else number].append(record)
    classes = predictor.saved.classes
    for part in progress(list(_parts(list(groups.values()))), "predicting"):
        chances = predictor([(r.left, r.right) for group in part for r in group])
        chosen = decide(chances, predictor.bundle.threshold)
        predictions = zip(chances.tolist(), chosen.tolist(), strict=True)
        rows = []
        for group in part:
            scored = sorted(
                ((record, *next(predictions)) for record in group), key=lambda s: -s[1][-1]
            )
            for place, (record, shares, best) in enumerate(scored[:top], 1):
                row = (
                    {"line": record.line, "left": record.left, "right": record.right}
                    | {"predicted": best, "class": classes[best]}
                    | {f"p_{number}": round(share, 6) for number, share in enumerate(shares)}
                    | ({"rank": place} if rank else {})
                )
                for name, cell in kept(record).items() if kept else ():
                    while name in row:
                        name = f"file_{name}"
                    row[name] = cell
                rows.append(row)
        yield rows


def _parts(groups: list[list[Record]]) -> Iterator[list[list[Record]]]:
    start = size = 0
    for stop, group in enumerate(groups, 1):
        size += sum(len(record.left) + len(record.right) for record in group)
        if size >= _CHARACTERS_AT_ONCE or stop == len(groups):
            yield groups[start:stop]
            start, size = stop, 0
