"""Points out entries that may be one, or that contradict each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator
from itertools import islice

from pipeline.core.progress import say
from pipeline.readers.corpus import place_in
from pipeline.readers.ids import alike
from pipeline.readers.store.faq import Faq
from pipeline.readers.store.records import Wording, mark

Places = dict[str, dict[str, tuple[str, int]]]
"""The file and line of a text in each entry that has it, by the text and then the entry's id."""
_SHOWN = 10
_MARKS = re.compile(r"[\s.,;:!?。，！？'\"’“”()_-]+")
_ASCII_MARKS = bytes(code for code in range(128) if _MARKS.match(chr(code)))


def point_out(faq: Faq, among: Collection[str] | None = None) -> None:
    """Prints a notice of each such pair. `among` limits it to what concerns those entries."""
    notices = _lookalikes(faq, among)
    for notice in islice(notices, _SHOWN):
        say(f"notice: {notice}.")
    if more := sum(1 for _ in notices):
        say(f"notice: there are {more:,} more such.")


def question_places(faq: Faq, marks: Container[str] | None = None) -> Places:
    """Says where each question stands, or only those with these marks."""
    places: Places = defaultdict(dict)
    for _, text, entry_id, file, line, origin in faq.placed:
        if marks is None or mark(text) in marks:
            places[mark(text)].setdefault(entry_id, place_in(origin, file, line))
    return places


def _lookalikes(faq: Faq, among: Collection[str] | None) -> Iterator[str]:
    entries, answers = faq.store.served, defaultdict[str, dict[str, tuple[str, int]]](dict)
    plain = {id_: _plain(entry.answer) for id_, entry in entries.items()}
    repeated = _repeated(plain.items(), among)
    for entry_id in faq.questions if repeated else ():
        if (text := plain[entry_id]) in repeated:
            file, line, origin = faq.source_of(entries[entry_id])
            answers[text][entry_id] = place_in(origin, file, line)
    for first, second, both in _shared(answers, among):
        same = entries[first].answer == entries[second].answer
        how = "the same answer" if same else "answers that differ only in case or punctuation"
        yield f"{both} have {how}. If they are one, merge {second} into {first}"
    asked = [(w.id, mark(w.text)) for w in faq.store.all(Wording)]
    merged = [entry.id for entry in faq.store.entries.values() if entry.into]
    repeated = _repeated(asked, None if among is None else {*among, *merged})
    questions = question_places(faq, repeated) if repeated else {}
    for first, second, both in _shared(questions, among):
        slightly = alike(entries[first].answer, entries[second].answer)
        how = "answers that differ slightly" if slightly else "different answers"
        yield f"{both} share a question, and have {how}: {first} and {second}"


def _plain(answer: str) -> str:
    if answer.isascii():  # far quicker
        return answer.encode().lower().translate(None, _ASCII_MARKS).decode()
    return _MARKS.sub("", answer.casefold())


def _repeated(texts: Collection[tuple[str, str]], among: Container[str] | None) -> set[str]:
    """Finds the texts that stand more than once. Each comes after the id of its entry."""
    wanted = {text for entry_id, text in texts if among is None or entry_id in among}
    counts = Counter(text for _, text in texts if text in wanted)
    return {text for text, count in counts.items() if count > 1}


def _shared(places: Places, among: Container[str] | None) -> Iterator[tuple[str, str, str]]:
    """Gives the first two entries of each text that several have, and says where they stand."""
    for (first, (file, line)), (second, (other_file, other_line)), *_ in (
        owners.items() for owners in places.values() if len(owners) > 1
    ):
        if among is None or first in among or second in among:
            apart = f"{file}, line {line}, and {other_file}, line {other_line},"
            together = f"{file}, lines {line} and {other_line},"
            yield first, second, together if file == other_file else apart
