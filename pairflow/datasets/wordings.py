"""Turns a batch of rows into changes to a FAQ: wordings, entries, corrections and labels."""

from dataclasses import replace
from pathlib import Path

from pairflow.datasets.batches import Outcome
from pairflow.datasets.edits import Editor, validated
from pairflow.datasets.lookalikes import question_places
from pipeline.core.errors import UserError
from pipeline.readers.corpus import Fields, values_of
from pipeline.readers.ids import Finder, alike, are_names, mint
from pipeline.readers.store.changes import Change
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.records import Entry, Label, Wording, mark, reply_ids
from pipeline.readers.store.rows import SheetRow, find_ids, sheet_rows
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Sheet

_REPLY_ID = "reply_id"


class Sifting:
    """`changes` take in each row of a sheet, unless it repeats or contradicts what the FAQ has."""

    def __init__(
        self, name: str, faq: Faq, sheet: Sheet, split: str, layout: Layout, outcome: Outcome
    ) -> None:
        self.changes, self._sheet, self._outcome = list[Change](), sheet, outcome
        self._store, self._editor = faq.store, Editor(name, faq.store, "")
        self._entries, self._finder = dict(faq.store.entries), _finder(faq)
        self._has_ids = bool(faq.store.sheet_names.id_column or layout.id)
        self._named = are_names(entry.answer for entry in faq.store.served.values())
        self._places = question_places(faq)
        retired = (entry for entry in self._entries.values() if entry.retired)
        self._retired = Finder((entry.id, entry.answer, (), entry.former) for entry in retired)
        rows = list(sheet_rows(sheet, split, find_ids(sheet, layout.id is not None)))
        corrected = {row.line for row in rows if self._corrects(row)}
        for row in rows:
            self._take(row, row.line in corrected)

    def _corrects(self, row: SheetRow) -> bool:
        """Corrects an entry by a new text if two of these agree: id, question and likeness."""
        finder, corrected = self._finder, self._outcome.corrected
        owners = self._places[mark(row.question)]
        if not row.answer or finder.exactly(row.id, row.answer) or self._sheet.shape == "intents":
            return False
        if row.id and row.id not in finder.ids and self._has_ids:
            return False
        kin = [id_ for id_ in owners if not _differ(self._entries[id_].fields, row.fields)]
        entry_id = finder.ids.get(row.id) or (kin[0] if len(kin) == 1 else None)
        if entry_id is None or any(entry["id"] == entry_id for entry in corrected):
            return False
        before = self._entries[entry_id].answer
        if (row.id in finder.ids) + (entry_id in owners) + alike(before, row.answer) < 2:
            return False
        editor = replace(self._editor, origin=_origin(self._sheet, row.line))
        self.changes += editor.edit(entry_id, row.answer, {})
        self._entries[entry_id] = replace(self._entries[entry_id], answer=row.answer)
        finder.add(entry_id, row.answer)
        corrected.append({"id": entry_id, "before": before, "answer": row.answer})
        return True

    def _take(self, row: SheetRow, corrected: bool) -> None:
        owners, meant = self._places[mark(row.question)], self._finder.exactly(row.id, row.answer)
        is_retired = row.id in self._store.entries and not self._store.served_id(row.id)
        if (row.id and not (row.answer or meant)) or (is_retired and self._has_ids):
            try:
                self._editor.served(row.id)
            except UserError as error:
                raise self._sheet.grid.fault(row.line, str(error).rstrip(".")) from None
        has_new_id = bool(self._has_ids and row.id and row.id not in self._entries)
        meant = [] if has_new_id else meant
        if not owners.keys().isdisjoint(meant):
            self._outcome.repeated += not corrected
            return None
        earlier = [self._entries[id_] for id_ in owners if id_ in self._store.entries]
        apart = has_new_id or all(_differ(entry.fields, row.fields) for entry in earlier)
        # A batch may give a new question several right answers, though not several intents.
        if owners and (not apart or (self._sheet.shape == "intents" and not earlier)):
            return self._contradict(row, *next(iter(owners.items())))
        if not meant and not has_new_id:
            taken = [row.id] if self._has_ids and row.id in self._entries else []
            for rival in taken or self._retired.exactly("", row.answer):
                return self._contradict(row, rival, (None, None))
        entry_id, origin = meant[0] if meant else self._create(row), _origin(self._sheet, row.line)
        self.changes.append(Change(None, Wording(entry_id, row.question, origin, row.split)))
        owners[entry_id] = row.file, row.line
        self._outcome.new += 1
        return None

    def _create(self, row: SheetRow) -> str:
        entry_id = row.id
        if not entry_id or entry_id in self._entries:
            named = self._named and are_names([row.answer])
            entry_id = mint(row.answer, row.question, named, self._entries)
        origin = _origin(self._sheet, row.line)
        self._entries[entry_id] = Entry(entry_id, validated(row.answer), row.fields, origin)
        self.changes.append(Change(None, self._entries[entry_id]))
        self._finder.add(entry_id, row.answer)
        return entry_id

    def _contradict(self, row: SheetRow, entry_id: str, place: tuple[object, object]) -> None:
        said, (file, line) = row.answer or row.id, place
        theirs = {
            "id": entry_id,
            "file": file,
            "line": line,
            "label": self._entries[entry_id].answer,
        }
        ours = {"line": row.line, "left": row.question, "right": said, "label": said}
        self._outcome.contradicting.append(ours | {"earlier": theirs})


