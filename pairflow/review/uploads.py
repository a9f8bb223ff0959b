"""Reads the questions of an uploaded file, such as a help desk's export, and previews them."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Base64Bytes, BaseModel, Field

from pairflow.review.desk import Desk
from pairflow.review.steps import Upload
from pipeline.core.errors import UserError
from pipeline.readers.store.records import reply_ids
from pipeline.readers.table import names
from pipeline.readers.table.column import read_list
from pipeline.readers.table.detection.header import split_header
from pipeline.readers.table.formats.files import read_grid
from pipeline.readers.table.formats.parts import WhichPartError
from pipeline.readers.table.layouts.screening import NOT_TEXT
from pipeline.readers.table.params import Layout
from pipeline.readers.table.table import Column, Table

_SUBJECTS = [
    "subject",
    "summary",
    "title",
    "shortdescription",
    "betreff",
    "objet",
    "asunto",
    "主题",
]
_BODIES = ["description", "body", *names.OF_A_LIST]
_OF_A_TICKET = {"issuekey", "ticketid", "reporter", "requester", "status", "created", "createdat"}
_HEADERS = {*names.OF_A_HEADER, *_SUBJECTS, *_BODIES, *_OF_A_TICKET}
_CHARACTERS_KEPT, _PREVIEWED = 1000, 5


class UploadedFile(BaseModel):
    """What the reviewer has not chosen is guessed."""

    name: str = Field(max_length=100, pattern=r"^[^\x00]*$")
    data: Base64Bytes
    sheet: str | None = None
    column: int | None = Field(None, ge=0)
    header: bool | None = None
    whole_lines: bool | None = None
    """Whether a comma in a text file is part of the question."""


def preview(desk: Desk, file: UploadedFile) -> dict[str, Any]:
    """Shows what `upload` would add, and stores nothing."""
    sheets, table = _read(file)
    column = _column(table, file.column)
    questions = _questions(desk, table, column)
    had = {reply for reply, _, _ in desk.steps.uploads()}
    return {
        "sheets": sheets,
        "sheet": file.sheet or next(iter(sheets), None),
        "columns": [{"name": c.name, "example": "".join(c.values[:1])[:60]} for c in table.columns],
        "column": column.index,
        "header": table.header is not None,
        "whole_lines": table.width == 1 if table.grid.delimiter else None,
        "questions": questions[:_PREVIEWED],
        "count": len(questions),
        "new": sum(reply not in had for reply in reply_ids(questions)),
    }


def upload(desk: Desk, file: UploadedFile, by: str | None = None) -> Upload:
    table = _read(file)[1]
    if not (questions := _questions(desk, table, _column(table, file.column))):
        raise UserError("That column is empty. Choose another.")
    if not (batch := desk.steps.upload(questions, desk.masked([file.name])[0], by)).questions:
        raise UserError("All of these questions were uploaded before, so nothing was added.")
    return batch


def _read(file: UploadedFile) -> tuple[list[str], Table]:
    """Gives the names of the sheets, if there are several, and the chosen one's table."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, Path(f"x/{file.name}").name.lstrip(".") or "upload")
        path.write_bytes(file.data)
        layout = Layout(header=file.header, drop_extra_cells=True)
        try:
            return [], _table(path, layout, file.whole_lines)
        except WhichPartError as error:
            layout = layout.model_copy(update={"sheet": file.sheet or error.parts[0]})
            return error.parts, _table(path, layout, file.whole_lines)
        except UserError as error:  # the page has no flags
            raise UserError(str(error).replace(" name its encoding with --encoding,", "")) from None


def _table(path: Path, layout: Layout, whole_lines: bool | None) -> Table:
    if whole_lines:
        return read_list(path, layout.model_copy(update={"delimiter": "tab"}))
    is_text = path.suffix.lower() == ".txt"
    grid = read_grid(path, layout.model_copy(update={"quotes": "text"}) if is_text else layout)
    wide = [row.cells for row in grid.rows if len(row.cells) > 1]
    is_headed = any(len(_HEADERS & {*map(names.key, cells)}) > 1 for cells in wide[:1])
    if whole_lines is None and not is_headed and (is_text or 2 * len(wide) <= len(grid.rows)):
        return read_list(path, layout)
    grid = read_grid(path, layout) if is_text else grid
    return Table(path, grid, layout, *split_header(grid, layout, _HEADERS), "faq", asking=False)


def _column(table: Table, chosen: int | None) -> Column:
    """Takes the chosen column, or the one named for a question, or the one with the most words."""
    if chosen is not None and chosen < table.width:
        return table.columns[chosen]
    columns = table.columns
    named = [column for column in columns if names.ASKING.fullmatch(column.key)]
    named += [column for name in (*_SUBJECTS, *_BODIES) for column in columns if column.key == name]
    named.sort(key=lambda column: not column.values)

    def words(column: Column) -> tuple[bool, int]:
        is_text = column.is_text and column.key not in _OF_A_TICKET
        return is_text, sum(map(str.isalpha, "".join(column.values)))

    return named[0] if named else max(columns, key=words)


def _questions(desk: Desk, table: Table, column: Column) -> list[str]:
    cells = (row.cells[column.index] for row in table.rows if column.index < len(row.cells))
    texts = (NOT_TEXT.sub(" ", cell[: 2 * _CHARACTERS_KEPT]).strip() for cell in cells)
    return [text[:_CHARACTERS_KEPT] for text in desk.masked([*filter(None, texts)])]
