"""A FAQ's entries as they now are, from its files and its record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from pipeline.core.errors import UserError
from pipeline.readers.corpus import Entry, Fields, values_of
from pipeline.readers.ids import digest
from pipeline.readers.table.entries.matching import Group, Matching, mark
from pipeline.readers.table.entries.record import FILE, EntryRecord, Note
from pipeline.readers.table.entries.rows import BATCH, TRAIN, Row

_MOST_VALUES = 20  # of a field in one entry; a column with more tells of the wordings


class Catalogue:
    """`record` is brought up to date with the files, for a command to change and to write."""

    def __init__(self, rows: Sequence[Row], record: EntryRecord, master: bool = False) -> None:
        """If the training file is the `master`, it undoes what commands changed of its entries."""
        found = Matching(rows, record.notes)
        self.doubts, self.warnings = found.doubts, list[str]()
        self._rows, self._groups, self._references = rows, found.groups, found.references
        notes = {
            own: note if own in found.groups else self._absent(note, found)
            for own, note in record.notes.items()
        }
        for own, group in found.groups.items():
            undone = master and group.home == TRAIN
            notes[own] = self._present(notes.get(own) or Note(own), group, undone)
        for old, own in found.renamed.items():
            notes[own].former = _joined(notes[own].former, notes[old].former)
        self.record = replace(record, notes=notes)
        for own, row in self._references:
            if own not in notes:
                what = f"no entry has the id {own[:60]!r}" if own else "it has no answer and no id"
                raise UserError(f"{row.file}, line {row.line}: {what}. Mend or delete that line.")

    def leads_to(self, own: str) -> str | None:
        """Follows merges to the entry that is served. None if there is none."""
        for _ in self.record.notes:
            if (note := self.record.notes.get(own)) is None or note.retired:
                break
            if not note.into:
                return own if note.texts or note.answer else None
            own = note.into
        return None

    def text_of(self, own: str) -> str | None:
        """Gives an answer, served or not. None if it was deleted from the files by hand."""
        note, group = self.record.notes[own], self._groups.get(own)
        return note.answer or (next(iter(group.texts.values())).answer if group else None)

    def sheet_questions(self, own: str) -> list[str]:
        rows = self._groups[own].rows if own in self._groups else ()
        listed = [row.question for row in rows if row.question and row.home == TRAIN]
        return listed or self.record.notes[own].wordings or []

    @cached_property
    def placed(self) -> list[tuple[str, Row]]:
        """Each row of a served entry, with that entry's id, in the order of the files."""
        owners = {id(row): own for own, group in self._groups.items() for row in group.rows}
        owners |= {id(row): own for own, row in self._references}
        every = [*((owners[id(row)], row) for row in self._rows), *self._kept_wordings()]
        served = [(to, row) for own, row in every if (to := self.leads_to(own))]
        if not any(row.home == BATCH for _, row in served):
            return served
        ruled = defaultdict(set)
        for own, row in served:
            if row.home == TRAIN and row.question:
                ruled[mark(row.question)].add(own)
        return [
            (own, row)
            for own, row in served
            if row.home != BATCH or row.also or own in ruled.get(mark(row.question or ""), [own])
        ]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Those that are served."""
        merged, lines = defaultdict(list), {own: n for n, own in enumerate(self.record.notes, 2)}
        for note in self.record.notes.values():
            if note.into:
                merged[self.leads_to(note.id)].append(note)
        order = [own for own, _ in self.placed] + [n for n in lines if self.leads_to(n) == n]
        return {
            own: self._entry(own, lines[own], merged.get(own, ())) for own in dict.fromkeys(order)
        }

    @cached_property
    def questions(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for own, row in self.placed:
            if row.question:
                found[own].append(row.question)
        return {own: [*dict.fromkeys(found.get(own, ()))] for own in self.entries}

    def _entry(self, own: str, line: int, merged: Sequence[Note]) -> Entry:
        note, group = self.record.notes[own], self._groups.get(own)
        former = [*note.former, *(text for one in merged for text in _all_texts(one))]
        aliases = [one.id for one in merged]
        if group is None:
            assert note.answer
            fields, appended = note.fields or {}, note.origin is not None
            return Entry(
                note.answer, FILE, line, own, fields, note.origin, appended, aliases, former
            )
        first, fields = next(iter(group.texts.values())), self._fields(group)
        if note.answer:
            former += note.texts
            if (row := group.texts.get(digest(note.answer))) is None:
                return Entry(
                    note.answer, FILE, line, own, fields, note.origin, False, aliases, former
                )
            first = row
        copy, slash, inner = first.file.partition("/")
        name = self.record.origins.get(copy)
        origin = first.origin or (name and f"{name}{slash}{inner}, line {first.line}")
        place = first.answer, first.file, first.line
        return Entry(*place, own, fields, origin, bool(first.origin), aliases, former)

    def _fields(self, group: Group) -> Fields:
        if len(group.rows) == 1:
            return {n: v for n, v in group.rows[0].fields.items() if n not in self._unruly}
        values = _values(group)
        return {n: v[0] if len(v) == 1 else v for n, v in values.items() if n not in self._unruly}

    @cached_property
    def _unruly(self) -> set[str]:
        large = (
            _values(group) for group in self._groups.values() if len(group.rows) > _MOST_VALUES
        )
        return {name for one in large for name, values in one.items() if len(values) > _MOST_VALUES}

    def _kept_wordings(self) -> Iterator[tuple[str, Row]]:
        for line, note in enumerate(self.record.notes.values(), 2):
            for text in note.wordings if note.wordings and not note.into else ():
                yield note.id, Row(BATCH, "train", text, "", note.id, {}, FILE, line)

    def _present(self, old: Note, group: Group, undone: bool) -> Note:
        texts, questions = tuple(group.texts), tuple(group.questions)
        same = {*texts} == {*old.texts}
        note = Note(old.id, home=group.home, texts=texts, questions=questions, former=old.former)
        if old.texts and not undone:
            note.retired, note.into = old.retired, old.into
        if same and old.answer and not (undone and digest(old.answer) not in texts):
            note.answer, note.origin = old.answer, old.origin
        elif len(texts) > 1:
            note.answer = self._correction(old, group)
        elif old.answer and old.texts and not undone and digest(old.answer) not in texts:
            self.warnings.append(f"{group.place}, has changed, and so undoes an edit of {old.id}.")
        if not same or old.answer != note.answer:
            note.former = tuple(text for text in _all_texts(old) if text not in texts)
        return note

    def _correction(self, old: Note, group: Group) -> str:
        """Of an entry's different texts in the files, the one that is new is meant."""
        fresh = [row for text, row in group.texts.items() if text not in old.texts]
        if old.answer and not fresh and digest(old.answer) in group.texts:
            return old.answer
        if len(fresh) != 1:
            one, other, *_ = fresh or group.texts.values()
            raise UserError(
                f"{one.file}, lines {one.line} and {other.line}, give the entry {old.id} two "
                "answers. Make them the same; or, if that column holds no ids, pass `--id none`."
            )
        self.warnings.append(
            f"{fresh[0].file}, line {fresh[0].line}, corrects the answer of {old.id}. Its other "
            "rows have the old text, which is no longer served."
        )
        return fresh[0].answer

    def _absent(self, old: Note, found: Matching) -> Note:
        """An entry that the files have lost is gone; or merged, if one other has its questions."""
        if old.id in found.renamed:
            return Note(old.id, into=found.renamed[old.id], home=old.home, former=_all_texts(old))
        if not old.texts:
            return replace(old)
        heirs = [self._owners.get(question, set()) for question in old.questions]
        heir = set.intersection(*heirs) if heirs else set()
        heir = {own for own in heir if not self._had(found.notes.get(own), old)}
        into = old.into or (heir.pop() if len(heir) == 1 and not old.retired else None)
        return replace(old, answer=None, origin=None, into=into, texts=(), former=_all_texts(old))

    @staticmethod
    def _had(other: Note | None, gone: Note) -> bool:
        """An entry that always had those questions too, for another product, is no heir."""
        return other is not None and not {*other.questions}.isdisjoint(gone.questions)

    @cached_property
    def _owners(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for own, group in self._groups.items():
            for question in group.questions:
                found[question].add(own)
        return found


def _values(group: Group) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for row in (row for row in group.rows if row.home == group.home):
        for name, value in row.fields.items():
            found[name] |= dict.fromkeys(values_of(value))
    return {name: list(values) for name, values in found.items()}


def _all_texts(note: Note) -> tuple[str, ...]:
    return _joined(note.former, note.texts, [digest(note.answer)] if note.answer else ())


def _joined(*parts: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for part in parts for text in part))
