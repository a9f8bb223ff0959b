"""A FAQ's cells as people fill them: several wordings in one, a list of replies, or HTML."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pipeline.readers.table import names
from pipeline.readers.table.formats.html import as_text, is_html
from pipeline.readers.table.grid import NESTED, Nested
from pipeline.readers.table.layouts.lists import is_list, texts_in
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

HTML = "html"
"""The field that keeps an answer as it was marked up."""
_BULLET = re.compile(r"^([-*•]|[0-9]{1,2}[.)、])\s+")
_PLURAL = re.compile(r"(question|utterance|pattern|example|phrase|wording|pregunta)s|fragen")


def unfolded(table: Table, reading: Reading, originals: dict[int, str]) -> Reading:
    """Gives a record for each wording. `originals` gets the HTML of each line that has some."""
    asked, answered = (
        next((reading.columns[role][0] for role in roles if role in reading.columns), None)
        for roles in (("question", "left"), ("answer", "right"))
    )
    if asked is None:
        return reading
    by_lines = _has_wordings_on_lines(table, asked)
    replies = [] if answered is None else table.values[answered]
    marked_up = 2 * sum(map(is_html, replies)) >= max(1, len(replies))
    table.grid.notes += ["each line of a question's cell is a wording"] * by_lines
    table.grid.notes += [f"answers are read from HTML, which is kept as {HTML!r}"] * marked_up

    def wordings(cell: str) -> list[str]:
        if isinstance(cell, Nested) or (cell[:1] == "[" and is_list(cell)):
            return texts_in(cell)
        lines = cell.split("\n") if by_lines else [cell]
        return (
            [_BULLET.sub("", line.strip()) for line in lines if line.strip()] if by_lines else lines
        )

    def records(line: int, cells: list[str]) -> Iterator[Record]:
        for record in reading.records(line, cells):
            reply = record.right
            if isinstance(reply, Nested) or (reply[:2] in ('["', "['") and is_list(reply)):
                reply, *others = texts_in(reply) or [""]
                if others:
                    reading.count("further replies in a list")
            if "<" in reply and is_html(reply) and (marked_up or reply.startswith("<p>")):
                originals[line], reply = reply, as_text(reply)
            if not (texts := wordings(record.left)):
                reading.count("rows whose list of questions is empty")
            if not reply and record.left == NESTED and not texts:
                continue
            if not reply and (table.id_column is None or not cells[table.id_column]):
                raise BadRowError("it has no answer. Fill it in")
            yield from (Record(line, text, reply, record.label) for text in dict.fromkeys(texts))

    return replace(reading, records=records)


def _has_wordings_on_lines(table: Table, column: int) -> bool:
    """A mail has several lines too, but they are not each a question."""
    several = [[*filter(str.strip, v.split("\n"))] for v in table.values[column] if "\n" in v]
    if not several or _PLURAL.fullmatch(key := table.keys[column]) or names.WORDINGS.fullmatch(key):
        return bool(several)
    asking = sum(sum(line.strip()[-1] in "?？؟" for line in lines) > 1 for lines in several)
    return 2 * asking > len(several) and 5 * len(several) >= len(table.values[column])
