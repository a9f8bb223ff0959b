"""Detection gives a table its reading, and guesses only what no earlier reading has settled."""

import re
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from pipeline.core.errors import UserError
from pipeline.readers.table import names
from pipeline.readers.table.cells import SEPARATORS, is_list, split_wordings
from pipeline.readers.table.detection import faqs, pairs
from pipeline.readers.table.formats.html import text_if_html
from pipeline.readers.table.params import Separator
from pipeline.readers.table.reading import ANSWER, QUESTION, Reading, digest
from pipeline.readers.table.table import Column, Table

_DETECTORS: dict[str, Callable[[Table], pairs.Roles | None]] = {
    "beir": faqs.beir,
    "squad": faqs.squad,
    "triplets": pairs.triplets,
    "knowledge_base": faqs.knowledge_base,
    "intents": faqs.intents,
    "joined": pairs.joined,
    "pairs": pairs.pairs,
}
"""The shapes are tried in this order."""
_FLAGS_OF_COLUMNS = {"left", "right", "label", "id", "classes", "header", "shape", "positive_from"}
_PLURAL = re.compile(r"(question|utterance|pattern|example|phrase|wording|pregunta)s|fragen")
Guess = TypeVar("Guess")


def detect(table: Table) -> Reading:
    flags = table.layout.model_dump(include=_FLAGS_OF_COLUMNS, exclude_none=True)
    basis = digest(table.task, flags, table.first_row, [bool(c.values) for c in table.columns])
    if table.earlier and table.earlier.basis == basis:
        shape, columns = table.earlier.shape, table.earlier.columns
    else:
        shape, columns = _find_shape(table)
    return _with_cells(table, Reading(table.first_row, table.header, basis, shape, columns))


def _find_shape(table: Table) -> tuple[str, dict[str, list[int]]]:
    shape = table.layout.shape or ("pairs" if table.layout.left and table.layout.right else None)
    if shape and shape not in _DETECTORS:
        raise UserError(f"There is no shape {shape!r}. Choose from {', '.join(_DETECTORS)}.")
    for name in [shape] if shape else _DETECTORS:
        if roles := _DETECTORS[name](table):
            return name, {role: [c.index for c in columns] for role, columns in roles.items()}
    raise UserError(f"{table.grid.file} lacks the columns of {shape}. It has {table.listing()}.")


def _with_cells(table: Table, reading: Reading) -> Reading:
    """Decides how a FAQ's cells are taken apart. A column that keeps its name keeps its rules."""
    earlier, flag = table.earlier or reading, table.layout.separator

    def settle(before: Guess | None, guess: Guess | None, *roles: str, fix: str) -> Guess | None:
        if before is None or earlier.name_of(*roles) != reading.name_of(*roles):
            return guess
        if fix and guess not in (None, before) and table.asking:
            table.grid.warnings.append(
                f"the cells under {reading.name_of(*roles)!r} in {table.grid.file} look unlike the "
                f"dataset's, and are read as those were. To read them anew, use `{fix}`."
            )
        return before

    wordings = [table.columns[index] for index in reading.columns.get("further wordings", ())]
    reading.separator = flag
    if wordings and not flag:
        mark = _find_separator(table, wordings[0]) if len(wordings) == 1 else None
        fix = f"--separator {mark}"
        reading.separator = settle(earlier.separator, mark, "further wordings", fix=fix)
    if table.is_faq and (index := reading.column(*QUESTION)) is not None:
        questions = table.columns[index]
        split = bool(flag and not wordings) or settle(
            earlier.split_questions, _lists_wordings(questions), *QUESTION, fix="add --replace"
        )
        bullets = bool(split) and table.is_usual(["\n" in cell for cell in questions.values])
        reading.split_questions = split
        reading.bullets = settle(earlier.bullets, bullets, *QUESTION, fix="")
    if table.is_faq and (index := reading.column(*ANSWER)) is not None:
        marked_up = [text_if_html(cell) is not None for cell in table.columns[index].values]
        mostly = 2 * sum(marked_up) >= len(marked_up) if any(marked_up) else None
        reading.html = settle(earlier.html, mostly, *ANSWER, fix="add --replace")
    return reading


def _find_separator(table: Table, column: Column) -> Separator | None:
    """Takes the separator that most cells have. A cell with several counts for the surest."""
    cells = [cell for cell in table.cells_of(column) if table.is_unrecorded or not is_list(cell)]
    votes = Counter(
        next((name for name, mark in SEPARATORS.items() if mark.search(cell)), None)
        for cell in cells
    )
    present = [name for name in SEPARATORS if votes[name]]
    if table.is_unrecorded:
        return next(iter(present), None)
    return max(present, key=votes.__getitem__, default=None)


def _lists_wordings(column: Column) -> bool | None:
    """Tells a list of wordings from a mail, whose lines are not each a question."""
    if not (several := [split_wordings(cell, "line") for cell in column.values if "\n" in cell]):
        return None
    asking = sum(sum(line[-1] in "?？؟" for line in lines) > 1 for lines in several)
    is_plural = bool(_PLURAL.fullmatch(column.key) or names.WORDINGS.fullmatch(column.key))
    return is_plural or (2 * asking > len(several) and 5 * len(several) >= len(column.values))
