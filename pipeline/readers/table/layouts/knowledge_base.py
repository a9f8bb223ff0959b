"""A question, perhaps its further wordings, and its answer, in columns that are named for them."""

import re
from collections.abc import Iterator

from pipeline.core.errors import UserError
from pipeline.readers.table import names
from pipeline.readers.table.detection.columns import find_label
from pipeline.readers.table.detection.verdicts import find_verdict, is_flagged
from pipeline.readers.table.grid import Nested
from pipeline.readers.table.layouts.lists import is_list, texts_in
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

NAMES = {"body", "title", "patterns"}
_SEPARATORS = {"a line break": r"\n", "'|'": r"[|｜]+", "'##'": "##+", "';'": "[;；]"}
"""The first of these that the column has is its separator. A line break always is one."""


def read(table: Table) -> Reading | None:
    layout, wordings = table.layout, table.matching(names.WORDINGS)
    if not (table.is_faq or wordings or layout.shape):
        return None
    answer = table.flagged(layout.right) if layout.right else _answer(table)
    if answer is None and not wordings:
        return _by_id(table)
    if answer is not None and not wordings and table.is_faq and not layout.left:
        _require_questions(table, answer)
    asked = _questions(table, answer, wordings)
    wordings = [n for n in wordings if n not in (*asked, answer)]
    if not asked or not (wordings or table.is_faq or layout.shape):
        return None
    question, used = asked[0], [*asked, *wordings, *([] if answer is None else [answer])]
    label = None
    if is_flagged(table):
        label = find_label(table, used)
    elif table.is_faq or table.named(names.LABELS) is not None:
        label = find_verdict(table, question, used)
    cells = [row.cells[n] for row in table.rows for n in wordings if n < len(row.cells)]
    several = len(wordings) > 1 or any("\n" in cell or is_list(cell) for cell in cells)
    paired = answer is None and (label is not None or (not several and table.task != "faq"))
    if not layout.shape and (paired or (label is not None and table.task != "faq")):
        return None  # a question and a similar one are a pair
    found = (name for name, mark in _SEPARATORS.items() if any(re.search(mark, c) for c in cells))
    name = next(found, "a line break") if len(wordings) == 1 else "a line break"
    separator, above = re.compile(rf"\n|{_SEPARATORS[name]}"), ""
    table.grid.notes += [f"wordings are cut at {name}"] * bool(wordings)

    def records(line: int, cells: list[str]) -> Iterator[Record]:
        nonlocal above
        reply = cells[question if answer is None else answer]
        # A row with neither goes on from the one above, as merged cells do.
        above = reply = reply if reply or cells[question] else above
        texts = [cells[n] for n in asked]
        for cell in (cells[n] for n in wordings):
            texts += texts_in(cell) if is_list(cell) else map(str.strip, separator.split(cell))
        if not any(texts):
            raise BadRowError("it has no question. Fill it in")
        mark = None if label is None else cells[label]
        yield from (Record(line, text, reply, mark) for text in dict.fromkeys(texts) if text)

    columns = {"question": asked} | ({"further wordings": wordings} if wordings else {})
    columns["answer"] = [question if answer is None else answer]
    return Reading(records, columns, label is not None, label, directed=True)


def _answer(table: Table) -> int | None:
    """Beside an intent, an object called `answer` belongs to the one utterance."""
    intended = any(key in names.INTENTS for key in table.keys)
    found = [n for n in table.matching(names.ANSWERING) if not (intended and "." in table.names[n])]
    found = [n for n in found if table.values[n]]
    if len(found) > 1:  # as `answer` beside `answer_html`
        shortest = min(len(table.keys[n]) for n in found if len(table.keys[n]) > 1)
        found = [n for n in found if len(table.keys[n]) == shortest]
    if found or intended:
        return table.named([table.keys[found[0]]]) if found else None
    titled = any(key in names.TITLES for key in table.keys) or table.matching(names.ASKING)
    return table.named(names.BODIES) if titled else None


def _require_questions(table: Table, answer: int) -> None:
    """Stops at a sheet of answers alone, where some other column would pass for the questions."""
    file, named = table.grid.file, [n for n in table.matching(names.ASKING) if n != answer]
    if named and not any(table.values[n] for n in named):
        table.doubt(
            f"The column {table.title(named[0])} of {file} is empty. Fill it in, or name the "
            "column of the questions with --left."
        )
    elif not (
        named or {*names.UTTERED} & {*table.keys} or any(map(table.is_text, table.free([answer])))
    ):
        table.doubt(
            f"{file} has answers, and no column of questions. Name one with --left; or give a "
            "file of questions as --train, and this one as --answers."
        )


def _questions(table: Table, answer: int | None, wordings: list[int]) -> list[int]:
    if (flagged := table.flagged(table.layout.left)) is not None:
        return [flagged]
    found = [n for n in table.matching(names.ASKING) if n not in (answer, *wordings)]
    if found := [n for n in found if table.values[n] and not table.is_id(n)]:
        return found
    if (named := table.named([*names.UTTERED, *names.TITLES], [answer])) is not None:
        return [named]
    if wordings or answer is None:
        return wordings[:1] if answer is not None else []
    texts = [n for n in table.free([answer]) if table.is_text(n)]
    marked = [
        n
        for n in texts
        if 2 * sum("?" in v or "？" in v for v in table.values[n]) > len(table.values[n])
    ]
    if len(texts := marked or [n for n in texts if not table.is_tag(n)] or texts) > 1:
        raise UserError(
            f"Cannot tell which column of {table.grid.file} holds the questions. Choose with "
            f"--left from {', '.join(map(table.title, texts))}."
        )
    return texts


def _by_id(table: Table) -> Reading | None:
    """Questions with their entries' ids, in place of the answers."""
    if (own := table.id_column) is None or table.task != "faq":
        return None
    texts = [n for n in table.free([own]) if not isinstance(table.values[n][0], Nested)]
    asked = _questions(table, own, []) if table.matching(names.ASKING) else texts
    others = [n for n in texts if n not in asked and table.is_text(n) and not table.is_tag(n)]
    intents = ("label", "labels", "category", "class", "topic", *names.INTENTS)
    if len(asked) != 1 or others or (not table.layout.id and table.named(intents) is not None):
        return None
    columns = {"question": asked, "id": [own]}
    return Reading(lambda line, cells: [Record(line, cells[asked[0]], "", None)], columns)
