"""A BEIR folder, or its archive: qrels/ pairs the ids of queries.jsonl and corpus.jsonl."""

from pathlib import PurePath

from pipeline.core.errors import UserError
from pipeline.readers.corpus import Answer
from pipeline.readers.sources.archives import members
from pipeline.readers.table.formats.files import read_member
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.labels import as_number, printable
from pipeline.readers.table.layouts.lists import titled
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

NAMES = {"queryid", "corpusid"}


def read(table: Table) -> Reading | None:
    grid, lowest = table.grid, table.layout.positive_from
    if not grid.members or (qrels := PurePath(grid.members[0]).parent).name != "qrels":
        return None
    if table.width not in (3, 4):  # TREC's form has a column of zeros after the first
        raise UserError(f"{grid.file} must have the columns query-id, corpus-id and score.")
    query, document, score = 0, table.width - 2, table.width - 1
    if None not in (named := [table.named([key]) for key in ("queryid", "corpusid", "score")]):
        query, document, score = (column or 0 for column in named)
    queries, corpus = (_texts(table, qrels.parent, name) for name in ("queries", "corpus"))
    grid.notes.append(
        "every score above 0 is a right answer (--positive-from)"
        if lowest is None
        else f"scores from {lowest:g} are right answers"
    )

    def records(line: int, cells: list[str]) -> list[Record]:
        for column, texts, name in ((query, queries, "queries"), (document, corpus, "corpus")):
            if cells[column] not in texts:
                raise BadRowError(f"the id {cells[column][:40]!r} has no text in {name}. Add it")
        if (grade := as_number(cells[score])) is None:
            raise BadRowError(f"the score {cells[score][:40]!r} is no number. Mend it")
        if grade <= 0 if lowest is None else grade < lowest:
            reading.count("judgments that a document is not a right answer")
            return []
        return [Record(line, queries[cells[query]].text, corpus[cells[document]].text, None)]

    used = {"query": [query], "document": [document], "score": [score]}
    reading = Reading(records, used, directed=True, unpaired=list(corpus.values()))
    return reading


def _texts(table: Table, folder: PurePath, name: str) -> dict[str, Answer]:
    """Reads the texts, by their ids."""
    beside = (PurePath(member) for member in members(table.path) or ())
    found = [p.as_posix() for p in beside if p.parent == folder and p.name.startswith(f"{name}.")]
    if len(found) != 1:
        raise UserError(f"{table.path} must hold one {name}.jsonl beside qrels/.")
    table.grid.members += found
    grid = Grid(printable(f"{table.path.name}/{found[0]}"))
    read_member(grid, table.path, found[0], Layout())
    held = Table(table.path, grid, Layout(), {"id", "title", "text"})
    key, title, text = (held.named([column]) for column in ("id", "title", "text"))
    if key is None or text is None:
        raise UserError(f"{grid.file} must have `_id` and `text`. It has {held.listing()}.")
    texts = {}
    for line, cells in held.rows:
        cells += [""] * held.width
        if whole := titled("" if title is None else cells[title], cells[text]):
            texts[cells[key]] = Answer(whole, grid.file, line)
    return texts
