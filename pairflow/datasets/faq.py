"""One of the user's FAQs, opened to be changed. `append`, `entry` and the review page use it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from lineage.sources import in_dvc, require_pulled
from pairflow.datasets.sources import finish_installs, write_whole
from pairflow.datasets.splits import present_ledger, require_own
from pairflow.datasets.storage import store
from pairflow.projects.wiring.lock import editing, require_no_run
from pipeline.core.errors import UserError
from pipeline.readers.corpus import Fields, Pair
from pipeline.readers.ids import Finder, are_names, digest, mint
from pipeline.readers.params import IngestParams
from pipeline.readers.sources.limits import TEXT_CHARACTERS
from pipeline.readers.table import ledger
from pipeline.readers.table.asked import Line, asked_files, read_lines, write_lines
from pipeline.readers.table.entries import record
from pipeline.readers.table.entries.matching import mark
from pipeline.readers.table.entries.record import Note
from pipeline.readers.table.entries.rows import BATCH, Row, Wording
from pipeline.readers.table.folder import batch_number, read_catalogue
from pipeline.readers.table.layouts.screening import NOT_TEXT


def faq_ingest(root: Path, name: str) -> IngestParams:
    ingest = require_own(root, name)
    if not (ingest.table and ingest.table.task == "faq"):
        raise UserError(f"{name} is no FAQ, and so has no entries. `pairflow append` adds rows.")
    return ingest


@contextmanager
def open_faq(root: Path, name: str) -> Iterator["OpenFaq"]:
    """Holds the project's lock. Nothing is written before `save`."""
    with editing(root):
        finish_installs(root)
        require_pulled(root, (ingest := faq_ingest(root, name)).path)
        yield OpenFaq(root, name, ingest)


