"""A FAQ is its store, with the sheet merged in. This gives it as the later stages read it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import (
    RIGHT_OR_NOT,
    Asked,
    Corpus,
    IngestedEntry,
    Pair,
    UnpairedAnswer,
    place_in,
)
from pipeline.readers.ids import digest
from pipeline.readers.store.changes import apply
from pipeline.readers.store.groups import identity
from pipeline.readers.store.lines import STORE, StoreFile
from pipeline.readers.store.matching import Doubt, Matching
from pipeline.readers.store.merge import SheetMerge
from pipeline.readers.store.records import (
    Entry,
    Key,
    Label,
    Record,
    SheetNames,
    Store,
    Wording,
    mark,
)
from pipeline.readers.store.rows import FaqFiles
from pipeline.readers.table.publication import expiry_of

PlacedQuestion = tuple[str, str, str, str, int, str | None]
"""A question's split, text, entry, file, line and origin."""
_SHOWN = 10


@dataclass(frozen=True)
class Faq:
    store: Store
    files: FaqFiles
    stored: StoreFile
    """The store before the sheet was merged into it."""
    matching: Matching
    doubts: Sequence[Doubt]
    warnings: Sequence[str]

    @classmethod
    def merged(cls, stored: StoreFile, files: FaqFiles, names: SheetNames) -> "Faq":
        """Merges the files into the store. `sync` and the ingest stage both come through here."""
        matching = Matching(stored.store, files.rows(names.id_column))
        merge = SheetMerge(stored.store, matching, names)
        store = apply(stored.store, merge.changes)[0] if merge.changes else stored.store
        return cls(store, files, stored, matching, merge.doubts, stored.warnings + merge.warnings)

    def with_store(self, store: Store) -> "Faq":
        return self if store is self.store else replace(self, store=store)

    def require_no_doubt(self, sync: str, even_slight: bool = False) -> None:
        """Stops at a change that may mean two things. `sync` is the command that accepts it."""
        if doubts := [doubt.message for doubt in self.doubts if doubt.grave or even_slight]:
            more = [f"There are {len(doubts) - _SHOWN:,} more such."] * (len(doubts) > _SHOWN)
            listed = "\n".join([*doubts[:_SHOWN], *more])
            raise UserError(f"{listed}\nCorrect the sheet, or take its side with `{sync} --force`.")

    @cached_property
    def placed(self) -> list[PlacedQuestion]:
        """Lists each question of a served entry: the sheet's in its order, and then the others."""
        store, placed, seen = self.store, list[PlacedQuestion](), set[Key]()
        owners = {id(r): id_ for id_, group in self.matching.groups.items() for r in group.rows}
        for row in self.matching.rows:
            entry_id, question = owners[id(row)], mark(row.question)
            served = store.served_id(entry_id)
            if served and ("wording", entry_id, question) in store.records:
                placed.append((row.split, row.question, served, row.file, row.line, None))
                seen.add(("wording", served, question))
        others = [w for k, w in store.records.items() if isinstance(w, Wording) and k not in seen]
        for wording in sorted(others, key=lambda w: (place_in(w.origin, "", 0), w.key)):
            served = store.served_id(wording.id)
            if served and (key := ("wording", served, mark(wording.text))) not in seen:
                place = self._place(wording)
                placed.append((wording.split, wording.text, served, *place, wording.origin))
                seen.add(key)
        return sorted(placed, key=lambda question: SPLITS.index(question[0]))

    @cached_property
    def pairs(self) -> list[Pair]:
        """Lists each of those questions with its answer."""
        entries = self.store.entries
        return [
            Pair(
                split,
                text,
                entries[id_].answer,
                1,
                f"{split}-{identity(text)}",
                file,
                n,
                id_,
                origin,
            )
            for split, text, id_, file, n, origin in self.placed
        ]

    @cached_property
    def questions(self) -> dict[str, list[str]]:
        """Gives each served entry's questions. The entries come in the order of their rows."""
        asked, served = dict[str, list[str]](), self.store.served
        for entry_id, text in dict.fromkeys((id_, text) for _, text, id_, _, _, _ in self.placed):
            asked.setdefault(entry_id, []).append(text)
        unasked = served.keys() - asked.keys()
        in_files = (entry_id for entry_id in self.matching.groups if entry_id in unasked)
        return asked | {entry_id: [] for entry_id in (*in_files, *sorted(unasked))}

    @cached_property
    def entries(self) -> dict[str, IngestedEntry]:
        merged = defaultdict(list)
        for entry in sorted((e for e in self.store.entries.values() if e.into), key=lambda e: e.id):
            merged[self.store.served_id(entry.id)].append(entry)
        served = self.store.served
        return {id_: self._served(served[id_], merged.get(id_, ())) for id_ in self.questions}

    def source_of(self, entry: Entry) -> tuple[str, int, str | None]:
        """Gives the file and line of an answer in the project, and its place in the user's file."""
        group = None if entry.origin else self.matching.groups.get(entry.id)
        if not (group and (row := group.answers.get(digest(entry.answer)))):
            return *self._place(entry), entry.origin
        copy, slash, inner = row.file.partition("/")
        name = self.store.sheet_names.files.get(copy)
        return row.file, row.line, name and f"{name}{slash}{inner}, line {row.line}"

    def described(self, entry_id: str) -> dict[str, Any]:
        """Gives an entry as the commands and the review page list it, served or not."""
        entry, questions = self.store.entries[entry_id], self.questions.get(entry_id)
        if questions is None:
            questions = sorted(w.text for w in self.store.wordings_by_entry.get(entry_id, ()))
        listed = {"id": entry_id, "answer": entry.answer, "fields": entry.fields}
        return listed | {"questions": questions}

    def bare_corpus(self) -> Corpus:
        """Gives the pairs alone, which are all that the splits depend on."""
        return Corpus("qa", self.files.params.language, RIGHT_OR_NOT, self.pairs, directed=True)

    def corpus(self) -> Corpus:
        sheets, corpus = self.files.sheets.values(), self.bare_corpus()
        corpus.entries, corpus.asked = list(self.entries.values()), list(self.asked())
        corpus.unpaired = [
            UnpairedAnswer(*e[:3]) for e in corpus.entries if not self.questions[e.id]
        ]
        corpus.notes = [sheet.describe() for sheet in sheets]
        corpus.warnings = [warning for sheet in sheets for warning in sheet.grid.warnings]
        corpus.warnings += [
            *self.warnings,
            *(f"{d.message} The sheet's side is taken." for d in self.doubts),
        ]
        return corpus

    def asked(self) -> Iterator[Asked]:
        """Lists the rows that the files mark as unanswerable, and then the labels."""
        for split, sheet in self.files.sheets.items():
            kind, file = "test" if split == "test" else "dev", sheet.grid.file
            yield from (Asked(row.left, None, kind, file, row.line) for row in sheet.unanswerable)
        labels = [(place_in(x.origin, *self._place(x)), x) for x in self.store.all(Label)]
        labels.sort(key=lambda placed: (not placed[1].reply, placed[0], placed[1].key))
        for place, label in labels:
            yield Asked(label.text, self.store.served_id(label.id) or label.id, label.split, *place)

    def _served(self, entry: Entry, merged: Sequence[Entry]) -> IngestedEntry:
        params, (file, line, origin) = self.files.params, self.source_of(entry)
        former = [*entry.former]
        for other in merged:
            former += other.former_to("")
        return IngestedEntry(
            *(entry.answer, file, line, entry.id, entry.fields, origin),
            appended=bool(entry.origin and place_in(entry.origin, "", 0)[0]),
            aliases=[other.id for other in merged],
            former=former,
            public=params.public or (),
            expires=expiry_of(entry.fields, params.serve),
            original=entry.original,
        )

    def _place(self, record: Record) -> tuple[str, int]:
        return STORE, self.stored.lines.get(record.key, 1)
