"""This reads a FAQ's cells as people fill them: with several wordings, several replies, or HTML."""

from pipeline.readers.table.cells import BULLET, is_list, split_wordings, texts_in
from pipeline.readers.table.formats.html import text_if_html
from pipeline.readers.table.grid import NESTED, BadRowError
from pipeline.readers.table.reading import QUESTION, Reading, Record, RowReader
from pipeline.readers.table.table import Table

HTML = "html"
"""This field keeps an answer as it was marked up."""
_STARTS = {"", NESTED, "[", "<"}
"""A cell that starts otherwise is filled, and neither a list nor plainly HTML."""


def by_wording(table: Table, reading: Reading, read: RowReader, html: dict[int, str]) -> RowReader:
    """Makes `read` give a record for each wording. `html` gets each line's answer as marked up."""
    if reading.column(*QUESTION) is None:
        return read
    separator = None if "further wordings" in reading.columns else reading.separator
    passed_over = table.grid.passed_over

    def wordings(cell: str) -> list[str]:
        if is_list(cell):
            return texts_in(cell)
        texts = split_wordings(cell, separator) if reading.split_questions else [cell]
        return [BULLET.sub("", t) for t in texts] if reading.bullets or len(texts) > 1 else texts

    is_verbatim = not (reading.split_questions or reading.bullets or reading.html)

    def read_wordings(line: int, cells: list[str]) -> list[Record]:
        records = []
        for record in read(line, cells):
            _, question, answer, label = record
            if is_verbatim and question[:1] not in _STARTS and answer[:1] not in _STARTS:
                records.append(record)
                continue
            if answer[:2] in (NESTED, '["', "['") and is_list(answer):
                answer, *further = texts_in(answer) or [""]
                passed_over["further replies in a list"] += bool(further)
            plain = text_if_html(answer) if reading.html or answer.startswith("<p>") else None
            if plain is not None:
                html[line], answer = answer, plain
            texts = wordings(question)
            passed_over["rows whose list of questions is empty"] += not texts
            if not (answer or table.id_in(cells)) and (texts or question != NESTED):
                raise BadRowError("it has no answer", "Fill it in")
            records += (Record(line, text, answer, label) for text in dict.fromkeys(texts))
        return records

    return read_wordings
