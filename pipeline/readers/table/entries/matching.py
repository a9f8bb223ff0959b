"""Tells which recorded entry each answer of the files is: by its id, its text or its questions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pipeline.readers.ids import alike, are_names, digest, mint
from pipeline.readers.table.entries.record import Note
from pipeline.readers.table.entries.rows import TRAIN, Row
from pipeline.readers.table.groups import family


class Doubt(NamedTuple):
    message: str
    grave: bool
    """Whether a guess could serve a wrong answer. Else the rows' own questions are right anyway."""


@dataclass(slots=True, eq=False)
class Group:
    """The rows of one id; or, without ids, of one answer."""

    home: str
    id: str
    rows: list[Row] = field(default_factory=list)
    texts: dict[str, Row] = field(default_factory=dict)
    """The first row of each of its texts, by digest, in its own kind of file."""
    questions: dict[str, None] = field(default_factory=dict)

    def take(self, row: Row, text: str | None) -> None:
        self.rows.append(row)
        if text and row.home == self.home:
            self.texts.setdefault(text, row)
        if row.question:
            self.questions[mark(row.question)] = None

    @property
    def place(self) -> str:
        return f"{self.rows[0].file}, line {self.rows[0].line}"


def mark(question: str) -> str:
    return family(question)[:12]


def _is_served(note: Note) -> bool:
    return bool(note.texts or note.answer) and not (note.retired or note.into)


