"""Each function here makes the reader of one shape's rows."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import PurePath
from typing import Any

from pipeline.core.errors import UserError
from pipeline.readers.corpus import UnpairedAnswer
from pipeline.readers.sources.archives import members
from pipeline.readers.table.cells import is_list, split_joined, split_wordings, texts_in, titled
from pipeline.readers.table.detection.header import split_header
from pipeline.readers.table.formats.files import read_member
from pipeline.readers.table.grid import NESTED, BadRowError, Grid
from pipeline.readers.table.labels import as_number, printable
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Reading, Record, RowReader
from pipeline.readers.table.table import Table

_IMPOSSIBLE = "questions that their paragraph does not answer"


def _cell(reading: Reading, role: str, cells: list[str]) -> str:
    return cells[reading.columns[role][0]]


def _label(reading: Reading, cells: list[str]) -> str | None:
    return _cell(reading, "label", cells) if reading.columns.get("label") else None


def _pairs(table: Table, reading: Reading) -> RowReader:
    [left], [right] = reading.columns["left"], reading.columns["right"]
    if (label := reading.column("label")) is None:
        return lambda line, cells: [Record(line, cells[left], cells[right], None)]
    return lambda line, cells: [Record(line, cells[left], cells[right], cells[label])]


def _joined(table: Table, reading: Reading) -> RowReader:
    def read(line: int, cells: list[str]) -> Iterator[Record]:
        if len(texts := split_joined(_cell(reading, "both texts", cells))) != 2:
            raise BadRowError("its cell does not join two texts", "Put one separator between them")
        yield Record(line, texts[0], texts[1], _label(reading, cells))

    return read


def _triplets(table: Table, reading: Reading) -> RowReader:
    positive, negative = reading.columns["positive"], reading.columns["negative"]
    labelled = bool(negative) and table.layout.label != "none"

    def read(line: int, cells: list[str]) -> list[Record]:
        anchor = _cell(reading, "anchor", cells)
        if not (anchor and any(cells[index] for index in positive + negative)):
            raise BadRowError("it lacks its anchor, or any text to pair it with", "Fill it in")
        records = [
            Record(line, anchor, text, label if labelled else None)
            for label, indices in (("1", positive), ("0", negative))
            for index in indices
            for text in texts_in(cells[index])
        ]
        table.grid.passed_over["rows whose lists are empty"] += not records
        return records

    return read


def _intents(table: Table, reading: Reading) -> RowReader:
    def read(line: int, cells: list[str]) -> Iterator[Record]:
        question, intent = _cell(reading, "question", cells), _cell(reading, "intent", cells)
        if not (question and intent):
            raise BadRowError(f"it has no {'intent' if question else 'question'}", "Fill it in")
        yield Record(line, question, intent if intent == NESTED else printable(intent), None)

    return read


def _knowledge_base(table: Table, reading: Reading) -> RowReader:
    if "id" in reading.columns:
        return lambda line, cells: [Record(line, _cell(reading, "question", cells), "", None)]
    wordings, answer = reading.columns.get("further wordings", []), ""
    (first, *others), answers = reading.columns["question"], reading.columns["answer"][0]
    labels = reading.column("label")

    def read(line: int, cells: list[str]) -> list[Record]:
        nonlocal answer
        # A row with neither goes on from the one above, as merged cells do.
        if cells[first] or cells[answers]:
            answer = cells[answers]
        label = None if labels is None else cells[labels]
        if cells[first] and not (others or wordings):
            return [Record(line, cells[first], answer, label)]
        texts = [cells[index] for index in (first, *others)]
        for cell in (cells[index] for index in wordings):
            texts += texts_in(cell) if is_list(cell) else split_wordings(cell, reading.separator)
        if not any(texts):
            raise BadRowError("it has no question", "Fill it in")
        return [Record(line, text, answer, label) for text in dict.fromkeys(texts) if text]

    return read


def _squad(table: Table, reading: Reading) -> RowReader:
    """Pairs each answerable question with its paragraph."""
    numbers, passed_over = count(1), table.grid.passed_over

    def read_row(line: int, cells: list[str]) -> Iterator[Record]:
        spans = getattr(cells[table.keys.index("answers")], "value", None)
        if (spans.get("text") if isinstance(spans, dict) else spans) == []:
            passed_over[_IMPOSSIBLE] += 1
        else:
            question, text = _cell(reading, "question", cells), _cell(reading, "paragraph", cells)
            yield Record(line, question, text, None)

    def read_article(line: int, cells: list[str]) -> Iterator[Record]:
        paragraphs: Any = getattr(_cell(reading, "paragraphs", cells), "value", [])
        if "context" in reading.columns:
            paragraphs = [{"context": _cell(reading, "context", cells), "qas": paragraphs}]
        try:
            for paragraph in paragraphs:
                text, answered = paragraph["context"].strip(), False
                for asked, number in zip(paragraph["qas"], numbers, strict=False):
                    if asked.get("is_impossible") in (True, "true"):
                        passed_over[_IMPOSSIBLE] += 1
                        continue
                    answered = True
                    yield Record(number, asked["question"].strip(), text, None)
                if text and not answered:
                    table.unpaired.append(UnpairedAnswer(text, table.grid.file, line))
        except (KeyError, TypeError, AttributeError):
            cause = "a paragraph lacks its `context` or `qas`, or one of those its `question`"
            raise BadRowError(cause) from None

    if "question" in reading.columns:
        return read_row
    table.grid.decisions.append("questions are numbered from 1, in place of lines")
    return read_article


def _beir(table: Table, reading: Reading) -> RowReader:
    """Reads the judgments in qrels/, which pair the ids of queries.jsonl and corpus.jsonl."""
    lowest = table.layout.positive_from
    queries, corpus = _texts_by_id(table, "queries"), _texts_by_id(table, "corpus")
    table.unpaired += corpus.values()
    right = "above 0" if lowest is None else f"from {lowest:g}"
    table.grid.decisions.append(f"scores {right} mark right answers (--positive-from)")

    def read(line: int, cells: list[str]) -> Iterator[Record]:
        query, document, score = (_cell(reading, r, cells) for r in ("query", "document", "score"))
        for key, texts, name in ((query, queries, "queries"), (document, corpus, "corpus")):
            if key not in texts:
                raise BadRowError(f"the id {key[:40]!r} has no text in {name}", "Add it")
        if (grade := as_number(score)) is None:
            raise BadRowError(f"the score {score[:40]!r} is no number")
        if grade <= 0 if lowest is None else grade < lowest:
            table.grid.passed_over["judgments that a document is not a right answer"] += 1
        else:
            yield Record(line, queries[query].text, corpus[document].text, None)

    return read


def _texts_by_id(qrels: Table, name: str) -> dict[str, UnpairedAnswer]:
    folder = PurePath(qrels.grid.members[0]).parent.parent
    beside = (path for path in map(PurePath, members(qrels.path) or ()) if path.parent == folder)
    if len(files := [path.as_posix() for path in beside if path.name.startswith(f"{name}.")]) != 1:
        raise UserError(f"{qrels.path} must hold one {name}.jsonl beside qrels/.")
    qrels.grid.members += files
    grid, layout = Grid(printable(f"{qrels.path.name}/{files[0]}")), Layout()
    read_member(grid, qrels.path, files[0], layout)
    table = Table(qrels.path, grid, layout, *split_header(grid, layout, {"id", "title", "text"}))
    ids, titles, bodies = (table.named([key]) for key in ("id", "title", "text"))
    if not (ids and bodies):
        raise UserError(f"{grid.file} must have `_id` and `text`. It has {table.listing()}.")
    texts = {}
    for line, cells in table.rows:
        cells += [""] * table.width
        if text := titled(cells[titles.index] if titles else "", cells[bodies.index]):
            texts[cells[ids.index]] = UnpairedAnswer(text, grid.file, line)
    return texts


LAYOUTS: dict[str, Callable[[Table, Reading], RowReader]] = {
    "beir": _beir,
    "squad": _squad,
    "triplets": _triplets,
    "knowledge_base": _knowledge_base,
    "intents": _intents,
    "joined": _joined,
    "pairs": _pairs,
}
