"""A batch of rows: which of them are new to a dataset, and the file that holds those."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.core.progress import say
from pipeline.readers.corpus import Corpus
from pipeline.readers.table.classes import class_numbers, find_classes
from pipeline.readers.table.groups import family, identity
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.reading import Record, Sheet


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
    traffic: int = 0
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
    faq, symmetric = params.task == "faq", corpus.task == "pairs" and not corpus.directed

    def key(left: str, right: str) -> tuple[str, ...]:
        both = family(left), (identity if corpus.task == "qa" else family)(right)
        return both[:1] if faq else tuple(sorted(both)) if symmetric else both

    def verdict(right: str, label: int) -> str:
        return right if faq else corpus.classes[label]

    seen: dict[tuple[str, ...], dict[str, dict[str, Any]]] = {}
    for pair in corpus.pairs:
        said = verdict(pair.right, pair.label)
        place = {"file": pair.source_file, "line": pair.source_line, "label": said}
        seen.setdefault(key(pair.left, pair.right), {}).setdefault(identity(said), place)
    new, known = [], set(seen)
    for record, number in zip(sheet.records, numbers, strict=True):
        said, at = verdict(record.right, number), key(record.left, record.right)
        earlier = seen.setdefault(at, {})
        if identity(said) in earlier:
            outcome.repeated += 1
        # A batch may give a new question several right answers, though not several intents.
        elif earlier and (not faq or at in known or sheet.shape == "intents"):
            found = record._replace(label=said)._asdict()
            outcome.contradicting.append(found | {"earlier": next(iter(earlier.values()))})
        else:
            earlier[identity(said)] = {"file": sheet.grid.file, "line": record.line, "label": said}
            new.append(record._replace(label=spelt[number] if first.labelled else None))
    outcome.new = len(new)
    texts = {pair.right for pair in corpus.pairs} | {r.right for r in sheet.records}
    if loose := {a.text for a in sheet.unpaired} - texts - {a.text for a in corpus.unpaired}:
        say(f"warning: {len(loose):,} new answers have no question, and are not added.")
    return new


def write_batch(path: Path, records: list[Record], origin: Callable[[Record], str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for record in records:
            label = {} if record.label is None else {"label": record.label}
            row = {"left": record.left, "right": record.right, **label, "source": origin(record)}
            print(json.dumps(row, ensure_ascii=False), file=file)
