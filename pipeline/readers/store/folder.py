"""A dataset's folder, as `pairflow add` and `pairflow append` lay it out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import UnpairedAnswer
from pipeline.readers.sources.archives import PACKED, is_data
from pipeline.readers.store.ledger import LEDGER
from pipeline.readers.store.lines import STORE
from pipeline.readers.store.migration import OLD_LEDGER, old_faq_files
from pipeline.readers.table import labels
from pipeline.readers.table.column import read_column
from pipeline.readers.table.formats.files import SUFFIXES
from pipeline.readers.table.params import Layout, TableParams, Task
from pipeline.readers.table.reading import READINGS, Reading, Sheet
from pipeline.readers.table.sheet import read_sheet

_ROLES = (*SPLITS, "answers", "unanswerable")
_ENDING = re.compile(
    "({})?({})?$".format(*("|".join(map(re.escape, some)) for some in (SUFFIXES, PACKED)))
)
_BATCH = re.compile(r"(train|dev|test)-[0-9]{4,}(-[0-9a-f]{6})?\.jsonl")
"""Appended pairs. A digest of the rows follows the number, so that two clones' names differ."""


@dataclass(frozen=True)
class Contents:
    files: dict[str, Path]
    """Each split's file; and a FAQ's `answers` and `unanswerable`."""
    batches: list[Path]
    strays: list[Path]


def stored_name(role: str, path: Path) -> str:
    """Names a file's copy by its role and extension, and by nothing else of its name."""
    ending = "".join(_ENDING.findall(path.name.lower())[0])
    return role if path.is_dir() else role + (ending or ".txt")


def contents_of(folder: Path, task: str) -> Contents:
    require_merged(folder)
    paths = sorted(path for path in folder.glob("*") if is_data(path.name))
    files: dict[str, Path] = {}
    for role in _ROLES if task == "faq" else SPLITS:
        copies = [path for path in paths if path.name.lower() == stored_name(role, path)]
        copies = [path for path in copies if path.suffix.lower() in SUFFIXES] or copies
        if len(copies) > 1 or (role == "train" and not copies):
            pull = " `dvc pull` fetches it." if Path(f"{folder}.dvc").exists() else ""
            raise UserError(f"{folder} must hold one {role} file, such as {role}.csv.{pull}")
        files |= {role: copies[0]} if copies else {}
    batches = [] if task == "faq" else batches_in(folder)
    known = {*files.values(), *batches, folder / LEDGER, folder / OLD_LEDGER, folder / READINGS}
    known |= {folder / STORE, *old_faq_files(folder)} if task == "faq" else set()
    return Contents(
        files, batches, [p for p in paths if p not in known and p.suffix not in (".dvc", ".md")]
    )


def batches_in(folder: Path) -> list[Path]:
    paths = (path for path in folder.glob("*") if _BATCH.fullmatch(path.name))
    return sorted(paths, key=lambda path: (batch_number(path), path.name))


def batch_number(path: Path) -> int:
    return int(path.stem.split("-")[1])


def read_splits(
    files: Mapping[str, Path],
    layout: Layout,
    task: str | None,
    asking: bool = True,
    earlier: Mapping[str, Reading] | None = None,
) -> dict[str, Sheet]:
    """Reads each split's file. The training file may have parts for the splits that have none."""
    sheets, earlier = dict[str, Sheet](), earlier or {}
    for split in SPLITS:
        if split in files or split in sheets["train"].grid.splits:
            path = files.get(split, files["train"])
            sheets[split] = read_sheet(path, layout, task, split, asking, earlier.get(split))
    return sheets


def table_params(
    layout: Layout, sheets: Mapping[str, Sheet], task: Task, language: str
) -> TableParams:
    """Records how a command has read these sheets, so that a stage reads the same rows."""
    days = filter(None, (sheet.grid.expired_through for sheet in sheets.values()))
    flags: dict[str, Any] = layout.model_dump() | {"expired_through": max(days, default=None)}
    return TableParams(task=task, language=language, **flags)


def read_answers(path: Path, layout: Layout) -> list[UnpairedAnswer]:
    cells = read_column(
        path,
        Layout(**layout.model_dump(include={"encoding", "serve", "expired_through"})),
        answers=True,
    )
    return [UnpairedAnswer(text, path.name, line) for line, text in cells]


def read_batch(path: Path, written: set[str], params: TableParams) -> Sheet:
    """Reads a file that `append` wrote. `written` has the labels of the dataset's first file."""
    layout = Layout(left="left", right="right", label="label" if written else "none")
    known = sorted({*map(labels.plain, [*written, *(params.classes or ())])})
    layout = layout.model_copy(update={"classes": known, "skip_bad_rows": params.skip_bad_rows})
    return read_sheet(path, layout, asking=False)


def stray_warnings(contents: Contents) -> list[str]:
    """They are not read unasked, since a copy of the test file would then be trained on."""
    return [
        f"{labels.printable(str(path))} is not read. To add its rows, run `pairflow append "
        f"{path.parent.name} FILE` on it; else move it away."
        for path in contents.strays
    ]
