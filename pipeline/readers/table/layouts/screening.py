"""This collects a table's valid records. A bad row is an error, unless the user has it skipped."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pipeline.core.errors import UserError
from pipeline.readers.sources import limits
from pipeline.readers.table import labels
from pipeline.readers.table.grid import NESTED, BadRowError
from pipeline.readers.table.reading import Reading, Record, RowReader
from pipeline.readers.table.table import SAMPLE, Table

NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def valid_records(table: Table, reading: Reading, read: RowReader) -> list[Record]:
    """Reads every row, and notes the bad ones in the grid."""
    grid, records, too_wide = table.grid, list[Record](), 0
    shifts = _ShiftCheck(table, reading)
    for line, cells in table.rows:
        if not grid.names and cells == table.header:
            grid.passed_over["repeats of the header"] += 1
            continue
        try:
            if len(cells) > table.width:
                shifts.require_none(cells)
            cells += [""] * (table.width - len(cells))
            row = list(read(line, cells))
            for record in row:
                _validate(table, record, cells)
        except BadRowError as error:
            grid.bad_rows.append((line, error.with_traceback(None)))
            continue
        records += row
        too_wide += len(cells) > table.width
        if len(records) > limits.ROWS:
            limits.require_shape(grid.file, rows=len(records))
    if records and _ends_with_a_total(records):
        total = BadRowError("it looks like a total, not a pair", "Delete it")
        grid.bad_rows.append((records.pop().line, total))
    has_right = "id" in reading.columns or any(record.right for record in records)
    if len(records) > 5 and not (has_right and any(record.left for record in records)):
        table.doubt(f"One of the two texts is empty in every row of {grid.file}. Check the file.")
    if too_wide:
        grid.decisions.append(f"rows whose extra cells at the end are not used: {too_wide:,}")
    if table.task != "faq" and (halves := sum(not (r.left and r.right) for r in records)):
        grid.decisions.append(f"rows with an empty text, kept: {halves:,}")
    return records


def settle_bad_rows(table: Table, records: Sequence[Record]) -> None:
    """Stops at the first bad row, or lists them all as passed over. Some records must be left."""
    grid, lines = table.grid, defaultdict[str, list[int]](list)
    grid.bad_rows.sort(key=lambda bad_row: bad_row[0])
    if grid.bad_rows and not table.layout.skip_bad_rows:
        (line, error), more = grid.bad_rows[0], len(grid.bad_rows) - 1
        others = f" and the {more:,} other bad {'row' if more == 1 else 'rows'}" if more else ""
        raise grid.fault(line, f"{error}, or pass over it{others} with --skip-bad-rows")
    for line, error in grid.bad_rows:
        lines[error.cause].append(line)
    listed = "; ".join(f"{grid.unit} {_ranges(lines[cause])}: {cause}" for cause in lines)
    grid.passed_over[f"bad rows ({listed})"] = len(grid.bad_rows)
    if not records:
        why = f": {'; '.join(grid.omissions)}" if grid.omissions else ""
        raise UserError(f"{grid.file} has no rows of data{why}.")


def _ranges(lines: list[int]) -> str:
    runs: list[list[int]] = []
    for line in lines:
        if runs and line <= runs[-1][-1] + 1:
            runs[-1][1:] = [line]
        else:
            runs.append([line])
    return ", ".join("-".join(map(str, dict.fromkeys(run))) for run in runs)


def _validate(table: Table, record: Record, cells: list[str]) -> None:
    line, left, right, label = record
    for text in filter(None, (left, right, label)):
        if len(text) > limits.TEXT_CHARACTERS:
            cause = f"a cell is over the limit of {limits.TEXT_CHARACTERS:,} characters"
            if table.layout.skip_bad_rows:
                raise BadRowError(cause)
            # The file may be huge, so this does not wait for the other bad rows.
            fix = "Shorten it, or pass over it with --skip-bad-rows"
            raise table.grid.fault(line, f"{cause}. {fix}")
        if NESTED in text if text.isascii() else NOT_TEXT.search(text):
            what = "a list or an object" if text == NESTED else "a broken character"
            raise BadRowError(f"a cell holds {what}", "Give each pair a row of plain text")
    if not (left or right):
        raise BadRowError("both texts are empty", "Fill them in")
    if not (left and (right or table.id_in(cells))) and table.task in ("qa", "faq"):
        raise BadRowError("the question or the answer is empty", "Fill it in, in merged cells too")


class _ShiftCheck:
    """Extra cells at a row's end are harmless, unless a delimiter in a text has made them."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table = table
        whole = (cells for _, cells in table.rows[:SAMPLE] if len(cells) == table.width)
        self.last_forms = {_form(cells[-1]) for cells in whole}
        label, last = reading.column("label"), max(map(max, filter(None, reading.columns.values())))
        # A label that stands in its place after the texts shows that they are whole.
        self.label = table.columns[last] if label == last else None
        rows = table.rows if self.label else ()
        self.labels = {cells[last] for _, cells in rows if last < len(cells) <= table.width}

    def require_none(self, cells: list[str]) -> None:
        width, harmless = self.table.width, self.table.grid.delimiter in (None, "tab")
        if self.label:
            label = cells[self.label.index]
            fits = label in self.labels or (self.label.is_number and labels.is_code(label))
            harmless = fits and (self.label.index < width - 1 or cells[-1] not in self.labels)
        if harmless:
            return
        cause = f"it has {len(cells)} cells, not {width}"
        fix = "Quote the text that holds the delimiter"
        if _form(cells[-1]) in self.last_forms and _form(cells[width - 1]) not in self.last_forms:
            raise BadRowError(f"{cause}, and its last column has moved to the right", fix)
        if not self.table.layout.drop_extra_cells:
            raise BadRowError(cause, f"{fix}, pass --drop-extra-cells if the last do not matter")


def _form(cell: str) -> str:
    """Gives the same for all numbers, for yes and no, for all dates and for all links."""
    if labels.is_code(cell):
        return "0"
    return "http" if cell.startswith("http") else re.sub("[0-9]+", "0", cell[:100])


def _ends_with_a_total(records: Sequence[Record]) -> bool:
    """Recognises half a pair whose label is a number above 1 that no other row has."""
    last = records[-1]
    if (last.left and last.right) or (labels.as_number(last.label or "") or 0) < 2:
        return False
    label = labels.plain(last.label or "")
    return all(labels.plain(record.label or "") != label for record in records[:-1])
