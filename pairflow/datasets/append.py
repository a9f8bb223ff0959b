"""Adds a batch of rows to one of the user's datasets. No row that it has changes its split."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pairflow.datasets.sources import finish_installs, set_aside, write_whole
from pairflow.datasets.splits import own_ingest, present_ledger
from pairflow.datasets.storage import in_dvc, store, whereabouts
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.readers.params import IngestParams
from pipeline.readers.table.classes import class_numbers, find_classes
from pipeline.readers.table.dataset import as_corpus
from pipeline.readers.table.folder import Source, batch_number, read_source, stray_warnings
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.groups import identity
from pipeline.readers.table.ledger import FILE, leaks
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


def append(root: Path, name: str, file: Path | None, layout: Layout, split: str) -> Outcome:
    """Adds the file's new rows. With no `file`, it records the present rows' splits."""
    with editing(root):
        finish_installs(root)
        params = read_yaml(root / "params.yaml")
        if (ingest := own_ingest(params, name)) is None:
            own = ", ".join(key for key in params["datasets"] if own_ingest(params, key))
            raise UserError(
                f"'{name}' is no dataset that `pairflow add` made. "
                + (f"Choose from {own}." if own else "Add one first.")
            )
        return _append(root, name, ingest, file, layout, split)


def _append(
    root: Path, name: str, ingest: IngestParams, file: Path | None, layout: Layout, split: str
) -> Outcome:
    assert ingest.table
    source = read_source(folder := root / ingest.path, ingest.table)
    if split not in source.sheets:
        raise UserError(
            f"{name}'s {split} split is cut from train, and so grows by itself. Omit --split."
        )
    ledger = present_ledger(root, name, ingest, source.corpus) if ingest.resplit else None
    outcome, new = Outcome(), list[Record]()
    if file:
        sheet = _read_batch(file, layout, ingest.table, source.sheets["train"], split)
        say(sheet.describe())
        new = _sift(sheet, layout, source, ingest.table, outcome)
    number = 1 + max(map(batch_number, source.contents.batches), default=0)
    batch = folder / f"{split}-{number:04}.jsonl"
    added = Sheet(Grid(batch.name), new, source.sheets["train"].labelled, False)
    corpus = as_corpus(source.sheets, ingest.table, [*source.added, (split, added)])
    if ledger:
        ledger.extend(corpus)
    cut = ledger.cut(corpus.pairs) if ledger else corpus.pairs
    outcome.splits = dict(Counter(pair.split for pair in cut if pair.source_file == batch.name))

    require_no_run(root)
    if ledger:  # first, as a record of rows that never came does no harm
        write_whole(root, folder / FILE, ledger.write)
    if file and new:
        write_whole(root, batch, lambda part: _write_batch(part, new, sheet.grid))
        outcome.file = f"{ingest.path}/{batch.name}"
    strays = source.contents.strays
    for stray in (path for path in [*strays] if file and path.resolve() == file.resolve()):
        strays.remove(stray)
        say(f"{stray.name} is taken in, and has moved to {set_aside(root, stray, 'appended')}.")
    store(root, folder, "dvc" if in_dvc(folder) else "git")
    if in_dvc(folder):
        say(whereabouts(root, folder))
    for warning in (*stray_warnings(source.contents), *leaks(corpus, cut)):
        say(f"warning: {warning}")
    return outcome


def _read_batch(file: Path, given: Layout, own: TableParams, first: Sheet, split: str) -> Sheet:
    """The flags that the dataset was added with apply to a batch that has the same columns."""

    def read(flags: dict[str, Any]) -> Sheet:
        sheet = read_sheet(file, Layout(**flags), own.task, split)
        if own.encoding and "encoding" not in flags and "utf" not in (sheet.grid.encoding or "utf"):
            return read(flags | {"encoding": own.encoding})
        return sheet

    flags = given.model_dump(exclude_none=True)
    others = {"task", "language", "encoding", "sheet", "skip_bad_rows"}
    inherited = own.model_dump(exclude_none=True, exclude=others)
    for kept in (inherited | {"sheet": own.sheet}, inherited) if inherited or own.sheet else ():
        with suppress(UserError):  # the reading below then says what is wrong
            if (sheet := read(kept | flags)).columns == first.columns:
                return sheet
    if own.classes and not given.classes:
        with suppress(UserError):
            find_classes([sheet := read(flags | {"classes": own.classes})], own.classes)
            return sheet
    return read(flags)


def _sift(
    sheet: Sheet, layout: Layout, source: Source, params: TableParams, outcome: Outcome
) -> list[Record]:
    """The new records, with their labels spelt as the dataset's are."""
    corpus, first = source.corpus, source.sheets["train"]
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
        both = identity(left), identity(right)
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


def _write_batch(path: Path, records: list[Record], origin: Grid) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for line, left, right, label in records:
            row = {"left": left, "right": right} | ({} if label is None else {"label": label})
            row["source"] = f"{origin.file}, {origin.unit} {line}"
            print(json.dumps(row, ensure_ascii=False), file=file)
