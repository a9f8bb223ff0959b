"""A user's file as records of two texts and perhaps a label, whatever its layout."""

from dataclasses import replace
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.readers.spelling import folded
from pipeline.readers.table import labels, names
from pipeline.readers.table.classes import find_classes
from pipeline.readers.table.detection.columns import is_guess
from pipeline.readers.table.formats.files import read_grid
from pipeline.readers.table.layouts.cells import HTML, unfolded
from pipeline.readers.table.layouts.marks import labelled_records
from pipeline.readers.table.layouts.registry import NAMES, find_layout
from pipeline.readers.table.layouts.screening import settle_bad_rows, sound_records
from pipeline.readers.table.params import Layout
from pipeline.readers.table.publication import published
from pipeline.readers.table.reading import Reading, Sheet
from pipeline.readers.table.table import Table


def read_sheet(
    path: Path,
    layout: Layout,
    task: str | None = None,
    split: str | None = None,
    asking: bool = True,
) -> Sheet:
    """As a `faq`, it has right answers only, and no labels. See `Table.doubt` for `asking`."""
    try:
        # A stored workbook has hidden cells only if an earlier release took them in as pairs.
        grid = read_grid(path, layout, split, hidden=not asking and task != "faq")
        table = Table(path, grid, layout, NAMES, task, asking)
        sheet = _read(table)
    except MemoryError:
        raise UserError(f"{path} does not fit in the memory. Use a part of it.") from None
    if task != "faq" and (task or sheet.labelled or not (table.is_faq or sheet.shape == "intents")):
        if layout.out_of_scope is not None:
            raise UserError("--out-of-scope goes with a FAQ.")
        return sheet
    return _set_apart(_right_answers(sheet, layout) if sheet.labelled else sheet, layout)


def _set_apart(sheet: Sheet, layout: Layout) -> Sheet:
    """Takes out the unanswerable rows: those with the given label, or else with a usual one."""
    said = {record.right or sheet.id_of(record) for record in sheet.records}
    if (label := layout.out_of_scope) is not None:
        marks = {text for text in said if folded(text) == folded(label)}
    else:
        usual = names.OUT_OF_SCOPE | ({"none", "fallback"} if sheet.shape == "intents" else set())
        marks = {text for text in said if len(text) < 30 and names.key(text) in usual}
        if not marks:
            return sheet
    marked = [r for r in sheet.records if (r.right or sheet.id_of(r)) in marks]
    which = "" if label is not None else f", marked {min(marks)!r} (--out-of-scope)"
    sheet.grid.notes.append(f"out of scope: {len(marked):,} more{which}")
    kept = [r for r in sheet.records if (r.right or sheet.id_of(r)) not in marks]
    return replace(sheet, records=kept, unanswerable=marked)


def _read(table: Table) -> Sheet:
    grid = table.grid
    shape, reading = find_layout(table)
    unused = _note_columns(table, shape, reading)
    originals = dict[int, str]()
    served = published(table, unfolded(table, reading, originals)) if table.is_faq else reading
    records = sound_records(table, served)
    if reading.label is not None:
        records = labelled_records(table, reading.label, records)
    settle_bad_rows(grid, bool(table.layout.skip_bad_rows))
    if not records:
        passed = [note for note in grid.notes if "passed over" in note]
        raise UserError(f"{grid.file} has no rows of data{': ' * bool(passed)}{'; '.join(passed)}.")
    found = {labels.plain(label) for label in {record.label for record in records} if label}
    if {*names.ENTAILMENT} <= {*table.keys} and "2" in found and not table.layout.classes:
        grid.notes.append("the last class is the positive one; if 0 is entailment, --classes 2,1,0")
    others: dict[str, int] = {}
    unused += [n for n in reading.columns.get("id", ()) if n not in unused]
    for n in unused if "paragraphs and questions" not in reading.columns else ():
        name = table.names[n]
        others[name if name and name not in others else f"column {n + 1}"] = n
    rows = (row for row in table.rows if others and len(row.cells) >= table.width)
    cells = {line: [cells[n] for n in others.values()] for line, cells in rows}
    for line in (row.line for row in table.rows if originals):
        cells.setdefault(line, []).append(originals.get(line, ""))
    own = next((name for name, n in others.items() if n == table.id_column), None)
    grid.rows = []
    guess, directed = is_guess(table, reading.label), labels.tell_of_entailment(found)
    sheet = Sheet(grid, records, reading.labelled, guess, shape, directed or reading.directed)
    return replace(
        sheet,
        unpaired=reading.unpaired,
        columns=table.names,
        others=[*others, *[HTML] * bool(originals)],
        cells=cells,
        id_column=own,
    )


def _note_columns(table: Table, shape: str, reading: Reading) -> list[int]:
    """Returns those that are not used."""
    used = dict(reading.columns)
    if reading.label is not None or shape == "pairs":
        used["label"] = [] if reading.label is None else [reading.label]
    taken = {n for columns in used.values() for n in columns}
    unused = [
        n
        for n in range(table.width)
        if n not in taken
        and (table.names[n] or any(len(row.cells) > n and row.cells[n] for row in table.rows))
    ]
    if shape != "pairs":
        table.grid.notes.append(f"read as {shape} (--shape)")
    rest = "fields" if table.is_faq and reading.label is None else "not used"
    for role, columns in (used | ({rest: unused} if unused else {})).items():
        table.grid.notes.append(f"{role}: {', '.join(map(table.title, columns)) or 'none'}")
    return unused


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
    if wrong := len(sheet.records) - len(kept):
        sheet.grid.notes.append(f"rows whose answer is not a right one, passed over: {wrong:,}")
    return replace(sheet, records=kept, labelled=False)
