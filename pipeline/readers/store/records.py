"""A FAQ's store is one frozen value, made of records that refer to an entry by its id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field

from pipeline.readers.corpus import Fields
from pipeline.readers.ids import digest
from pipeline.readers.store.groups import family

Key = tuple[str, ...]
"""Names a record. A store has one record for each key."""


@cache
def mark(question: str) -> str:
    """Names a question, whatever its case, spacing and sentence punctuation."""
    return family(question)[:12]


def reply_ids(questions: Iterable[str], scope: str = "") -> list[str]:
    """Names real questions that came without a reply's id. A repeat is numbered, so it counts.

    The same questions in another file get the same ids, and so do not count again.
    """
    seen, ids = Counter[str](), []
    for name in map(mark, questions):
        seen[name] += 1
        ids.append(f"{scope}{name}-{seen[name]}")
    return ids


@dataclass(frozen=True, slots=True)
class Entry:
    """An entry is one answer, under an id that never changes."""

    id: str
    type: Literal["entry"] = field(default="entry", kw_only=True)
    answer: str = ""
    """It is empty only where the text is lost, and such an entry is not served."""
    fields: Fields = field(default_factory=dict)
    origin: str | None = None
    """Where the answer came from, such as `may.csv, line 7`. None stands for the sheet."""
    retired: bool = False
    into: str | None = None
    """The entry that it was merged into."""
    former: tuple[str, ...] = ()
    """The digests of its earlier answers, by which old labels still name it."""
    original: str | None = None
    """The answer before its first correction. Tuning reads this, so a correction trains nothing."""

    @property
    def key(self) -> Key:
        return self.type, self.id

    def former_to(self, answer: str, *others: str) -> tuple[str, ...]:
        """Gives what `former` becomes with this answer. `others` are further digests."""
        earlier = {*self.former, *others, *([digest(self.answer)] if self.answer else ())}
        return tuple(sorted(earlier - {digest(answer)}))

    def answering(self, answer: str, origin: str | None, *others: str) -> Self:
        """Gives the entry with this answer. `others` are digests of further texts that it had."""
        original, former = self.original or self.answer, self.former_to(answer, *others)
        kept = None if original in ("", answer) else original
        return replace(self, answer=answer, origin=origin, former=former, original=kept)


@dataclass(frozen=True, slots=True)
class Wording:
    """A wording is one way to ask for the entry `id`."""

    id: str
    type: Literal["wording"] = field(default="wording", kw_only=True)
    text: Annotated[str, Field(min_length=1)]
    origin: str | None = None
    """Where it came from. None stands for the sheet."""
    split: Literal["train", "dev", "test"] = "train"
    """The file that it belongs with. The ledger cuts further splits from `train`."""

    @property
    def key(self) -> Key:
        return self.type, self.id, mark(self.text)


@dataclass(frozen=True, slots=True)
class Label:
    """A label says which entry answers a question that was put to the FAQ, if any does."""

    id: str | None
    type: Literal["label"] = field(default="label", kw_only=True)
    text: Annotated[str, Field(min_length=1)]
    origin: str
    split: Literal["traffic", "dev", "test"] = "traffic"
    """A real question is `traffic`. An example of an unanswerable one is `dev` or `test`."""
    reply: str | None = None
    """The id of the reply that a real question got."""

    @property
    def key(self) -> Key:
        return self.type, self.reply or mark(self.text)


@dataclass(frozen=True, slots=True)
class Synced:
    """This is what the sheet said of the entry `id` at the last sync, as digests."""

    id: str
    type: Literal["synced"] = field(default="synced", kw_only=True)
    answers: tuple[str, ...] = ()
    """There are several if only some rows were corrected, and none if the rows only refer to it."""
    questions: tuple[str, ...] = ()
    fields: dict[str, str] = field(default_factory=dict)
    in_train: bool = True
    """Whether the answer stood in the team's own sheet, or in a file for dev, test or answers."""

    @property
    def key(self) -> Key:
        return self.type, self.id


@dataclass(frozen=True, slots=True)
class SheetNames:
    """This names the sheet's column of ids, and the user's file behind each stored copy."""

    type: Literal["sheet"] = field(default="sheet", kw_only=True)
    id_column: str | None = None
    files: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return (self.type,)


Record = Annotated[Entry | Wording | Label | Synced | SheetNames, Field(discriminator="type")]
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Store:
    """The store holds all of a FAQ's state. `changes.apply` gives the next one."""

    records: Mapping[Key, Record] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        return cls({record.key: record for record in records})

    def all(self, kind: type[Kind]) -> Sequence[Kind]:
        return self._by_kind[kind]

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        by_kind = defaultdict[type, list[Any]](list)
        for record in self.records.values():
            by_kind[type(record)].append(record)
        return by_kind

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.all(Entry)}

    @cached_property
    def served(self) -> dict[str, Entry]:
        return {id_: e for id_, e in self.entries.items() if not (e.retired or e.into)}

    @cached_property
    def synced(self) -> dict[str, Synced]:
        return {synced.id: synced for synced in self.all(Synced)}

    @cached_property
    def sheet_names(self) -> SheetNames:
        return next(iter(self.all(SheetNames)), SheetNames())

    @cached_property
    def wordings_by_entry(self) -> dict[str, list[Wording]]:
        wordings = defaultdict(list)
        for wording in self.all(Wording):
            wordings[wording.id].append(wording)
        return dict(wordings)

    @cached_property
    def wordings_by_mark(self) -> dict[str, list[Wording]]:
        wordings = defaultdict(list)
        for wording in self.all(Wording):
            wordings[mark(wording.text)].append(wording)
        return dict(wordings)

    def merge_path(self, entry_id: str | None) -> list[Entry]:
        """Lists the entry and each one that it was merged into in turn, none of them twice."""
        path = dict[str, Entry]()
        while (entry := self.entries.get(entry_id or "")) and entry.id not in path:
            path[entry.id], entry_id = entry, entry.into
        return list(path.values())

    def served_id(self, entry_id: str | None) -> str | None:
        """Follows merges to the entry that is served. None if there is none."""
        if entry_id in self.served:
            return entry_id
        path = self.merge_path(entry_id)
        return path[-1].id if path and path[-1].id in self.served else None
