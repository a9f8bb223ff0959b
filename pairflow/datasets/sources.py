"""Puts a dataset's folder in place, such that a kill at any moment leaves a project that runs.

A folder and params.yaml cannot be replaced in one step. So the files first go to NAME.incoming,
and saving params that point there is the one step from the old dataset to the new. The folder then
gets its usual name by way of a copy, which the next command finishes if this one could not.
"""

import filecmp
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from lineage.sources import keep_out_of_git
from lineage.tools import git
from pairflow.datasets.storage import Store, store
from pairflow.projects.wiring.draft import Draft
from pipeline.core.progress import say
from pipeline.core.tables import SPLITS
from pipeline.readers.table.column import read_list
from pipeline.readers.table.grid import Grid
from pipeline.readers.table.params import Layout
from pipeline.readers.table.reading import Sheet

_INCOMING = ".incoming"
_PRIVATE = ".gitignore"
"""Keeps a folder out of git until DVC has it."""


def install(
    draft: Draft, folder: Path, fill: Callable[[Path], None], where: Store, models: bool
) -> None:
    """`fill` writes the files into the folder that it is given. `draft` points to `folder`."""
    incoming = folder.with_name(folder.name + _INCOMING)
    with _appearing(draft.root, incoming) as new:
        fill(new)
        if where == "dvc":
            (new / _PRIVATE).write_text("*\n")
    _repoint(draft.params, f"sources/{folder.name}", f"sources/{incoming.name}")
    try:
        draft.check(models)
        draft.save()
    except BaseException:
        if incoming.name not in (draft.root / "params.yaml").read_text(encoding="utf-8"):
            shutil.rmtree(incoming)
        raise
    _rename(draft, incoming)


def finish_installs(root: Path) -> None:
    """Finishes what an `add` that was killed had begun."""
    for incoming in root.glob(f"sources/*{_INCOMING}"):
        draft = Draft(root)
        if _repoint(draft.params, path := f"sources/{incoming.name}", path):
            say(f"Finishing an interrupted `add` of {incoming.stem}.")
            _rename(draft, incoming)
        else:
            set_aside(root, incoming, "unfinished")


def set_aside(root: Path, path: Path, why: str) -> Path:
    """Moves away what may hold edits that exist nowhere else, and returns its new folder."""
    kept = Path(mkdtemp(prefix=f"{why}-{path.stem}-", dir=root / ".pairflow"))
    path.replace(kept if path.is_dir() and not path.is_symlink() else kept / path.name)
    return kept


def write_whole(root: Path, path: Path, write: Callable[[Path], object]) -> None:
    """Replaces a file in one step, unless it would stay the same."""
    (root / ".pairflow").mkdir(exist_ok=True)
    with TemporaryDirectory(dir=root / ".pairflow") as scratch:
        write(part := Path(scratch, path.name))
        if not (path.is_file() and filecmp.cmp(part, path, shallow=False)):
            shutil.move(part, path)


def _rename(draft: Draft, incoming: Path) -> None:
    root, folder = draft.root, incoming.with_suffix("")
    with _appearing(root, folder) as new:
        shutil.copytree(incoming, new, dirs_exist_ok=True)
        if folder.exists():
            say(f"The files that it had are kept in {set_aside(root, folder, 'replaced')}.")
    store(root, folder, "dvc" if (incoming / _PRIVATE).exists() else "git")
    (folder / _PRIVATE).unlink(missing_ok=True)
    _repoint(draft.params, f"sources/{incoming.name}", f"sources/{folder.name}")
    draft.save()
    with TemporaryDirectory(dir=root / ".pairflow") as scratch:
        incoming.rename(Path(scratch, "done"))


@contextmanager
def _appearing(root: Path, folder: Path) -> Iterator[Path]:
    """A folder to fill, which then appears whole."""
    folder.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=root / ".pairflow") as scratch:
        (new := Path(scratch, "new")).mkdir()
        yield new
        new.rename(folder)


def _repoint(entry: Any, old: str, new: str) -> int:
    """Changes the paths in and of the folder `old`, and counts them."""
    count = 0
    for key, value in entry.items() if isinstance(entry, dict) else ():
        if isinstance(value, str) and f"{value}/".startswith(f"{old}/"):
            entry[key], count = new + value.removeprefix(old), count + 1
        count += _repoint(value, old, new)
    return count


def grids_of(
    files: Mapping[str, Path], sheets: Mapping[str, Sheet], layout: Layout
) -> dict[str, list[Grid]]:
    """Gives what was read of each of the user's files, by the file's role."""
    lists = (role for role in files if role not in SPLITS)
    grids = {
        role: [read_list(files[role], Layout(encoding=layout.encoding)).grid] for role in lists
    }
    for split, sheet in sheets.items():
        grids.setdefault(split if split in files else "train", []).append(sheet.grid)
    return grids


def keep_workbook_private(root: Path, folder: Path, file: Path, grids: Iterable[Grid]) -> None:
    """The user's own workbook may lie in the project, where `git add --all` would take it whole."""
    is_stored = file.resolve().is_relative_to(folder.resolve())
    if not is_stored and any(grid.has_more for grid in grids) and keep_out_of_git(root, file):
        say(f"{file} has other sheets or hidden cells, so git ignores it, by .git/info/exclude.")
        if git(root, "--literal-pathspecs", "ls-files", "--", str(file.resolve())):
            say("warning: git holds it already. `git rm --cached` takes it out from now on.")
