"""This copies a user's file for a project to store, with what was read of it and nothing else."""

import io
import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pipeline.readers.sources.archives import compressed, files_in, opened, write_archive
from pipeline.readers.table.grid import Grid


def write_copy(source: Path, grids: Iterable[Grid], target: Path) -> None:
    """Copies the files of a folder or an archive, and the sheets of a workbook, in these grids."""
    sheets: dict[str, list[str]] = defaultdict(list)
    for grid in grids:
        for member in grid.members or [""]:
            sheets[member] += filter(None, [grid.sheet])
    if source.is_dir() or "" in sheets:
        for member, titles in sheets.items():
            (target / member).parent.mkdir(parents=True, exist_ok=True)
            if titles:
                (target / member).write_bytes(_workbook(source, member, titles))
            else:
                shutil.copyfile(source / member, target / member)
    elif any(sheets.values()) or {*(files_in(source) or ())} != {*sheets}:
        books = {name: _workbook(source, name, titles) for name, titles in sheets.items() if titles}
        write_archive(source, sheets, books, target)
    else:
        shutil.copyfile(source, target)


def sizes_read(source: Path, grids: Iterable[Grid], name: str) -> dict[str, int]:
    """Gives the size of a file, or of a folder's files in these grids, by their stored paths."""
    members = {member for grid in grids for member in grid.members} if source.is_dir() else [""]
    return {Path(name, member).as_posix(): (source / member).stat().st_size for member in members}


def _workbook(source: Path, member: str, titles: list[str]) -> bytes:
    from pipeline.readers.table.formats.workbook import visible_copy

    with opened(source, member or None, limited=True) as stream:
        copy = visible_copy(name := member or source.name, io.BytesIO(stream.read()), titles)
    return compressed(name, copy)
