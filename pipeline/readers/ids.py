"""This makes the ids of a FAQ's entries, and finds the entry that a row's label means."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache

from pipeline.readers.spelling import folded, spaced, wording

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_./-]{0,62}[A-Za-z0-9]")
_ALIKE, _COMPARED = 0.8, 2000


@cache
def digest(answer: str) -> str:
    """Names an answer's text, whatever its spacing."""
    return hashlib.blake2b(spaced(answer).encode(), digest_size=6).hexdigest()


def alike(answer: str, other: str) -> bool:
    """Says whether one answer may be a correction of the other."""
    a, b = (re.sub("[0-9]+", "0", text[:_COMPARED]) for text in (answer, other))
    return SequenceMatcher(None, a, b, autojunk=False).ratio() >= _ALIKE


def are_names(answers: Iterable[str]) -> bool:
    """Says whether the answers are the names of intents, which make good ids."""
    return all(map(_NAME.fullmatch, answers))


def mint(answer: str, question: str | None, named: bool, taken: Container[str]) -> str:
    """Makes an id from an entry's first question, which outlasts a correction of its answer.

    So a model from before entries had ids gets the same ones as its sources do.
    """
    entry_id = answer if named else f"e-{digest(wording(question or answer))[:8]}"
    while entry_id in taken:
        entry_id = f"e-{digest(entry_id + answer)[:8]}"
    return entry_id


def mint_all(entries: Iterable[tuple[str, str | None]]) -> list[str]:
    """Gives an id to each answer, which comes with its first question."""
    listed, ids = list(entries), dict[str, None]()
    named = are_names(answer for answer, _ in listed)
    for answer, question in listed:
        ids[mint(answer, question, named, ids)] = None
    return list(ids)


class Finder:
    """Finds the entries that a row means, by an id or by a text, even one that is outdated."""

    def __init__(self, entries: Iterable[tuple[str, str, Sequence[str], Sequence[str]]]) -> None:
        """Takes each entry's id, its answer, its former ids, and its former answers' digests."""
        self.ids, self._texts = dict[str, str](), dict[str, str]()
        self._now, self._former, self._loose = (defaultdict[str, list[str]](list) for _ in "abc")
        for entry in entries:
            self.add(*entry)

    def add(
        self, entry_id: str, text: str, aliases: Sequence[str] = (), former: Sequence[str] = ()
    ) -> None:
        self.ids |= dict.fromkeys([entry_id, *aliases], entry_id)
        self._texts[entry_id] = text
        self._now[digest(text)].append(entry_id)
        self._loose[folded(text)].append(entry_id)
        for earlier in former:
            self._former[earlier].append(entry_id)

    def exactly(self, entry_id: str, text: str) -> list[str]:
        """Finds entries by their text, which counts for more than an id that may number rows."""
        by_id = self.ids.get(entry_id)
        if not text:
            return [by_id] if by_id else []
        now, former = (known.get(digest(text), []) for known in (self._now, self._former))
        if by_id in (*now, *former):
            return [by_id or ""]
        return (
            now or former or ([self.ids[text]] if text in self.ids and not text.isdigit() else [])
        )

    def roughly(self, entry_id: str, text: str) -> list[str]:
        """Finds a label's entries, even in another case, or by an id with a similar text."""
        if ids := self.exactly(entry_id, text) or self._loose.get(folded(text)):
            return ids
        by_id = self.ids.get(entry_id)
        return [by_id] if by_id and alike(text, self._texts[by_id]) else []
