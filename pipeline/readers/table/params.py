from typing import Literal

from pydantic import Field

from pipeline.core.params import Params

Task = Literal["pairs", "qa", "faq"]
Separator = Literal["line", "pipe", "hashes", "semicolon"]


class Layout(Params):
    """These settings overrule detection. Each is a flag of the commands that read a table."""

    left: str | None = None
    """This and the next three name a column, or give its number from 1."""
    right: str | None = None
    label: str | None = None
    """`none` reads the file as unlabelled."""
    id: str | None = None
    """This column holds the ids of a FAQ's entries. `none` says that no column does."""
    classes: list[str] | None = Field(default=None, min_length=2)
    """The classes are listed in order, and the last is the positive one."""
    header: bool | None = None
    encoding: str | None = None
    delimiter: Literal["comma", "semicolon", "tab", "pipe"] | None = None
    quotes: Literal["csv", "text"] | None = None
    sheet: str | None = None
    """This names a workbook's sheet, a file of an archive or a folder, or a key of JSON."""
    shape: str | None = None
    separator: Separator | None = None
    """This mark separates a FAQ's wordings in one cell."""
    positive_from: float | None = None
    """Graded scores become two classes, and this is the lowest positive one."""
    out_of_scope: str | None = None
    """In a FAQ, this answer marks a question as unanswerable."""
    serve: list[str] | None = None
    """In a FAQ, rows of these statuses are served, and columns of these names withhold no row."""
    expired_through: str | None = Field(default=None, pattern=r"^\d{4}-\d\d-\d\d$")
    """Rows that expire by this day are left out. It is no flag: `add` and `sync` record it."""
    skip_bad_rows: bool | None = None
    drop_extra_cells: bool | None = None


class TableParams(Layout):
    task: Task
    language: str = Field(pattern=r"^[a-z]{2,3}$")
    """This is an ISO 639 code, or `mul` for several languages."""
    public: list[str] | None = None
    """A FAQ's replies carry these fields, beside an entry's link."""
