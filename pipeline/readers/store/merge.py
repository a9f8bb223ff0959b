"""Merges three ways: the sheet as it was last synced, the sheet as it is now, and the store.

Only what has changed in the sheet changes in the store. Where both have changed one thing
differently, the result takes the sheet's side and carries a doubt, at which the caller stops.
"""

import hashlib
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, lru_cache

from pipeline.core.errors import UserError
from pipeline.readers.corpus import Fields, values_of
from pipeline.readers.ids import digest
from pipeline.readers.store.changes import difference
from pipeline.readers.store.matching import Doubt, Group, Matching
from pipeline.readers.store.records import Entry, Record, SheetNames, Store, Synced, Wording
from pipeline.readers.store.rows import SheetRow

_MOST_VALUES = 20  # of a field in one entry; a column with more describes the wordings


class SheetMerge:
    """`changes` bring the sheet's own changes into the store."""

    def __init__(self, store: Store, matching: Matching, names: SheetNames) -> None:
        self.doubts, self.warnings = list(matching.doubts), list[str]()
        self._groups, self._store = matching.groups, _renamed(store, matching.renamed)
        self._records = {**self._store.records, names.key: names}
        changed = {id_: g for id_, g in self._groups.items() if not self._is_settled(id_, g)}
        if respelt := self._respelt():
            changed = {
                id_: g for id_, g in self._groups.items() if id_ in changed or id_ in respelt
            }
        for entry_id, group in changed.items():
            self._merge_entry(entry_id, group)
        left = set[str]()
        for entry_id, base in self._store.synced.items():
            if (rest := self._groups.get(entry_id)) is None:
                del self._records[base.key]
                left.add(entry_id)
            if base.answers and not (rest and rest.answers) and entry_id in self._store.entries:
                self._remove(self._store.entries[entry_id], base, rest)
        if changed or left:
            self._keep_merged_entries_served()
            merged, earlier = Store(dict(self._records)), self._store.synced
            for entry_id in {i: None for i in earlier if i in changed or i in left} | changed:
                self._merge_wordings(entry_id, merged)
        self.changes = difference(store, Store(self._records))

    def _is_settled(self, entry_id: str, group: Group) -> bool:
        """Says whether the sheet, the last sync and the store agree, as for nearly every entry."""
        base, entry = self._store.synced.get(entry_id), self._store.entries.get(entry_id)
        if not (base and entry and len(group.answers) == 1 and base.in_train == group.in_train):
            return False
        [(text, row)] = group.answers.items()
        return (
            entry.answer == row.answer
            and base.answers == (text,)
            and base.questions == tuple(sorted(group.questions))
            and base.fields == {name: _field_digest(v) for name, v in self._fields(group).items()}
        )

    def _respelt(self) -> set[str]:
        """Finds the entries with a wording from the sheet that none of their rows has now."""
        asked = {(id_, row.question) for id_, group in self._groups.items() for row in group.rows}
        return {w.id for w in self._store.all(Wording) if not (w.origin or (w.id, w.text) in asked)}

    def _put(self, record: Record) -> None:
        self._records[record.key] = record

    def _conflict(self, row: SheetRow, theirs: str, ours: str) -> None:
        self.doubts.append(Doubt(f"{row.place}, {theirs}, but {ours}."))

    def _merge_entry(self, entry_id: str, group: Group) -> None:
        base = self._store.synced.get(entry_id) or Synced(entry_id)
        fields = self._fields(group) if group.answers else {}
        digests = {name: _field_digest(fields[name]) for name in sorted(fields)}
        answers, questions = tuple(sorted(group.answers)), tuple(sorted(group.questions))
        self._put(now := Synced(entry_id, answers, questions, digests, group.in_train))
        if not group.answers:
            return
        entry = self._store.entries.get(entry_id) or Entry(entry_id)
        if not base.answers and (entry.retired or entry.into):  # the sheet has brought it back
            entry = Entry(entry_id, former=entry.former_to(""))
        entry = self._merge_answer(entry, base, group)
        if now.fields != base.fields:
            entry = replace(entry, fields=self._merge_fields(entry, base, fields, group.first))
        self._put(entry)

    def _merge_answer(self, entry: Entry, base: Synced, group: Group) -> Entry:
        ours = digest(entry.answer) if entry.answer else ""
        is_edited = bool(ours and ours not in base.answers and (entry.origin or base.answers))
        fresh = [row for text, row in group.answers.items() if text not in base.answers]
        if not fresh and (is_edited or (entry.origin and ours in group.answers)):
            return entry
        # Where the sheet still has our text, its spacing may have changed.
        unchanged = [group.answers[ours]] if ours in group.answers else [*group.answers.values()]
        row = self._meant(entry.id, fresh or unchanged, len(group.answers) > 1 and bool(fresh))
        if is_edited and ours != digest(row.answer):
            theirs = f"gives {entry.id} the answer {_quoted(row.answer, entry.answer)}"
            edit = f"{entry.origin or 'an edit'} gave it {_quoted(entry.answer, row.answer)}"
            self._conflict(row, theirs, edit)
        if row.answer == entry.answer and entry.origin is None:
            return entry
        return entry.answering(row.answer, None, *base.answers, *group.answers)

    def _meant(self, entry_id: str, rows: list[SheetRow], is_partial: bool) -> SheetRow:
        """Picks the one new text among an entry's rows, which corrects the others."""
        row, *rivals = rows
        if rivals:
            raise UserError(
                f"{row.file}, lines {row.line} and {rivals[0].line}, give the entry {entry_id} two "
                "answers. Make them the same; or, if that column holds no ids, pass `--id none`."
            )
        if is_partial:
            self.warnings.append(
                f"{row.place}, corrects the answer of {entry_id}. Its other rows have the old "
                "text, which is no longer served."
            )
        return row

    def _merge_fields(self, entry: Entry, base: Synced, theirs: Fields, row: SheetRow) -> Fields:
        merged = dict(entry.fields)
        for name in {**theirs, **base.fields}:
            old, new = base.fields.get(name, ""), _field_digest(theirs.get(name))
            if old == new:
                continue
            if _field_digest(merged.get(name)) not in (old, new):
                here, there = (repr(side.get(name, ""))[:80] for side in (merged, theirs))
                sets = f"sets {name!r} of {entry.id} to {there}"
                self._conflict(row, sets, f"the FAQ has since got {here}")
            merged[name] = theirs.get(name, "")
        return {name: value for name, value in merged.items() if value}

    def _remove(self, entry: Entry, base: Synced, rest: Group | None) -> None:
        """Retires an entry that has left the sheet; or merges it, if another got its questions."""
        if entry.retired or entry.into:
            return
        questions = {*base.questions}.difference(rest.questions if rest else ())
        owners = [self._owners.get(question, set()) for question in questions]
        heirs = [
            heir
            for heir in (set.intersection(*owners) if owners else ())
            # An entry that always had those questions too, for another product, is no heir.
            if questions.isdisjoint(self._store.synced.get(heir, Synced(heir)).questions)
        ]
        self._put(
            replace(entry, into=heirs[0]) if len(heirs) == 1 else replace(entry, retired=True)
        )

    def _keep_merged_entries_served(self) -> None:
        """Restores an entry that is still in the sheet, if the one it was merged into has left."""
        merged = Store(dict(self._records))
        for entry in [entry for entry in merged.entries.values() if entry.into]:
            group = self._groups.get(entry.id)
            is_lost = self._store.served_id(entry.id) and not merged.served_id(entry.id)
            if is_lost and group and group.answers:
                theirs = f"still has {entry.id}, and the sheet has lost {entry.into}"
                self._conflict(group.first, theirs, "the first was merged into the second")
                self._put(replace(entry, into=None))

    def _merge_wordings(self, entry_id: str, merged: Store) -> None:
        """Takes up the entry's new and deleted questions. One that has left the sheet keeps all."""
        store, group = self._store, self._groups.get(entry_id) or Group(entry_id, True)
        base = store.synced.get(entry_id) or Synced(entry_id)
        before, spellings = {*base.questions}, {row.question for row in group.rows}
        for wording in store.wordings_by_entry.get(entry_id, ()):
            if wording.origin:
                continue
            if row := group.questions.get(question := wording.key[-1]):
                if wording.text not in spellings:
                    self._put(replace(wording, text=row.question))
            elif group.answers or (question in before and not base.answers):
                for copy in store.wordings_by_mark[question]:
                    is_inherited = copy.id not in self._groups and not copy.origin
                    if copy is wording or (is_inherited and store.served_id(copy.id) == entry_id):
                        self._records.pop(copy.key, None)
        for question, row in group.questions.items():
            if question in before:
                continue
            wording = Wording(entry_id, row.question, split=row.split)
            self._records.setdefault(wording.key, wording)
            for rival in store.wordings_by_mark.get(question, ()) if row.in_train else ():
                theirs, ours = merged.served_id(entry_id), merged.served_id(rival.id)
                agreed = {merged.served_id(owner) for owner in self._owners[question]}
                if rival.origin and theirs and ours and ours not in agreed:
                    asked = f"gives {row.question[:80]!r} to {theirs}"
                    self._conflict(row, asked, f"{rival.origin} gave it to {ours}")
                    self._records.pop(rival.key, None)

    def _fields(self, group: Group) -> Fields:
        if len(group.rows) == 1:
            fields = group.rows[0].fields
        else:
            fields = {name: v[0] if len(v) == 1 else v for name, v in _values(group).items()}
        if not self._per_wording:
            return fields
        return {name: value for name, value in fields.items() if name not in self._per_wording}

    @cached_property
    def _per_wording(self) -> set[str]:
        """Names the columns with so many values in one entry that they are no fields of it."""
        large = (
            _values(group) for group in self._groups.values() if len(group.rows) > _MOST_VALUES
        )
        return {name for fields in large for name in fields if len(fields[name]) > _MOST_VALUES}

    @cached_property
    def _owners(self) -> dict[str, set[str]]:
        """Gives the entries that the sheet now has each question under."""
        owners = defaultdict(set)
        for entry_id, group in self._groups.items():
            for question in group.questions:
                owners[question].add(entry_id)
        return owners


