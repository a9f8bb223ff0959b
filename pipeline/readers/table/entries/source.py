"""A FAQ's files together: as a catalogue of entries, and as a corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.readers.corpus import RIGHT_OR_NOT, Answer, Asked, Corpus, Pair
from pipeline.readers.table.entries.catalogue import Catalogue
from pipeline.readers.table.entries.record import EntryRecord
from pipeline.readers.table.entries.rows import OTHER, TRAIN, Row, batch_rows, find_ids, sheet_rows
from pipeline.readers.table.groups import identity
from pipeline.readers.table.params import TableParams
from pipeline.readers.table.publication import expiry_of
from pipeline.readers.table.reading import Sheet


@dataclass(frozen=True)
class FaqFiles:
    params: TableParams
    sheets: Mapping[str, Sheet]
    answers: Sequence[Answer] = ()
    """Those that have no question."""
    appended: Sequence[Row] = ()
    asked: Sequence[Asked] = field(default_factory=list)

    def catalogue(self, record: EntryRecord | None, master: bool = False) -> Catalogue:
        """The column of ids is chosen for a new sheet alone, so that no edit makes it another."""
        if record is None or master or self.params.id:
            column = find_ids(self.sheets["train"], self.params.id is not None)
            record = replace(record or EntryRecord(), id_column=column)
        rows: list[Row] = []
        for split, sheet in self.sheets.items():
            rows += sheet_rows(sheet, TRAIN if split == "train" else OTHER, split, record.id_column)
            rows += (row for row in self.appended if row.split == split)
        loose = [*(one for sheet in self.sheets.values() for one in sheet.unpaired), *self.answers]
        rows += (Row(OTHER, "train", None, text, "", {}, file, line) for text, file, line in loose)
        return Catalogue(rows, record, master)

    def corpus(self, catalogue: Catalogue) -> Corpus:
        entries, pairs = catalogue.entries, []
        for own, row in catalogue.placed:
            if row.question:
                group, place = f"{row.split}-{identity(row.question)}", (row.file, row.line)
                text = entries[own].text
                pairs.append(Pair(row.split, row.question, text, 1, group, *place, own, row.origin))
        corpus = Corpus("qa", self.params.language, RIGHT_OR_NOT, pairs, directed=True)
        worded = {pair.entry for pair in pairs}
        public = self.params.public or ()
        corpus.entries = [
            entry._replace(public=public, expires=expiry_of(entry.fields, self.params.serve))
            for entry in sorted(entries.values(), key=lambda entry: entry.id not in worded)
        ]
        corpus.unpaired = [Answer(*e[:3]) for e in corpus.entries if e.id not in worded]
        corpus.asked = [
            Asked(row.left, None, "test" if split == "test" else "dev", sheet.grid.file, row.line)
            for split, sheet in self.sheets.items()
            for row in sheet.unanswerable
        ]
        corpus.asked += (
            one._replace(entry=one.entry and (catalogue.leads_to(one.entry) or one.entry))
            for one in self.asked
        )
        corpus.notes = [sheet.describe() for sheet in self.sheets.values()]
        corpus.warnings = [said for sheet in self.sheets.values() for said in sheet.grid.warnings]
        corpus.warnings += [*catalogue.warnings, *(f"{one.message}." for one in catalogue.doubts)]
        return corpus


def read_appended(batches: Iterable[Path]) -> list[Row]:
    return [row for path in batches for row in batch_rows(path)]


def require_plain(catalogue: Catalogue, sync: str, every: bool = False) -> None:
    """Stops at a change that may mean two things. `sync` is the command that would accept it."""
    if doubts := [one.message for one in catalogue.doubts if one.grave or every]:
        more = f" (and {len(doubts) - 1:,} more such)" * (len(doubts) > 1)
        raise UserError(
            f"{doubts[0]}{more}. To correct an answer, change all its rows alike. If this is "
            f"meant, `{sync} --force` accepts it."
        )
