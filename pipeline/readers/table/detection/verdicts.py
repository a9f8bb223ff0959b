"""Finds the column, if there is one, that says which of a FAQ's answers are right."""

from collections import defaultdict

from pipeline.readers.table import names
from pipeline.readers.table.header import SAMPLE
from pipeline.readers.table.table import Table

_VAGUE = ("label", "labels", "class", "target", "y", "标签", "標籤", "标注")
_TELLING = 0.2  # of the rows


def is_flagged(table: Table) -> bool:
    layout = table.layout
    return bool(layout.label or layout.classes or layout.positive_from is not None)


def find_verdict(table: Table, question: int, used: list[int]) -> int | None:
    """Any other column is a field. Only a name, or rival answers to one question, make it more."""
    free = [n for n in table.free(used) if table.is_label(n)]
    named = [n for n in free if table.keys[n] in names.LABELS]
    for n in named:
        if table.keys[n] not in _VAGUE or _tells_apart(table, question, n):
            return n
    telling = [n for n in free if not table.is_id(n) or table.is_short(n) or table.is_score(n)]
    telling = [n for n in telling if _tells_apart(table, question, n)]
    found = next(iter(telling or filter(table.is_binary, named)), None)
    answered = any(names.ANSWERING.fullmatch(table.keys[n]) for n in used)
    if found is not None and table.task == "faq" and table.asking and answered:
        name = table.names[found] or found + 1
        table.doubt(
            f"Does {table.title(found)} of {table.grid.file} mark the right answers? If so, pass "
            f"`--label '{name}'`; if it is a field, `--label none`."
        )
    return found


def _tells_apart(table: Table, question: int, column: int) -> bool:
    """Says whether the rows of one question often differ in that column."""
    rows = [row.cells for row in table.rows[:SAMPLE] if len(row.cells) > max(question, column)]
    values = defaultdict(set)
    for cells in rows:
        values[cells[question]].add(cells[column])
    return sum(len(values[cells[question]]) > 1 for cells in rows) >= _TELLING * max(1, len(rows))
