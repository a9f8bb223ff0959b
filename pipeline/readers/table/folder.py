"""A dataset's folder, as `pairflow add` and `pairflow append` lay it out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import Answer, Corpus
from pipeline.readers.sources.archives import PACKED, is_data
from pipeline.readers.table import labels, ledger
from pipeline.readers.table.asked import asked_files, read_asked
from pipeline.readers.table.column import read_column
from pipeline.readers.table.dataset import as_corpus
from pipeline.readers.table.entries.catalogue import Catalogue
from pipeline.readers.table.entries.record import FILE as RECORD
from pipeline.readers.table.entries.record import EntryRecord
from pipeline.readers.table.entries.source import FaqFiles, read_appended, require_plain
from pipeline.readers.table.formats.files import SUFFIXES
from pipeline.readers.table.params import Layout, TableParams, Task
from pipeline.readers.table.reading import READINGS, Reading, Sheet, load_readings
from pipeline.readers.table.sheet import read_sheet

_ROLES = (*SPLITS, "answers", "unanswerable")
_ENDING = re.compile(
    "({})?({})?$".format(*("|".join(map(re.escape, some)) for some in (SUFFIXES, PACKED)))
)
BATCH = re.compile(r"(train|dev|test)-([0-9]{4,})\.jsonl")


@dataclass(frozen=True)
class Contents:
    files: dict[str, Path]
    """Each split's file; and a FAQ's `answers` and `unanswerable`."""
    batches: list[Path]
    strays: list[Path]


@dataclass(frozen=True)
class Source:
    contents: Contents
    sheets: dict[str, Sheet]
    added: list[tuple[str, Sheet]]
    corpus: Corpus
    """Before any split is cut from train."""


@dataclass(frozen=True)
class FaqSource:
    contents: Contents
    files: FaqFiles
    record: EntryRecord | None


def stored_name(role: str, path: Path) -> str:
    """Names a file's copy by its role and extension, and by nothing else of its name."""
    ending = "".join(_ENDING.findall(path.name.lower())[0])
    return role if path.is_dir() else role + (ending or ".txt")


def contents_of(folder: Path, task: str) -> Contents:
    require_merged(folder)
    paths = sorted(path for path in folder.glob("*") if is_data(path.name))
    files: dict[str, Path] = {}
    for role in _ROLES if task == "faq" else SPLITS:
        found = [path for path in paths if path.name.lower() == stored_name(role, path)]
        found = [path for path in found if path.suffix.lower() in SUFFIXES] or found
        if len(found) > 1 or (role == "train" and not found):
            pull = " `dvc pull` fetches it." if Path(f"{folder}.dvc").exists() else ""
            raise UserError(f"{folder} must hold one {role} file, such as {role}.csv.{pull}")
        files |= {role: found[0]} if found else {}
    batches = batches_in(folder)
    known = {*files.values(), *batches, *asked_files(folder), folder / ledger.FILE, folder / RECORD}
    known.add(folder / READINGS)
    return Contents(
        files, batches, [p for p in paths if p not in known and p.suffix not in (".dvc", ".md")]
    )


def batches_in(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*") if BATCH.fullmatch(p.name)), key=batch_number)


def batch_number(path: Path) -> int:
    return int(path.stem.rpartition("-")[2])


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


def read_answers(path: Path, layout: Layout) -> list[Answer]:
    found = read_column(
        path,
        Layout(**layout.model_dump(include={"encoding", "serve", "expired_through"})),
        answers=True,
    )
    return [Answer(text, path.name, line) for line, text in found]


def read_batch(path: Path, written: set[str], params: TableParams) -> Sheet:
    """Reads a file that `append` wrote. `written` has the labels of the dataset's first file."""
    layout = Layout(left="left", right="right", label="label" if written else "none")
    known = sorted({*map(labels.plain, [*written, *(params.classes or ())])})
    layout = layout.model_copy(update={"classes": known, "skip_bad_rows": params.skip_bad_rows})
    return read_sheet(path, layout, asking=False)


def read_faq(folder: Path, params: TableParams) -> FaqSource:
    contents, sheets = _read_files(folder, params)
    answers = read_answers(path, params) if (path := contents.files.get("answers")) else []
    asked = [row for path in asked_files(folder) for row in read_asked(path)]
    files = FaqFiles(params, sheets, answers, read_appended(contents.batches), asked)
    return FaqSource(contents, files, EntryRecord.load(folder))


def read_catalogue(folder: Path, params: TableParams) -> tuple[FaqSource, Catalogue]:
    source = read_faq(folder, params)
    catalogue = source.files.catalogue(source.record)
    sheet = f"sources/{folder.name}/{source.contents.files['train'].name}"
    require_plain(catalogue, f"pairflow sync {folder.name} {sheet}")
    return source, catalogue


def read_source(folder: Path, params: TableParams) -> Source:
    if params.task == "faq":
        source, catalogue = read_catalogue(folder, params)
        return Source(source.contents, {**source.files.sheets}, [], source.files.corpus(catalogue))
    contents, sheets = _read_files(folder, params)
    written = {record.label for record in sheets["train"].records if record.label}
    added = [
        (path.name.partition("-")[0], read_batch(path, written, params))
        for path in contents.batches
        if path.stat().st_size
    ]
    return Source(contents, sheets, added, as_corpus(sheets, params, added))


def _read_files(folder: Path, params: TableParams) -> tuple[Contents, dict[str, Sheet]]:
    contents = contents_of(folder, params.task)
    sheets = read_splits(contents.files, params, params.task, False, load_readings(folder))
    for path in contents.batches:
        if (split := path.name.partition("-")[0]) not in sheets:
            raise UserError(f"{path} adds to a {split} file, and there is none. Move it away.")
    return contents, sheets


def stray_warnings(contents: Contents) -> list[str]:
    """They are not read unasked, since a copy of the test file would then be trained on."""
    return [
        f"{labels.printable(str(path))} is not read. To add its rows, run `pairflow append "
        f"{path.parent.name} FILE` on it; else move it away."
        for path in contents.strays
    ]