class Matching:
    """`groups` has each entry's rows by its id, and `references` those that point to one."""

    def __init__(self, rows: Sequence[Row], notes: dict[str, Note]) -> None:
        self.notes, self.groups, self.doubts = notes, dict[str, Group](), list[Doubt]()
        self.references = list[tuple[str, Row]]()
        self.renamed = dict[str, str]()
        self._by_text: dict[str, list[Note]] = defaultdict(list)
        for note in notes.values():
            for text in (*note.texts, *([digest(note.answer)] if note.answer else ())):
                self._by_text[text].append(note)
        found = self._group(rows)
        for group in (group for group in found if group.id in notes):
            self._claim(self.notes[group.id], group)
            self._doubt_shifted_id(group)
        left = [group for group in found if group.id not in notes]
        left = [group for group in left if not self._by_both(group)]
        left = [group for group in self._by_questions(left) if not self._by_answer(group)]
        self._name([group for group in left if not self._as_part(group)], found)

    def _group(self, rows: Sequence[Row]) -> list[Group]:
        by_id, by_text, found = dict[str, Group](), dict[str, Group](), list[Group]()
        for row in sorted(rows, key=lambda row: (row.home != TRAIN, not (row.id and row.answer))):
            text = digest(row.answer) if row.answer else None
            group = by_id.get(row.id) if row.id else by_text.get(text or "")
            note = None if row.home == TRAIN else self._pointed_to(row, text, group)
            if note or (group is None and text is None):
                self.references.append((note.id if note else row.id, row))
                continue
            if group is None:
                found.append(group := Group(row.home, row.id))
                by_id[row.id] = group
            if text:
                by_text.setdefault(text, group)
            group.take(row, text)
        return found

    def _pointed_to(self, row: Row, text: str | None, group: Group | None) -> Note | None:
        """A row outside the team's sheet follows its entry, whatever has become of that text."""
        if row.id or text is None:
            note = self.notes.get(row.id)
            return note if note and (text is None or note.home == TRAIN) else None
        own = [note for note in self._by_text.get(text, ()) if note.home == TRAIN]
        own += self._by_former.get(text, ())
        known = [note for note in own if row.question and mark(row.question) in note.questions]
        if known or group or any(text in note.texts for note in self._by_text.get(text, ())):
            return next(iter(known or [n for n in own if not group and text in n.texts]), None)
        return next(iter(own), None)

    def _by_both(self, group: Group) -> bool:
        for text in group.texts:
            for note in self._by_text.get(text) or self._by_former.get(text) or ():
                if note.questions and group.questions and not self._shared(note, group):
                    continue
                if self._is_free(note):
                    return self._claim(note, group)
                if len(note.texts) > 1 and text in note.texts and not group.id:
                    return self._join(note.id, group)
        return False

    def _by_questions(self, groups: list[Group]) -> list[Group]:
        """Served entries go first, then the most questions in common. Returns the other groups."""
        offers = [
            (_is_served(note), votes, -place, note, group)
            for place, group in enumerate(groups)
            for note, votes in self._votes(group)
            if self._is_free(note)
        ]
        offers.sort(key=lambda offer: offer[:3], reverse=True)
        equal, done = Counter(offer[:3] for offer in offers), set[Group]()
        for served, votes, place, note, group in offers:
            if group in done or not self._is_free(note):
                continue
            others = (n for text in group.texts for n in self._by_text.get(text, ()))
            if other := next((n for n in others if n is not note and n.texts), None):
                self._doubt(group, f"a question of {note.id} and the answer of {other.id}")
            elif equal[served, votes, place] > 1:
                self._doubt(group, f"a new answer to a question that {note.id} shared with another")
            self._claim(note, group)
            done.add(group)
        return [group for group in groups if group not in done]

    def _by_answer(self, group: Group) -> bool:
        for text in group.texts:
            gone = (note for note in self._by_former.get(text, ()) if not note.texts)
            for note in (*self._by_text.get(text, ()), *gone):
                if self._is_free(note):
                    return self._claim(note, group)
        return False

    def _as_part(self, group: Group) -> bool:
        """Takes a few rows of an entry, edited alone, as its correction; or else doubts them."""
        for note, votes in () if group.id else self._votes(group):
            rest = self.groups.get(note.id)
            if not (rest and votes == len(group.questions) and self._shared(note, group)):
                continue
            if not rest.questions.keys().isdisjoint(group.questions):
                continue
            kept, new = (next(iter(one.texts.values())) for one in (rest, group))
            if rest.texts.keys() <= {*note.texts} and alike(kept.answer, new.answer):
                return self._join(note.id, group)
            other = f"{kept.file}, line {kept.line}"
            self._doubt(group, f"a question of {note.id}, and another answer than {other}", True)
        return False

    def _name(self, new: list[Group], every: list[Group]) -> None:
        named = bool(new) and are_names(r.answer for one in every for r in one.texts.values())
        taken = {*self.notes, *(group.id for group in new)}
        for group in new:
            first = next(iter(group.texts.values()))
            taken.add(own := group.id or mint(first.answer, first.question, named, taken))
            self.groups[own] = group

    def _claim(self, note: Note, group: Group) -> bool:
        """Where the files now give the entry another id, the recorded one leads there."""
        if group.id not in ("", note.id):
            self.renamed[note.id] = group.id
        self.groups[group.id or note.id] = group
        return True

    def _join(self, own: str, part: Group) -> bool:
        whole = self.groups[own]
        whole.rows += part.rows
        whole.texts |= part.texts
        whole.questions |= part.questions
        return True

    def _doubt_shifted_id(self, group: Group) -> None:
        """Ids that are row numbers move on when a row is deleted, and take no wordings along."""
        if self._shared(self.notes[group.id], group):
            return
        for other in (note for text in group.texts for note in self._by_text.get(text, ())):
            if other.id != group.id and self._shared(other, group):
                what = f"the id {group.id}, and the question and the answer of {other.id}"
                self._doubt(group, f"{what}. If ids only count rows, pass `--id none`", True)
                break

    def _doubt(self, group: Group, what: str, grave: bool = False) -> None:
        self.doubts.append(Doubt(f"{group.place}, has {what}", grave))

    def _is_free(self, note: Note) -> bool:
        return note.id not in self.groups and note.id not in self.renamed

    def _shared(self, note: Note, group: Group) -> bool:
        return not group.questions.keys().isdisjoint(note.questions)

    def _votes(self, group: Group) -> Iterable[tuple[Note, int]]:
        owners = self._by_question if self.notes else {}
        votes = Counter(own for question in group.questions for own in owners.get(question, ()))
        return [(self.notes[own], count) for own, count in votes.most_common()]

    @cached_property
    def _by_question(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for note in self.notes.values():
            for question in note.questions:
                found[question].append(note.id)
        for own, row in self.references:
            if row.question and own in self.notes and own not in found[mark(row.question)]:
                found[mark(row.question)].append(own)
        return found

    @cached_property
    def _by_former(self) -> dict[str, list[Note]]:
        found = defaultdict(list)
        for note in self.notes.values():
            for text in note.former:
                found[text].append(note)
        return found
