"""Works out the changes behind each edit of a FAQ, for the command line and the review page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline.core.errors import UserError
from pipeline.readers.corpus import Fields
from pipeline.readers.ids import are_names, mint
from pipeline.readers.sources.limits import TEXT_CHARACTERS
from pipeline.readers.spelling import folded
from pipeline.readers.store.changes import Change
from pipeline.readers.store.records import Entry, Label, Store, Synced, Wording, mark
from pipeline.readers.table.layouts.screening import NOT_TEXT


@dataclass(frozen=True)
class Editor:
    """Each method gives changes to `store`, or refuses an edit that makes no sense."""

    name: str
    """The dataset's name, for messages."""
    store: Store
    origin: str
    """What the new records say of where they came from."""
    overrules_sheet: bool = False
    """Whether a question may leave the entry that the team's sheet has it under."""

    def served(self, entry_id: str) -> Entry:
        if entry := self.store.served.get(entry_id):
            return entry
        if heir := self.store.served_id(entry_id):
            raise UserError(f"{entry_id} was merged into {heir}. Use that id.")
        if entry_id in self.store.entries:
            restore = f"pairflow entry restore {self.name} {entry_id}"
            raise UserError(f"{entry_id} is retired. `{restore}` undoes it.")
        raise UserError(
            f"{self.name} has no entry {entry_id[:60]!r}. See `pairflow entry list {self.name}`."
        )

    def new_id(self, answer: str, question: str) -> str:
        named = are_names([answer, *(entry.answer for entry in self.store.served.values())])
        return mint(validated(answer), validated(question, "A question"), named, self.store.entries)

    def add(
        self, entry_id: str, answer: str, questions: Sequence[str], fields: Mapping[str, str]
    ) -> list[Change]:
        if not questions:
            raise UserError("A new entry needs a question.")
        if entry_id in self.store.entries:
            raise UserError(f"{self.name} has an entry {entry_id} already. Choose another id.")
        entry = Entry(entry_id, validated(answer), self._fields({}, fields), self.origin)
        return [Change(None, entry), *self._assign(entry_id, questions)]

    def edit(self, entry_id: str, answer: str | None, fields: Mapping[str, str]) -> list[Change]:
        """Sets the answer, unless it is None, and these fields. An empty value deletes a field."""
        entry = self.served(entry_id)
        edited = replace(entry, fields=self._fields(entry.fields, fields))
        if answer is not None and (answer := validated(answer)) != entry.answer:
            edited = edited.answering(answer, self.origin)
        return [Change(entry, edited)]

    def retire(self, entry_id: str) -> list[Change]:
        return [Change(entry := self.served(entry_id), replace(entry, retired=True))]

    def merge(self, entry_id: str, into: str) -> list[Change]:
        if (entry := self.served(entry_id)) is self.served(into):
            raise UserError(
                "Name two different entries: the one that goes, and the one that stays."
            )
        return [Change(entry, replace(entry, into=into))]

    def restore(self, entry_id: str) -> list[Change]:
        if not (entry := self.store.entries.get(entry_id)) or entry_id in self.store.served:
            raise UserError(f"No retired or merged entry has the id {entry_id[:60]!r}.")
        if not entry.answer:
            raise UserError(
                f"The answer of {entry_id} is not kept. Put its rows back in the sheet."
            )
        return [Change(entry, replace(entry, retired=False, into=None))]

    def assign(self, entry_id: str | None, questions: Sequence[str]) -> list[Change]:
        """Makes the questions wordings of an entry, or with None examples of unanswerable ones."""
        return self._assign(self._followed(entry_id), questions)

    def label(self, entry_id: str | None, question: str, replies: Sequence[str]) -> list[Change]:
        """Records the right entry for a real question, once for each of the replies that it got."""
        entry_id, changes = self._followed(entry_id), []
        for reply in replies:
            label = Label(entry_id, question, self.origin, reply=reply)
            earlier = self.store.records.get(label.key)
            assert earlier is None or isinstance(earlier, Label)
            if not earlier or (self.store.served_id(earlier.id) or earlier.id) != entry_id:
                changes.append(Change(earlier, label))
        return changes

    def holds(self, question: str) -> bool:
        """Says whether the FAQ has this question, as a wording or with a label."""
        name, store = mark(question), self.store
        return name in store.wordings_by_mark or any(mark(x.text) == name for x in store.all(Label))

    def relabel(self, entry_id: str | None, questions: Sequence[str]) -> list[Change]:
        """Moves all that the FAQ has of these questions. One that it lacks is assigned.

        A real question stays one, and does not become a wording, so that it is still scored.
        """
        if not questions:
            return []
        store, marks = self.store, {*map(mark, questions)}
        real = [label for label in store.all(Label) if label.reply and mark(label.text) in marks]
        learnt = {m for m in marks if m in store.wordings_by_mark or ("label", m) in store.records}
        only_real = {mark(label.text) for label in real} - learnt
        changes = [c for x in real for c in self.label(entry_id, x.text, [x.reply or ""])]
        return changes + self.assign(entry_id, [q for q in questions if mark(q) not in only_real])

    def reword(self, entry_id: str, added: Sequence[str], removed: Sequence[str]) -> list[Change]:
        """Adds and removes wordings. The removed may have come from the sheet, or with a merge."""
        store, entry_id = self.store, self.served(entry_id).id
        ours = [w for w in store.all(Wording) if store.served_id(w.id) == entry_id]
        spelt, marks = {mark(text): text.strip() for text in added}, {*map(mark, removed)}
        if ours and not added and all(mark(wording.text) in marks for wording in ours):
            raise UserError("An entry needs a wording. Add another, or retire the entry.")
        changes = []
        for wording in (wording for wording in ours if mark(wording.text) in marks):
            text = spelt.get(mark(wording.text))  # only its case or punctuation is corrected
            kept = replace(wording, text=text, origin=self.origin) if text else None
            changes.append(Change(wording, kept))
        return changes + self.relabel(entry_id, added)

    def _followed(self, entry_id: str | None) -> str | None:
        return entry_id and self.served(self.store.served_id(entry_id) or entry_id).id

    def _assign(self, entry_id: str | None, questions: Sequence[str]) -> list[Change]:
        """Takes the questions from wherever else they were learnt. The sheet's own stay put."""
        store, changes = self.store, list[Change]()
        texts = {mark(text): text for text in (validated(q, "A question") for q in questions)}
        for question, text in texts.items():
            example = store.records.get(("label", question))
            wordings = [
                w for w in store.wordings_by_mark.get(question, ()) if store.served_id(w.id)
            ]
            rivals = [wording for wording in wordings if store.served_id(wording.id) != entry_id]
            if len(rivals) < len(wordings):
                continue
            for rival in rivals:
                self._require_movable(rival, {*texts})
            changes += (Change(rival, None) for rival in rivals)
            if entry_id:
                changes += [Change(example, None)] if example else []
                changes.append(Change(None, Wording(entry_id, text, self.origin)))
            elif not example:
                changes.append(Change(None, Label(None, text, self.origin, "dev")))
        return changes

    def _require_movable(self, wording: Wording, moving: set[str]) -> None:
        store, quoted = self.store, f"“{wording.text[:80]}”"
        synced = store.synced.get(wording.id, Synced(wording.id))
        if mark(wording.text) in synced.questions and not self.overrules_sheet:
            raise UserError(
                f"{quoted} stands in the team's own sheet, with another answer. Leave it out here, "
                "and change it there."
            )
        if {mark(other.text) for other in store.wordings_by_entry[wording.id]} <= moving:
            raise UserError(
                f"{quoted} belongs to {wording.id}, which would have no wording left. Edit, merge "
                "or retire that entry instead."
            )

    def _fields(self, fields: Fields, given: Mapping[str, str]) -> Fields:
        """Sets the given fields, under the spelling that the FAQ has for their names."""
        entries = self.store.entries.values() if given else ()
        spelt = {folded(name): name for entry in entries for name in entry.fields}
        fields = dict(fields)
        for name, value in given.items():
            name = spelt.get(folded(name)) or validated(name, "A field's name")
            fields[name] = value.strip() and validated(value, "A field")
        return {name: value for name, value in fields.items() if value}


def validated(text: str, what: str = "An answer") -> str:
    if not text.strip() or len(text) > TEXT_CHARACTERS or NOT_TEXT.search(text):
        raise UserError(f"{what} must be text, of 1 to {TEXT_CHARACTERS:,} characters.")
    return text.strip()


def require_two_entries(store: Store) -> None:
    if len(store.served) < 2:
        raise UserError("A FAQ needs two entries, so nothing was changed.")
