"""A batch of rows: which of them are new to a dataset, and the file that holds those."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import Corpus
from pipeline.readers.store.groups import family, identity
from pipeline.readers.table.classes import class_numbers, find_classes
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.reading import Record, Sheet
from pipeline.readers.table.sheet import read_sheet


@dataclass
class Outcome:
    new: int = 0
    repeated: int = 0
    contradicting: list[dict[str, Any]] = field(default_factory=list)
    """Each as a record, with the `file`, `line` and `label` of the `earlier` row."""
    splits: dict[str, int] = field(default_factory=dict)
    """How many new rows each split got."""
    file: str | None = None
    """Where they now are."""
    corrected: list[dict[str, str]] = field(default_factory=list)
    """The entries whose answers it changed, each with its `id`, `before` and `answer`."""
    traffic: int = 0
    """How many real questions were labelled."""
    relabelled: int = 0
    """How many of those had another label before."""
    unanswerable: int = 0
    """How many questions with no answer were added, as traffic or as examples."""


def sift(
    sheet: Sheet,
    layout: Layout,
    corpus: Corpus,
    first: Sheet,
    params: TableParams,
    outcome: Outcome,
) -> list[Record]:
    """Gives the new records, with their labels spelt as the dataset's are."""
    numbers = [1] * len(sheet.records)
    if sheet.labelled or not corpus.right_only:
        numbers = class_numbers(sheet, corpus.classes, layout.classes)
    if corpus.right_only and 0 in numbers:
        raise sheet.grid.fault(
            sheet.records[numbers.index(0)].line,
            "it marks a wrong answer, and this dataset holds right ones only. Delete such rows",
        )
    classes = find_classes([first], params.classes if first.labelled else None)
    spelt = dict(enumerate(classes.names or ())) or {n: w for w, n in classes.number.items()}
    symmetric = corpus.task == "pairs" and not corpus.directed

    def key(left: str, right: str) -> tuple[str, ...]:
        both = family(left), (identity if corpus.task == "qa" else family)(right)
        return tuple(sorted(both)) if symmetric else both

    seen: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}
    for pair in corpus.pairs:
        said = corpus.classes[pair.label]
        place = {"file": pair.source_file, "line": pair.source_line, "label": said}
        seen.setdefault(key(pair.left, pair.right), {}).setdefault(said, place)
    new = []
    for record, number in zip(sheet.records, numbers, strict=True):
        said, earlier = corpus.classes[number], seen.setdefault(key(record.left, record.right), {})
        if said in earlier:
            outcome.repeated += 1
        elif earlier:
            row = record._replace(label=said)._asdict()
            outcome.contradicting.append(row | {"earlier": next(iter(earlier.values()))})
        else:
            earlier[said] = {"file": sheet.grid.file, "line": record.line, "label": said}
            new.append(record._replace(label=spelt[number] if first.labelled else None))
    outcome.new = len(new)
    warn_of_unpaired(sheet, [*(p.right for p in corpus.pairs), *(a.text for a in corpus.unpaired)])
    return new


def warn_of_unpaired(sheet: Sheet, known: Iterable[str]) -> None:
    if loose := {a.text for a in sheet.unpaired}.difference(
        known, (r.right for r in sheet.records)
    ):
        say(f"warning: {len(loose):,} new answers have no question, and are not added.")


def read_like(
    file: Path, given: Layout, params: TableParams, first: Sheet, split: str
) -> tuple[Sheet, Layout]:
    """The flags that the dataset was added with apply to a file that has the same columns."""

    def read(flags: dict[str, Any]) -> tuple[Sheet, Layout]:
        sheet = read_sheet(
            file, layout := Layout(**flags), params.task, split, earlier=first.reading
        )
        if (
            params.encoding
            and "encoding" not in flags
            and (sheet.grid.encoding or "utf")[:3] not in ("utf", "asc")
        ):
            return read(flags | {"encoding": params.encoding})
        return sheet, layout

    flags = params.model_dump(include={"out_of_scope", "serve"}) | given.model_dump(
        exclude_none=True
    )
    others = {"task", "language", "encoding", "sheet", "skip_bad_rows", "public"}
    others.add("expired_through")
    inherited = params.model_dump(exclude_none=True, exclude=others)
    for kept in (
        (inherited | {"sheet": params.sheet}, inherited) if inherited or params.sheet else ()
    ):
        with suppress(UserError):  # the reading below then says what is wrong
            if (attempt := read(kept | flags))[0].columns == first.columns:
                return attempt
    if params.classes and not given.classes:
        with suppress(UserError):
            find_classes(
                [(attempt := read(flags | {"classes": params.classes}))[0]], params.classes
            )
            return attempt
    return read(flags)


def write_batch(path: Path, records: list[Record], origin: Callable[[Record], str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for record in records:
            label = {} if record.label is None else {"label": record.label}
            row = {"left": record.left, "right": record.right, **label, "source": origin(record)}
            print(json.dumps(row, ensure_ascii=False), file=file)
