from typing import Literal

from pydantic import Field

from pipeline.core.params import Params

Task = Literal["pairs", "qa", "faq"]


class Layout(Params):
    """What settles a file that is ambiguous. Each key is a flag of `add`, `inspect`, `predict`."""

    left: str | None = None
    """A column, by its name or its number from 1; as are the next two."""
    right: str | None = None
    label: str | None = None
    """The labels' column, or `none`."""
    id: str | None = None
    """In a FAQ, the column of the entries' ids, or `none`."""
    classes: list[str] | None = Field(default=None, min_length=2)
    """In order. The last is the positive one."""
    header: bool | None = None
    encoding: str | None = None
    delimiter: Literal["comma", "semicolon", "tab", "pipe"] | None = None
    quotes: Literal["csv", "text"] | None = None
    sheet: str | None = None
    """A workbook's sheet, a file of an archive or a folder, or a part of a JSON object."""
    shape: str | None = None
    """A module of `layouts`."""
    positive_from: float | None = None
    """Turns graded scores into two classes."""
    out_of_scope: str | None = None
    """In a FAQ, the answer that marks a question as unanswerable."""
    serve: list[str] | None = None
    """In a FAQ, statuses whose rows are served, and columns that withhold no row."""
    expired_through: str | None = Field(default=None, pattern=r"^\d{4}-\d\d-\d\d$")
    """Rows that expire by this day are left out. It is no flag: `add` and `sync` record it."""
    skip_bad_rows: bool | None = None
    drop_extra_cells: bool | None = None


class TableParams(Layout):
    task: Task
    language: str = Field(pattern=r"^[a-z]{2,3}$")
    """An ISO 639 code; `mul` for several."""
    public: list[str] | None = None
    """In a FAQ, the fields that replies carry, beside an entry's link."""
