"""Adds a batch of rows to one of the user's datasets. No row that it has changes its split."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.asked import next_file, real_questions, unanswerable
from pairflow.datasets.batches import Outcome, sift, write_batch
from pairflow.datasets.sources import finish_installs, set_aside, write_whole
from pairflow.datasets.splits import own_ingest, present_ledger
from pairflow.datasets.storage import keep_originals_private, store, whereabouts
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.readers.params import IngestParams
from pipeline.readers.table.asked import write_lines
from pipeline.readers.table.classes import find_classes
from pipeline.readers.table.dataset import as_corpus
from pipeline.readers.table.folder import batch_number, read_source, stray_warnings
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.ledger import FILE, leaks
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.reading import Record, Sheet
from pipeline.readers.table.sheet import read_sheet


@dataclass(frozen=True)
class Batch:
    file: Path | None
    layout: Layout
    split: str = "train"
    traffic: bool = False
    """Whether the file holds real questions, in the proportions in which they came."""
    unanswerable: Path | None = None


def append(root: Path, name: str, given: Batch) -> Outcome:
    """Adds the file's new rows. With no file, it records the present rows' splits."""
    with editing(root):
        finish_installs(root)
        params = read_yaml(root / "params.yaml")
        if (ingest := own_ingest(params, name)) is None:
            own = ", ".join(key for key in params["datasets"] if own_ingest(params, key))
            raise UserError(
                f"'{name}' is no dataset that `pairflow add` made. "
                + (f"Choose from {own}." if own else "Add one first.")
            )
        return _append(root, name, ingest, given)


def _append(root: Path, name: str, ingest: IngestParams, given: Batch) -> Outcome:
    assert ingest.table
    file, split, label = given.file, given.split, given.layout.out_of_scope
    layout = given.layout.model_copy(update={"out_of_scope": label or ingest.table.out_of_scope})
    if (given.traffic or given.unanswerable) and ingest.table.task != "faq":
        raise UserError("--traffic and --unanswerable go with a FAQ.")
    if given.traffic and (file is None or split != "train" or given.unanswerable):
        raise UserError(
            "--traffic takes one file, with all the questions as they came, and no --split. "
            "--out-of-scope names the label of those that have no answer."
        )
    require_pulled(root, ingest.path)
    source = read_source(folder := root / ingest.path, ingest.table)
    if split not in source.sheets:
        raise UserError(
            f"{name}'s {split} split is cut from train, and so grows by itself. Omit --split."
        )
    ledger = present_ledger(root, name, ingest, source.corpus) if ingest.resplit else None
    outcome, new, sheet = Outcome(), list[Record](), None
    if file:
        sheet = _read_batch(file, layout, ingest.table, source.sheets["train"], split)
        say(sheet.describe())
    if sheet and given.traffic:
        asked = real_questions(sheet, source.corpus, folder)
        outcome.traffic = len(asked)
        outcome.repeated = len(sheet.records) + len(sheet.unanswerable) - len(asked)
    else:
        asked = unanswerable(sheet, given.unanswerable, layout, source.corpus, split)
        if sheet:
            new = sift(sheet, layout, source.corpus, source.sheets["train"], ingest.table, outcome)
    outcome.unanswerable = sum(line.right is None for line in asked)
    number = 1 + max(map(batch_number, source.contents.batches), default=0)
    batch = folder / f"{split}-{number:04}.jsonl"
    added = Sheet(Grid(batch.name), new, source.sheets["train"].labelled, False)
    corpus = as_corpus(source.sheets, ingest.table, [*source.added, (split, added)])
    if ledger:
        ledger.extend(corpus)
    cut = ledger.cut(corpus.pairs) if ledger else corpus.pairs
    outcome.splits = dict(Counter(pair.split for pair in cut if pair.source_file == batch.name))

    require_no_run(root)
    keep_originals_private(root, folder, filter(None, [file, given.unanswerable]))
    if ledger:  # first, as a record of rows that never came does no harm
        write_whole(root, folder / FILE, ledger.write)
    if asked:
        target = next_file(folder, "traffic" if given.traffic else "unanswerable")
        write_whole(root, target, lambda part: write_lines(part, asked))
        outcome.file = f"{ingest.path}/{target.name}"
    if sheet and new:
        origin = f"{sheet.grid.file}, {sheet.grid.unit}"
        write_whole(
            root, batch, lambda part: write_batch(part, new, lambda r: f"{origin} {r.line}")
        )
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
