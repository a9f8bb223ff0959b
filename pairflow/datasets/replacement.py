"""What a dataset has gained since it was added, which `add --replace` carries over."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lineage.corrections import corrections
from pairflow.datasets.batches import Outcome, sift
from pipeline.core.errors import UserError
from pipeline.core.progress import say
from pipeline.readers.spelling import wording
from pipeline.readers.table.asked import Line, asked_files, read_lines
from pipeline.readers.table.dataset import as_corpus
from pipeline.readers.table.folder import batches_in, read_batch, read_source, stored_name
from pipeline.readers.table.params import Layout, TableParams
from pipeline.readers.table.reading import Sheet


def side_files(folder: Path) -> dict[str, Path]:
    """Finds a FAQ's `answers` and `unanswerable`."""
    roles = ("answers", "unanswerable")
    return {r: p for r in roles for p in folder.glob(f"{r}*") if p.name == stored_name(r, p)}


def appended(
    folder: Path, old: TableParams, sheets: Mapping[str, Sheet], new: TableParams
) -> list[tuple[str, Sheet]]:
    """Gives the appended rows that the new files lack, by batch. Where they differ, those win."""
    kept, outcome, orphans = list[tuple[str, Sheet]](), Outcome(), 0
    now = _answers_now(folder, old, sheets) if new.task == "faq" else {}
    written = {record.label for record in sheets["train"].records if record.label}
    for path in (path for path in batches_in(folder) if path.stat().st_size):
        try:
            if new.task != old.task or (split := path.name.partition("-")[0]) not in sheets:
                raise UserError(f"{path.name} is of another task or split.")
            batch = read_batch(path, written, new)
            rows = [row._replace(right=now.get(row.right, row.right)) for row in batch.records]
            batch = replace(batch, records=[r for r in rows if r.right or new.task != "faq"])
            rows, orphans = batch.records, orphans + len(rows) - len(batch.records)
            rows = sift(
                batch, Layout(), as_corpus(sheets, new, kept), sheets["train"], new, outcome
            )
        except UserError as error:
            raise UserError(
                f"The rows that were appended do not fit the new files: {error} Pass --fresh to "
                "leave them out."
            ) from None
        kept += [(split, replace(batch, records=rows))] if rows else []
    if batches_in(folder):
        say(
            f"Of the appended rows, {sum(len(batch.records) for _, batch in kept):,} are kept. The "
            f"new files repeat {outcome.repeated:,}, contradict {len(outcome.contradicting):,}, "
            f"and no longer have the answers of {orphans:,}."
        )
    return kept


def asked_since(
    folder: Path, old: TableParams, sheets: Mapping[str, Sheet]
) -> dict[str, list[Line]]:
    """Gives the batches of real and of unanswerable questions, with today's answers."""
    now = _answers_now(folder, old, sheets) if asked_files(folder) else {}
    return {
        path.name: [
            line.model_copy(update={"right": now.get(line.right or "") or line.right})
            for _, line in read_lines(path)
        ]
        for path in asked_files(folder)
    }


def _answers_now(folder: Path, old: TableParams, sheets: Mapping[str, Sheet]) -> dict[str, str]:
    """Maps each answer that the new files have corrected to its text, and a removed one to ""."""
    before: dict[str, set[str]] = {}
    with suppress(UserError):  # which may be why it is replaced
        before = _by_question(read_source(folder, old).sheets.values())
    after = _by_question(sheets.values())
    gone = set[str]().union(*before.values()).difference(*after.values())
    return dict.fromkeys(gone, "") | corrections(before, after)


def _by_question(sheets: Iterable[Sheet]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for record in (record for sheet in sheets for record in sheet.records):
        found[wording(record.left)].add(record.right)
    return found