def _renamed(store: Store, new_ids: dict[str, str]) -> Store:
    """Moves entries to the ids that the sheet now gives them. The old id leads to the new."""
    if not new_ids:
        return store
    records = dict(store.records)
    for old, new in new_ids.items():
        entry = store.entries[old]
        for record in (entry, store.synced.get(old), *store.wordings_by_entry.get(old, ())):
            if record:
                del records[record.key]
                moved = replace(record, id=new)
                records[moved.key] = moved
        records[entry.key] = Entry(old, into=new)
    return Store(records)


def _values(group: Group) -> dict[str, list[str]]:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for row in (row for row in group.rows if row.in_train == group.in_train):
        for name, value in row.fields.items():
            values[name] |= dict.fromkeys(values_of(value))
    return {name: list(distinct) for name, distinct in values.items()}


def _field_digest(value: str | list[str] | None) -> str:
    """Names a field's values in any order. A missing field has the empty name."""
    joined = value if isinstance(value, str) else "\0".join(sorted(value or ()))
    return _short_digest(joined) if value else ""


@lru_cache(maxsize=4096)  # most fields have few values
def _short_digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=4).hexdigest()


def _quoted(text: str, other: str) -> str:
    """Quotes a text from a little before where it differs from the other."""
    same = next((n for n, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), None)
    start = max(0, (min(len(text), len(other)) if same is None else same) - 60)
    return repr("…" * bool(start) + text[start : start + 160] + "…" * (len(text) > start + 160))
