"""This reads a user's file as records of two texts and perhaps a label, whatever its shape."""

from dataclasses import replace
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.readers.spelling import folded
from pipeline.readers.table import labels, names
from pipeline.readers.table.classes import find_classes
from pipeline.readers.table.detection.detect import detect
from pipeline.readers.table.detection.header import split_header
from pipeline.readers.table.formats.files import read_grid
from pipeline.readers.table.layouts.labelling import labelled_records
from pipeline.readers.table.layouts.screening import settle_bad_rows, valid_records
from pipeline.readers.table.layouts.shapes import LAYOUTS
from pipeline.readers.table.layouts.wordings import HTML, by_wording
from pipeline.readers.table.params import Layout
from pipeline.readers.table.publication import published
from pipeline.readers.table.reading import Reading, Record, Sheet
from pipeline.readers.table.table import Column, Table


def read_sheet(
    path: Path,
    layout: Layout,
    task: str | None = None,
    split: str | None = None,
    asking: bool = True,
    earlier: Reading | None = None,
) -> Sheet:
    """Reads a file's records. Those of a FAQ are its right answers only, and have no labels.

    `asking` is false for a file that a dataset has stored. What the `earlier` reading of that
    dataset's file has settled is not guessed again.
    """
    try:
        # A stored workbook has hidden cells only if an earlier release took them in as pairs.
        grid = read_grid(path, layout, split, hidden=not asking and task != "faq")
        header, rows = split_header(grid, layout, names.OF_A_HEADER, earlier)
        table = Table(path, grid, layout, header, rows, task, asking, earlier)
        sheet = _lay_out(table, detect(table))
    except MemoryError:
        raise UserError(f"{path} does not fit in the memory. Use a part of it.") from None
    if task != "faq" and (task or sheet.labelled or not (table.is_faq or sheet.shape == "intents")):
        if layout.out_of_scope is not None:
            raise UserError("--out-of-scope goes with a FAQ.")
        return sheet
    return _set_apart(_right_answers(sheet, layout) if sheet.labelled else sheet, layout)


def _lay_out(table: Table, reading: Reading) -> Sheet:
    used = {index for role in reading.columns.keys() - {"id"} for index in reading.columns[role]}
    unused = [c for c in table.columns if c.index not in used and (c.name or table.cells_of(c))]
    _describe(table, reading, unused)
    read, html = LAYOUTS[reading.shape](table, reading), dict[int, str]()
    if table.is_faq:
        read = published(table, reading, by_wording(table, reading, read, html))
    records = valid_records(table, reading, read)
    label = None if (index := reading.column("label")) is None else table.columns[index]
    if label:
        records = labelled_records(table, label, records)
    settle_bad_rows(table, records)
    others: dict[str, Column] = {}
    # The records of SQuAD's articles are numbered by question, so no row's cells go with them.
    for column in unused if "paragraphs" not in reading.columns else ():
        is_new = column.name and column.name not in others
        others[column.name if is_new else f"column {column.index + 1}"] = column
    rows = (row for row in table.rows if (others or html) and len(row.cells) >= table.width)
    table.grid.rows = []
    return Sheet(
        table.grid,
        reading,
        records,
        label_is_a_guess=bool(label and table.is_guess(label)),
        directed=_is_directed(table, reading, records),
        unpaired=table.unpaired,
        columns=table.names,
        others=[*others, HTML] if html else [*others],
        cells={
            line: [cells[c.index] for c in others.values()] + ([html.get(line, "")] if html else [])
            for line, cells in rows
        },
        id_column=next((name for name, c in others.items() if c is table.id_column), None),
    )


def _describe(table: Table, reading: Reading, unused: list[Column]) -> None:
    said = table.grid.decisions
    if reading.shape != "pairs":
        said.append(f"read as {reading.shape} (--shape)")
    for role, indices in reading.columns.items():
        if indices or reading.shape == "pairs":
            said.append(f"{role}: {', '.join(table.columns[n].title for n in indices) or 'none'}")
    if unused:
        role = "fields" if table.is_faq and reading.column("label") is None else "not used"
        said.append(f"{role}: {', '.join(column.title for column in unused)}")
    if "further wordings" in reading.columns or reading.split_questions:
        said.append(f"separator of wordings: {reading.separator or 'line'} (--separator)")
    if reading.html:
        said.append(f"answers are read from HTML, which is kept as {HTML!r}")


def _is_directed(table: Table, reading: Reading, records: list[Record]) -> bool:
    """Says whether the two texts play different parts, as a question and an answer do."""
    written = {record.label for record in records}
    if labels.tell_of_entailment(labels.plain(label) for label in written if label):
        return True
    if reading.shape == "triplets":
        return table.keys[reading.columns["anchor"][0]] in names.QUESTIONS
    if reading.shape == "pairs":
        left, right = (table.keys[reading.columns[role][0]] for role in ("left", "right"))
        answered = left in names.QUESTIONS and right in names.ANSWERS
        return answered or {left, right} == {*names.ENTAILMENT}
    return reading.shape != "joined"


def _right_answers(sheet: Sheet, layout: Layout) -> Sheet:
    classes = find_classes([sheet], layout.classes)
    if not classes.ordered:
        raise UserError(
            f"Cannot tell which label of {sheet.grid.file} marks a right answer. List them with "
            "--classes, that one last; or pass `--label none`."
        )
    best = len(classes.names or "01") - 1
    kept = [r._replace(label=None) for r in sheet.records if classes.number[r.label or ""] == best]
    if not kept:
        raise UserError(f"{sheet.grid.file} marks no answer as right, and a FAQ is made of those.")
    sheet.grid.passed_over["rows whose answer is not a right one"] = len(sheet.records) - len(kept)
    return replace(sheet, records=kept)


def _set_apart(sheet: Sheet, layout: Layout) -> Sheet:
    """Takes out the unanswerable rows: those with the given label, or else with a usual one."""
    answers = {record.right or sheet.id_of(record) for record in sheet.records}
    if (label := layout.out_of_scope) is not None:
        marks = {text for text in answers if folded(text) == folded(label)}
    else:
        usual = names.OUT_OF_SCOPE | ({"none", "fallback"} if sheet.shape == "intents" else set())
        if not (marks := {text for text in answers if len(text) < 30 and names.key(text) in usual}):
            return sheet
    marked = [r for r in sheet.records if (r.right or sheet.id_of(r)) in marks]
    which = "" if label is not None else f", marked {min(marks)!r} (--out-of-scope)"
    sheet.grid.decisions.append(f"out of scope: {len(marked):,} more{which}")
    kept = [r for r in sheet.records if (r.right or sheet.id_of(r)) not in marks]
    return replace(sheet, records=kept, unanswerable=marked)
