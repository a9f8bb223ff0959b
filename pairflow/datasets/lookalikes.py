"""Points out entries that may be one, or that contradict each other."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import islice

from pipeline.core.progress import say
from pipeline.readers.corpus import place_in
from pipeline.readers.ids import alike
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.records import mark

Places = dict[str, dict[str, tuple[str, int]]]
"""The file and line of a text in each entry that has it, by the text and then the entry's id."""
_SHOWN = 10
_MARKS = re.compile(r"[\s.,;:!?。，！？'\"’“”()_-]+")


def point_out(faq: Faq, among: Container[str] | None = None) -> None:
    """Prints a notice of each such pair. `among` limits it to what concerns those entries."""
    notices = _lookalikes(faq, among)
    for notice in islice(notices, _SHOWN):
        say(f"notice: {notice}.")
    if more := sum(1 for _ in notices):
        say(f"notice: there are {more:,} more such.")


def question_places(faq: Faq) -> Places:
    places: Places = defaultdict(dict)
    for pair in faq.pairs:
        place = place_in(pair.origin, pair.source_file, pair.source_line)
        places[mark(pair.left)].setdefault(pair.entry or "", place)
    return places


def _lookalikes(faq: Faq, among: Container[str] | None) -> Iterator[str]:
    entries = faq.entries
    answers: Places = defaultdict(dict)
    for entry in entries.values():
        place = place_in(entry.origin, entry.source_file, entry.source_line)
        answers[_MARKS.sub("", entry.text.casefold())][entry.id] = place
    for first, second, both in _shared(answers, among):
        same = entries[first].text == entries[second].text
        how = "the same answer" if same else "answers that differ only in case or punctuation"
        yield f"{both} have {how}. If they are one, merge {second} into {first}"
    for first, second, both in _shared(question_places(faq), among):
        slightly = alike(entries[first].text, entries[second].text)
        how = "answers that differ slightly" if slightly else "different answers"
        yield f"{both} share a question, and have {how}: {first} and {second}"


def _shared(places: Places, among: Container[str] | None) -> Iterator[tuple[str, str, str]]:
    """Gives the first two entries of each text that several have, and says where they stand."""
    for (first, (file, line)), (second, (other_file, other_line)), *_ in (
        owners.items() for owners in places.values() if len(owners) > 1
    ):
        if among is None or first in among or second in among:
            apart = f"{file}, line {line}, and {other_file}, line {other_line},"
            together = f"{file}, lines {line} and {other_line},"
            yield first, second, together if file == other_file else apart