def real_questions(name: str, faq: Faq, sheet: Sheet) -> list[Change]:
    """Labels every row, repeats too, but for those that the FAQ has from another file or clone."""
    finder, entries = _finder(faq), faq.store.entries
    rows: list[tuple[int, str, str | None, Fields]]
    rows = [(r.line, r.left, None, sheet.fields_of(r)) for r in sheet.unanswerable]
    for row in sheet_rows(sheet, "train", sheet.id_column):
        if not (meant := finder.roughly(row.id, row.answer)):
            what = f"answer {row.answer[:60]!r}" if row.answer else f"entry {row.id[:60]!r}"
            raise sheet.grid.fault(
                row.line,
                f"the FAQ has no {what}. If that marks a question with no answer, pass it as "
                "--out-of-scope; else append the answer first",
            )
        kin = (id_ for id_ in meant if not _differ(entries[id_].fields, row.fields))
        rows.append((row.line, row.question, next(kin, meant[0]), row.fields))
    rows.sort(key=lambda row: row[0])
    changes = {}
    for (line, question, entry_id, fields), made_up in zip(
        rows, reply_ids(row[1] for row in rows), strict=True
    ):
        editor, reply = (
            Editor(name, faq.store, _origin(sheet, line)),
            fields.get(_REPLY_ID, made_up),
        )
        changes[str(reply)] = editor.label(entry_id, question, [str(reply)])
    return [change for listed in changes.values() for change in listed]


def unanswerable(
    faq: Faq, sheet: Sheet | None, file: Path | None, layout: Layout, split: str
) -> list[Change]:
    """Adds the new examples among a sheet's marked rows and in a file of one column."""
    rows = [(r.left, _origin(sheet, r.line)) for r in sheet.unanswerable] if sheet else []
    if file:
        cells = read_column(file, Layout(encoding=layout.encoding) if sheet else layout)
        rows += [(text, f"{file.name}, line {n}") for n, text in cells]
    seen, changes = {mark(asked.text) for asked in faq.asked()}, []
    for text, origin in rows:
        if mark(text) not in seen:
            seen.add(mark(text))
            label = Label(None, text, origin, "test" if split == "test" else "dev")
            changes.append(Change(None, label))
    return changes


def _finder(faq: Faq) -> Finder:
    return Finder((e.id, e.text, e.aliases, e.former) for e in faq.entries.values())


def _origin(sheet: Sheet, line: int) -> str:
    return f"{sheet.grid.file}, {sheet.grid.unit} {line}"


def _differ(ours: Fields, theirs: Fields) -> bool:
    """Says whether two rows are for different products, say."""
    return any(
        {*values_of(ours[name])}.isdisjoint(values_of(theirs[name]))
        for name in ours.keys() & theirs.keys()
    )
