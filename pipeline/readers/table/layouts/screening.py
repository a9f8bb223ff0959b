"""A table's sound records. A bad row is an error, or with --skip-bad-rows is counted and listed."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from pipeline.readers.sources import limits
from pipeline.readers.table import labels
from pipeline.readers.table.grid import NESTED, Grid
from pipeline.readers.table.header import SAMPLE
from pipeline.readers.table.reading import BadRowError, Reading, Record
from pipeline.readers.table.table import Table

NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def sound_records(table: Table, reading: Reading) -> list[Record]:
    grid, width = table.grid, table.width
    records: list[Record] = []
    odd = Counter[str]()
    usual = _usual_labels(table, reading)
    for line, cells in table.rows:
        if not grid.names and cells == table.header:
            odd["repeats of the header passed over"] += 1
            continue
        try:
            if extra := len(cells) > width:
                _require_unshifted(table, reading, cells, usual)
            cells += [""] * (width - len(cells))
            found = list(reading.records(line, cells))
            for record in found:
                _require_sound(
                    table, record, table.id_column is not None and cells[table.id_column]
                )
        except BadRowError as error:
            grid.bad_rows.append((line, str(error)))
            continue
        records += found
        odd["rows whose extra cells at the end are not used"] += extra
        limits.require_shape(grid.file, rows=len(records))
    if records and _ends_with_a_total(records):
        grid.bad_rows.append((records.pop().line, "it looks like a total, not a pair. Delete it"))
    sides = any(r.left for r in records), any(r.right for r in records) or "id" in reading.columns
    if len(records) > 5 and not all(sides):
        table.doubt(f"One of the two texts is empty in every row of {grid.file}. Check the file.")
    if table.task != "faq":
        odd["rows with an empty text, kept"] = sum(not (r.left and r.right) for r in records)
    odd.update({f"{what}, passed over": count for what, count in reading.passed_over.items()})
    grid.notes += [f"{what}: {count:,}" for what, count in odd.items() if count]
    return records


def settle_bad_rows(grid: Grid, skip: bool) -> None:
    if not grid.bad_rows:
        return
    grid.bad_rows.sort()
    if not skip:
        (line, cause), more = grid.bad_rows[0], len(grid.bad_rows) - 1
        others = f" and the {more:,} other bad {'row' if more == 1 else 'rows'}" if more else ""
        raise grid.fault(line, f"{cause}, or pass over it{others} with --skip-bad-rows")
    lines = defaultdict(list)
    for line, cause in grid.bad_rows:
        lines[cause.rpartition(". ")[0] or cause].append(line)
    listed = (f"{grid.unit} {_ranges(found)}: {cause}" for cause, found in lines.items())
    grid.notes.append(f"bad rows passed over: {len(grid.bad_rows):,} ({'; '.join(listed)})")


def _ranges(lines: list[int]) -> str:
    runs: list[list[int]] = []
    for line in lines:
        if runs and line <= runs[-1][-1] + 1:
            runs[-1][1:] = [line]
        else:
            runs.append([line])
    return ", ".join("-".join(map(str, dict.fromkeys(run))) for run in runs)


def _require_sound(table: Table, record: Record, has_id: object) -> None:
    line, left, right, label = record
    for text in (left, right, label or ""):
        if len(text) > limits.TEXT_CHARACTERS:
            cause = f"a cell is over the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten it"
            if not table.layout.skip_bad_rows:  # at once, as the file may be huge
                raise table.grid.fault(line, f"{cause}, or pass over it with --skip-bad-rows")
            raise BadRowError(cause)
        if NOT_TEXT.search(text):
            what = "a list or an object" if text == NESTED else "a broken character"
            raise BadRowError(f"a cell holds {what}. Give each pair a row of plain text")
    if not (left or right):
        raise BadRowError("both texts are empty. Fill them in")
    if not (left and (right or has_id)) and table.task in ("qa", "faq"):
        raise BadRowError("the question or the answer is empty. Fill it in, in merged cells too")


def _usual_labels(table: Table, reading: Reading) -> set[str]:
    """Those of the rows that have no extra cells."""
    if reading.label is None:
        return set()
    rows = (row.cells for row in table.rows)
    return {cells[reading.label] for cells in rows if reading.label < len(cells) <= table.width}


def _require_unshifted(table: Table, reading: Reading, cells: list[str], usual: set[str]) -> None:
    """Extra cells are harmless, unless a delimiter in a text has made them."""
    last = max(column for columns in reading.columns.values() for column in columns)
    harmless = table.grid.delimiter in (None, "tab")
    if reading.label is not None and reading.label > last:
        # A label that stands in its place after the texts shows that they are whole.
        label, after = cells[reading.label], cells[table.width :]
        fits = label in usual or (table.is_number(reading.label) and labels.is_code(label))
        harmless = fits and (reading.label < table.width - 1 or after[-1] not in usual)
    if not harmless and _ends_as_usual(table, cells):
        raise BadRowError(
            f"it has {len(cells)} cells, not {table.width}, and its last column has moved to the "
            "right. Quote the text that holds the delimiter"
        )
    if not (harmless or table.layout.drop_extra_cells):
        raise BadRowError(
            f"it has {len(cells)} cells, not {table.width}. Quote a text that holds the delimiter, "
            "pass --drop-extra-cells if the last ones do not matter"
        )


def _ends_as_usual(table: Table, cells: list[str]) -> bool:
    """Says whether a row's last cell fits the last column, and the cell in that place does not."""
    sample = (row.cells for row in table.rows[:SAMPLE] if len(row.cells) == table.width)
    usual = {_form(whole[-1]) for whole in sample}
    return _form(cells[-1]) in usual and _form(cells[table.width - 1]) not in usual


def _form(cell: str) -> str:
    """Gives the same for all numbers, for yes and no, for all dates and for all links."""
    if labels.is_code(cell):
        return "0"
    return "http" if cell.startswith("http") else re.sub("[0-9]+", "0", cell[:100])


def _ends_with_a_total(records: Sequence[Record]) -> bool:
    """Half a pair, whose label is a number above 1 that no other row has."""
    last = records[-1]
    if (last.left and last.right) or (labels.as_number(last.label or "") or 0) < 2:
        return False
    label = labels.plain(last.label or "")
    return all(labels.plain(record.label or "") != label for record in records[:-1])
