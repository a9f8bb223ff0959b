"""Points out entries that may be one, or that contradict each other."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import islice

from pipeline.core.progress import say
from pipeline.readers.corpus import Entry, place_in
from pipeline.readers.ids import alike
from pipeline.readers.table.entries.catalogue import Catalogue
from pipeline.readers.table.entries.matching import mark
from pipeline.readers.table.entries.rows import Row

_SHOWN = 10
_MARKS = re.compile(r"[\s.,;:!?。，！？'\"’“”()_-]+")


def point_out(catalogue: Catalogue, among: Container[str] | None = None) -> None:
    """`among` limits it to what concerns those entries."""
    found = lookalikes(catalogue, among)
    for notice in islice(found, _SHOWN):
        say(f"notice: {notice}.")
    if more := sum(1 for _ in found):
        say(f"notice: there are {more:,} more such.")


def lookalikes(catalogue: Catalogue, among: Container[str] | None = None) -> Iterator[str]:
    entries, by_answer = catalogue.entries, defaultdict[str, list[Entry]](list)
    by_question: dict[str, dict[str, Row]] = defaultdict(dict)
    for entry in entries.values():
        by_answer[_MARKS.sub("", entry.text.casefold())].append(entry)
    for own, row in catalogue.placed:
        if row.question:
            by_question[mark(row.question)].setdefault(own, row)
    for one, other, *_ in (same for same in by_answer.values() if len(same) > 1):
        if among is None or one.id in among or other.id in among:
            how = (
                "the same answer"
                if one.text == other.text
                else "answers that differ only in case or punctuation"
            )
            both = _both(*(place_in(e.origin, e.source_file, e.source_line) for e in (one, other)))
            yield f"{both} have {how}. If they are one, merge {other.id} into {one.id}"
    for (one_id, first), (other_id, second), *_ in (
        rows.items() for rows in by_question.values() if len(rows) > 1
    ):
        if among is None or one_id in among or other_id in among:
            slightly = alike(entries[one_id].text, entries[other_id].text)
            both = _both(*(place_in(row.origin, row.file, row.line) for row in (first, second)))
            how = "answers that differ slightly" if slightly else "different answers"
            yield f"{both} share a question, and have {how}: {one_id} and {other_id}"


def _both(one: tuple[str, int], other: tuple[str, int]) -> str:
    if one[0] == other[0]:
        return f"{one[0]}, lines {one[1]} and {other[1]},"
    return f"{one[0]}, line {one[1]}, and {other[0]}, line {other[1]},"
