"""Tells which entry of the store each row of the sheet means: by its id, answer or question."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.core.errors import UserError
from pipeline.readers.ids import alike, are_names, digest, mint
from pipeline.readers.store.records import Entry, Store, Synced, mark
from pipeline.readers.store.rows import SheetRow


class Doubt(NamedTuple):
    """A doubt is a change of the sheet that may mean two things, so `sync` asks for --force."""

    message: str
    grave: bool = True
    """Whether a guess could serve a wrong answer, so that the ingest stage stops too."""


@dataclass(slots=True, eq=False)
class Group:
    """A group holds the rows of one id, or else of one answer."""

    id: str
    in_train: bool
    rows: list[SheetRow] = field(default_factory=list)
    answers: dict[str, SheetRow] = field(default_factory=dict)
    """The first row of each of its texts, by digest. Rows that only refer to it give none."""
    questions: dict[str, SheetRow] = field(default_factory=dict)
    """The first row of each of its questions, by mark."""

    def take(self, row: SheetRow, defines: bool = True) -> None:
        self.rows.append(row)
        if defines and row.answer:
            self.answers.setdefault(digest(row.answer), row)
        if row.question:
            self.questions.setdefault(mark(row.question), row)

    @property
    def first(self) -> SheetRow:
        return next(iter(self.answers.values()))


class Matching:
    """`groups` has each entry's rows by its id, and `renamed` the new ids that the sheet gives."""

    def __init__(self, store: Store, rows: Sequence[SheetRow]) -> None:
        self.store, self.rows = store, rows
        self.groups, self.renamed, self.doubts = dict[str, Group](), dict[str, str](), list[Doubt]()
        self._by_answer_digest = defaultdict[str, list[str]](list)
        self._by_former_digest = defaultdict[str, list[str]](list)
        self._by_question = dict[str, set[str]]()
        for synced in store.synced.values():
            for text in synced.answers:
                self._by_answer_digest[text].append(synced.id)
        edited = (entry for entry in store.entries.values() if entry.former or self._is_new(entry))
        for entry in sorted(edited, key=lambda e: (e.id not in store.served, e.id)):
            if self._is_new(entry):
                self._by_answer_digest[digest(entry.answer)].append(entry.id)
            for text in entry.former:
                self._by_former_digest[text].append(entry.id)

        self._named = are_names(row.answer for row in rows if row.answer)
        referring = self._match([row for row in rows if row.in_train])
        outside = [row for row in rows if not row.in_train]
        matched = reversed(self.groups.items()) if outside else ()
        current = {text: id_ for id_, group in matched for text in group.answers}
        others = [(row, self._followed(row, current)) for row in outside]
        referring += self._match([row for row, followed in others if not followed])
        for row, entry_id in (*((row, row.id) for row in referring), *others):
            if entry_id is not None:
                self._refer(row, self.renamed.get(entry_id, entry_id))

    def _match(self, rows: list[SheetRow]) -> list[SheetRow]:
        """Finds or makes an id for each group of these rows. Returns those that give no answer."""
        by_id, by_text = dict[str, Group](), dict[str, Group]()
        groups, referring = list[Group](), list[SheetRow]()
        for row in sorted(rows, key=lambda row: not (row.id and row.answer)):
            text = digest(row.answer) if row.answer else ""
            if not (group := by_id.get(row.id) if row.id else by_text.get(text)):
                if not text:
                    referring.append(row)
                    continue
                groups.append(group := Group(row.id, row.in_train))
                by_id[row.id] = group
            if text:
                by_text.setdefault(text, group)
            group.take(row)
        for group in (group for group in groups if group.id in self.store.entries):
            self._claim(group.id, group)
            self._doubt_shifted_id(group)
        groups = [group for group in groups if group.id not in self.store.entries]
        if not (groups := [group for group in groups if not self._by_both(group)]):
            return referring
        self._by_question = self._owners({asked for group in groups for asked in group.questions})
        groups = self._by_questions(groups)
        groups = [group for group in groups if not self._by_answer(group)]
        groups = [group for group in groups if not self._as_correction(group)]
        if not groups:
            return referring
        taken = {*self.store.entries, *self.groups, *(row.id for row in self.rows)}
        for group in groups:
            entry_id = group.id or mint(
                group.first.answer, group.first.question, self._named, taken
            )
            self.groups[entry_id] = group
            taken.add(entry_id)
        return referring

    def _followed(self, row: SheetRow, current: dict[str, str]) -> str | None:
        """Finds the entry of a row outside the team's sheet, whatever has become of its answer.

        `current` has the ids of that sheet's answers. None means that the row defines its entry.
        """

        def is_defined_elsewhere(entry_id: str) -> bool:
            if entry_id in self.groups or not (base := self.store.synced.get(entry_id)):
                return entry_id in self.groups or bool(self.store.served_id(entry_id))
            return base.in_train or not base.answers

        if row.id or not row.answer:
            return row.id if is_defined_elsewhere(row.id) else None
        earlier = self._having(text := digest(row.answer))
        asked = (id_ for id_ in earlier if mark(row.question) in self._base(id_).questions)
        entry_id = next(asked, None) or current.get(text) or next(iter(earlier), None)
        return entry_id if entry_id and is_defined_elsewhere(entry_id) else None

    def _refer(self, row: SheetRow, entry_id: str) -> None:
        if entry_id not in self.groups and entry_id not in self.store.entries:
            what = (
                f"no entry has the id {entry_id[:60]!r}" if entry_id else "it has no answer or id"
            )
            raise UserError(f"{row.place}: {what}. Correct or delete that line.")
        self.groups.setdefault(entry_id, Group(entry_id, True)).take(row, defines=False)

    def _by_both(self, group: Group) -> bool:
        """Matches a group to an entry that has its answer and one of its questions."""
        for text in group.answers:
            for entry_id in self._having(text):
                if group.questions and not self._shares_question(entry_id, group):
                    continue
                if self._is_free(entry_id):
                    return self._claim(entry_id, group)
                texts = self._base(entry_id).answers
                if len(texts) > 1 and text in texts and not group.id and entry_id in self.groups:
                    return self._join(entry_id, group)
        return False

    def _by_questions(self, groups: list[Group]) -> list[Group]:
        """Matches served entries first, then by the most questions. Returns the other groups."""
        offers = [
            (entry_id in self.store.served, votes, -place, entry_id, group)
            for place, group in enumerate(groups)
            for entry_id, votes in self._votes(group)
            if self._is_free(entry_id)
        ]
        offers.sort(key=lambda offer: offer[:3], reverse=True)
        equal, done = Counter(offer[:3] for offer in offers), set[Group]()
        for served, votes, place, entry_id, group in offers:
            if group in done or not self._is_free(entry_id):
                continue
            owners = (id_ for text in group.answers for id_ in self._by_answer_digest.get(text, ()))
            if other := next((id_ for id_ in owners if self._base(id_).answers), None):
                self._doubt(group, f"a question of {entry_id} and the answer of {other}", False)
            elif equal[served, votes, place] > 1:
                what = f"a new answer to a question that {entry_id} shared with another entry"
                self._doubt(group, what, False)
            self._claim(entry_id, group)
            done.add(group)
        return [group for group in groups if group not in done]

    def _by_answer(self, group: Group) -> bool:
        for text in group.answers:
            gone = (i for i in self._by_former_digest.get(text, ()) if i not in self.store.served)
            for entry_id in filter(self._is_free, (*self._by_answer_digest.get(text, ()), *gone)):
                return self._claim(entry_id, group)
        return False

    def _as_correction(self, group: Group) -> bool:
        """Takes a few rows of an entry, edited alone, as its correction; or else doubts them."""
        for entry_id, votes in () if group.id else self._votes(group):
            rest, base, asked = self.groups.get(entry_id), self._base(entry_id), {*group.questions}
            if not rest or votes < len(asked) or asked.isdisjoint(base.questions):
                continue
            if not asked.isdisjoint(rest.questions):
                continue
            kept = rest.first
            if {*rest.answers} <= {*base.answers} and alike(kept.answer, group.first.answer):
                return self._join(entry_id, group)
            what = f"a question of {entry_id}, and another answer than {kept.place}"
            self._doubt(group, f"{what}. To correct an answer, change all its rows alike")
        return False

    def _claim(self, entry_id: str, group: Group) -> bool:
        if group.id not in ("", entry_id):
            self.renamed[entry_id] = group.id
        self.groups[group.id or entry_id] = group
        return True

    def _join(self, entry_id: str, part: Group) -> bool:
        for row in part.rows:
            self.groups[entry_id].take(row, row.in_train == self.groups[entry_id].in_train)
        return True

    def _doubt_shifted_id(self, group: Group) -> None:
        """Doubts ids that are row numbers, which move on when a row is deleted."""
        if self._shares_question(group.id, group):
            return
        for other in (
            id_ for text in group.answers for id_ in self._by_answer_digest.get(text, ())
        ):
            if other != group.id and self._shares_question(other, group):
                what = f"the id {group.id}, and the question and the answer of {other}"
                self._doubt(group, f"{what}. If ids only count rows, pass `--id none`")
                break

    def _doubt(self, group: Group, what: str, grave: bool = True) -> None:
        self.doubts.append(Doubt(f"{group.rows[0].place}, has {what}.", grave))

    def _base(self, entry_id: str) -> Synced:
        return self.store.synced.get(entry_id) or Synced(entry_id)

    def _is_new(self, entry: Entry) -> bool:
        """Says whether an entry has an answer that the sheet did not give it."""
        return bool(entry.answer) and digest(entry.answer) not in self._base(entry.id).answers

    def _having(self, text: str) -> list[str]:
        """Lists the entries that have the answer with this digest, and then those that had it."""
        return [*self._by_answer_digest.get(text, ()), *self._by_former_digest.get(text, ())]

    def _is_free(self, entry_id: str) -> bool:
        return entry_id not in self.groups and entry_id not in self.renamed

    def _shares_question(self, entry_id: str, group: Group) -> bool:
        if not group.questions.keys().isdisjoint(self._base(entry_id).questions):
            return True
        return any(("wording", entry_id, asked) in self.store.records for asked in group.questions)

    def _votes(self, group: Group) -> Iterable[tuple[str, int]]:
        """Counts how many of the group's questions each entry has."""
        owners = (sorted(self._by_question.get(asked, ())) for asked in group.questions)
        return Counter(entry_id for ids in owners for entry_id in ids).most_common()

    def _owners(self, marks: set[str]) -> dict[str, set[str]]:
        """Gives the entries that have each of these questions, or had it at the last sync."""
        owners = defaultdict(set)
        for key in self.store.records:
            if key[-1] in marks and key[0] == "wording":
                owners[key[-1]].add(key[1])
        for synced in self.store.synced.values():
            for asked in synced.questions:
                if asked in marks:
                    owners[asked].add(synced.id)
        return owners
