"""Adds a batch of rows to one of the user's datasets. No row that it has changes its split."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.batches import Outcome, read_like, sift, warn_of_unpaired, write_batch
from pairflow.datasets.collector import collector_paused
from pairflow.datasets.faq import FaqDataset
from pairflow.datasets.screening import without_forgotten
from pairflow.datasets.sources import finish_installs, keep_workbook_private, set_aside, write_whole
from pairflow.datasets.splits import present_ledger, require_own, write_ledger
from pairflow.datasets.storage import keep_originals_private, store, whereabouts
from pairflow.datasets.wordings import Sifting, real_questions, unanswerable
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.corpus import Pair
from pipeline.readers.ids import digest
from pipeline.readers.params import IngestParams
from pipeline.readers.store.changes import apply
from pipeline.readers.store.folder import Contents, batch_number, stray_warnings
from pipeline.readers.store.ledger import leaks
from pipeline.readers.store.lines import STORE
from pipeline.readers.store.pairs import as_corpus
from pipeline.readers.store.records import Label, Wording
from pipeline.readers.store.source import read_source
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Sheet


@dataclass(frozen=True)
class Batch:
    file: Path | None
    layout: Layout
    split: str = "train"
    traffic: bool = False
    """Whether the file holds real questions, in the proportions in which they came."""
    unanswerable: Path | None = None


@collector_paused()
def append(root: Path, name: str, given: Batch) -> Outcome:
    """Adds the file's new rows. With no file, it records the present rows' splits."""
    with editing(root):
        finish_installs(root)
        ingest = require_own(root, name)
        assert ingest.table
        if (given.traffic or given.unanswerable) and ingest.table.task != "faq":
            raise UserError("--traffic and --unanswerable go with a FAQ.")
        if given.traffic and (given.file is None or given.split != "train" or given.unanswerable):
            raise UserError(
                "--traffic takes one file, with all the questions as they came, and no --split. "
                "--out-of-scope names the label of those that have no answer."
            )
        require_pulled(root, ingest.path)
        take = _to_faq if ingest.table.task == "faq" else _to_pairs
        contents = take(root, name, ingest, given, outcome := Outcome())
        folder, strays = root / ingest.path, contents.strays
        for stray in (p for p in [*strays] if given.file and p.resolve() == given.file.resolve()):
            strays.remove(stray)
            say(f"{stray.name} is taken in, and has moved to {set_aside(root, stray, 'appended')}.")
            store(root, folder)
        if in_dvc(folder):
            say(whereabouts(root, folder))
        for warning in stray_warnings(contents):
            say(f"warning: {warning}")
        return outcome


def _read(
    root: Path, name: str, ingest: IngestParams, given: Batch, sheets: Mapping[str, Sheet]
) -> Sheet | None:
    assert ingest.table
    if given.split not in sheets:
        raise UserError(
            f"{name}'s {given.split} split is cut from train, and so grows by itself. Omit --split."
        )
    keep_originals_private(root, root / ingest.path, filter(None, [given.file, given.unanswerable]))
    if given.file is None:
        return None
    # The status of a real question is its ticket's, and says nothing of an answer.
    layout = given.layout.model_copy(update={"serve": ["all"]} if given.traffic else {})
    sheet, _ = read_like(given.file, layout, ingest.table, sheets["train"], given.split)
    say("\n".join([sheet.describe(), *(f"warning: {said}" for said in sheet.grid.warnings)]))
    keep_workbook_private(root, root / ingest.path, given.file, [sheet.grid])
    return without_forgotten(root, sheet)


def _to_faq(
    root: Path, name: str, ingest: IngestParams, given: Batch, outcome: Outcome
) -> Contents:
    faq = (dataset := FaqDataset.read(root, name)).faq
    sheet = _read(root, name, ingest, given, faq.files.sheets)
    if sheet and given.traffic:
        changes = real_questions(name, faq, sheet)
        outcome.traffic = len(changes)
        outcome.relabelled = sum(change.before is not None for change in changes)
        outcome.repeated = len(sheet.records) + len(sheet.unanswerable) - len(changes)
    else:
        changes = unanswerable(faq, sheet, given.unanswerable, given.layout, given.split)
        if sheet:
            changes += Sifting(name, faq, sheet, given.split, given.layout, outcome).changes
            warn_of_unpaired(sheet, (entry.answer for entry in faq.store.served.values()))
    added = [change.after for change in changes]
    outcome.unanswerable = sum(isinstance(label, Label) and not label.id for label in added)
    ledger = dataset.save(apply(faq.store, changes)[0], recut=True)
    new = [Pair(w.split, w.text, "", 1, None, "", 0) for w in added if isinstance(w, Wording)]
    outcome.splits = dict(Counter(pair.split for pair in (ledger.cut(new) if ledger else new)))
    outcome.file = f"{ingest.path}/{STORE}" if changes else None
    return dataset.contents


def _to_pairs(
    root: Path, name: str, ingest: IngestParams, given: Batch, outcome: Outcome
) -> Contents:
    assert ingest.table
    source, split = read_source(folder := root / ingest.path, ingest.table), given.split
    sheet, first = _read(root, name, ingest, given, source.sheets), source.sheets["train"]
    ledger = present_ledger(root, name, ingest, source.corpus) if ingest.resplit else None
    new = sift(sheet, given.layout, source.corpus, first, ingest.table, outcome) if sheet else []
    number = 1 + max(map(batch_number, source.contents.batches), default=0)
    rows = digest(repr([sheet and sheet.grid.file, *map(tuple, new)]))[:6]
    batch = folder / f"{split}-{number:04}-{rows}.jsonl"
    added = [(split, Sheet(Grid(batch.name), first.reading, new))] if new else []
    corpus = as_corpus(source.sheets, ingest.table, [*source.added, *added])
    if ledger:
        ledger.extend(corpus)
    cut = ledger.cut(corpus.pairs) if ledger else corpus.pairs
    outcome.splits = dict(Counter(pair.split for pair in cut if pair.source_file == batch.name))

    require_no_run(root)
    if ledger:  # first, as a record of rows that never came does no harm
        write_ledger(root, folder, ledger)
    if sheet and new:
        origin = f"{sheet.grid.file}, {sheet.grid.unit}"
        write_whole(
            root, batch, lambda part: write_batch(part, new, lambda r: f"{origin} {r.line}")
        )
        outcome.file = f"{ingest.path}/{batch.name}"
    store(root, folder)
    for warning in leaks(corpus, cut):
        say(f"warning: {warning}")
    return source.contents