class OpenFaq:
    def __init__(self, root: Path, name: str, ingest: IngestParams) -> None:
        assert ingest.table
        self.root, self.name, self.ingest, self.folder = root, name, ingest, root / ingest.path
        self.source, self.catalogue = read_catalogue(self.folder, ingest.table)
        self.entries = self.catalogue.entries
        """As they were when it was opened."""
        self.notes = self.catalogue.record.notes
        self.wordings, self.asked = list[Wording](), list[Line]()
        self.written = list[str]()
        self._forgotten: tuple[set[str], set[str]] = set(), set()

    @cached_property
    def finder(self) -> Finder:
        return Finder((e.id, e.text, e.aliases, e.former) for e in self.entries.values())

    def listed(self) -> list[dict[str, Any]]:
        asked = self.catalogue.questions
        return [
            {"id": own, "answer": entry.text, "fields": entry.fields, "questions": asked[own]}
            for own, entry in self.entries.items()
        ]

    def retired(self) -> list[dict[str, Any]]:
        """Lists the entries that can be restored."""
        return [
            {"id": own, "answer": text, "fields": note.fields or {}}
            | {"questions": self.catalogue.sheet_questions(own), "into": note.into}
            for own, note in self.notes.items()
            if own not in self.entries and (text := self.catalogue.text_of(own))
        ]

    def served(self, own: str) -> Note:
        if (now := self.catalogue.leads_to(own)) == own:
            return self.notes[own]
        if now:
            raise UserError(f"{own} was merged into {now}. Use that id.")
        if own in self.notes:
            raise UserError(
                f"{own} is retired. `pairflow entry restore {self.name} {own}` undoes it."
            )
        raise UserError(
            f"{self.name} has no entry {own[:60]!r}. See `pairflow entry list {self.name}`."
        )

    def edit(self, own: str, answer: str, origin: str | None = None) -> None:
        note, answer = self.served(own), _sound(answer)
        before = digest(self.catalogue.text_of(own) or "")
        note.former = tuple(t for t in dict.fromkeys([*note.former, before]) if t != digest(answer))
        note.answer, note.origin = answer, origin

    def retire(self, own: str) -> None:
        self.served(own).retired = True

    def merge(self, own: str, into: str) -> None:
        if self.served(own) is self.served(into):
            raise UserError(
                "Name two different entries: the one that goes, and the one that stays."
            )
        self.notes[own].into = into

    def restore(self, own: str) -> None:
        if own not in self.notes or self.catalogue.leads_to(own) == own:
            raise UserError(f"No retired or merged entry has the id {own[:60]!r}.")
        if self.catalogue.text_of(own) is None:
            raise UserError(
                f"{own} was deleted from {self.ingest.path} by hand. Put its rows back."
            )
        self.notes[own].retired, self.notes[own].into = False, None

    def create(
        self,
        answer: str,
        question: str,
        own: str = "",
        fields: Fields | None = None,
        origin: str | None = None,
    ) -> str:
        """Returns the new entry's id. Its wordings are added apart."""
        own = own or mint(answer, question, self._named and are_names([answer]), self.notes)
        self.notes[own] = Note(own, _sound(answer), fields or None, origin)
        self.finder.add(own, answer)
        return own

    def sheet_entries(self, question: str) -> set[str | None]:
        """Gives the entries that the team's own files have this question under."""
        return {self.catalogue.leads_to(own) for own in self._in_sheets.get(mark(question), ())} - {
            None
        }

    def forget(self, origin: str | None = None, question: str | None = None) -> None:
        """Drops what was appended from that origin; or that question, unless it is traffic."""
        self._forgotten[0].update(filter(None, [origin]))
        self._forgotten[1].update([mark(question)] if question else [])
        if question:
            self.wordings = [one for one in self.wordings if mark(one.left) != mark(question)]
            self.asked = [
                a for a in self.asked if a.kind == "traffic" or mark(a.left) != mark(question)
            ]

    def save(self, split: str = "train", recut: bool = False) -> list[Pair]:
        """Writes the record, then the new questions. Returns those wordings, with their splits.

        With `recut`, it records the splits of rows that were added by hand, even if none is new.
        """
        if sum(self.catalogue.leads_to(own) == own for own in self.notes) < 2:
            raise UserError("A FAQ needs two entries, so nothing was changed.")
        number = 1 + max(map(batch_number, self.source.contents.batches), default=0)
        batch, new, splits = f"{split}-{number:04}.jsonl", list[Pair](), None
        unrecorded = recut or not (self.folder / ledger.FILE).exists()
        if self.wordings or (self.ingest.resplit and unrecorded):
            splits, pairs = self._cut(split, batch)
            new = [pair for pair in pairs if pair.source_file == batch]
        require_no_run(self.root)
        earlier = [*self.source.contents.batches, *asked_files(self.folder)]
        if splits:  # first, as a record of rows that never came does no harm
            write_whole(self.root, self.folder / ledger.FILE, splits.write)
        write_whole(self.root, self.folder / record.FILE, self.catalogue.record.write)
        self._write(batch, self.wordings)
        for kind, real in (("traffic", True), ("unanswerable", False)):
            number = 1 + max(map(batch_number, asked_files(self.folder)), default=0)
            lines = [line for line in self.asked if (line.kind == "traffic") == real]
            self._write(f"{kind}-{number:04}.jsonl", lines)
        for path in earlier if any(self._forgotten) else ():
            self._weed(path)
        store(self.root, self.folder, "dvc" if in_dvc(self.folder) else "git")
        return new

    def _weed(self, path: Path) -> None:
        kind = Wording if path in self.source.contents.batches else Line
        lines: list[Any] = [line for _, line in read_lines(path, kind)]
        origins, questions = self._forgotten
        kept = [
            one
            for one in lines
            if one.source not in origins
            and (getattr(one, "kind", "") == "traffic" or mark(one.left) not in questions)
        ]
        if len(kept) < len(lines):
            write_whole(self.root, path, partial(write_lines, lines=kept))

    @cached_property
    def _in_sheets(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for own, row in self.catalogue.placed:
            if row.home != BATCH and row.question:
                found[mark(row.question)].append(own)
        return found

    def _cut(self, split: str, batch: str) -> tuple[ledger.Ledger | None, list[Pair]]:
        files = self.source.files
        rows = [
            Row(BATCH, split, one.left, "", one.id, {}, batch, line, one.source, one.also)
            for line, one in enumerate(self.wordings, 1)
        ]
        grown = replace(files, appended=[*files.appended, *rows])
        corpus = grown.corpus(grown.catalogue(self.catalogue.record))
        if not self.ingest.resplit:
            return None, corpus.pairs
        splits = present_ledger(self.root, self.name, self.ingest, files.corpus(self.catalogue))
        splits.extend(corpus)
        return splits, splits.cut(corpus.pairs)

    def _write(self, name: str, lines: Iterable[Wording | Line]) -> None:
        if listed := list(lines):
            write_whole(self.root, self.folder / name, partial(write_lines, lines=listed))
            self.written.append(f"{self.ingest.path}/{name}")

    @cached_property
    def _named(self) -> bool:
        return are_names(entry.text for entry in self.entries.values())


def record_entries(root: Path, name: str, ingest: IngestParams) -> bool:
    """Records what was edited by hand, so that later edits are told from it. Says if any was."""
    faq = OpenFaq(root, name, ingest)
    if changed := faq.source.record != faq.catalogue.record:
        write_whole(root, faq.folder / record.FILE, faq.catalogue.record.write)
    return changed


def _sound(answer: str) -> str:
    if not answer.strip() or len(answer) > TEXT_CHARACTERS or NOT_TEXT.search(answer):
        raise UserError(f"An answer must be text, of 1 to {TEXT_CHARACTERS:,} characters.")
    return answer.strip()
