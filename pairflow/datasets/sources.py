"""Puts a dataset's folder in place, such that a kill at any moment leaves a project that runs.

A folder and params.yaml cannot be replaced in one step. So the files first go to NAME.incoming,
and saving params that point there is the one step from the old dataset to the new. The folder then
gets its usual name by way of a copy, which the next command finishes if this one could not.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from pairflow.datasets.storage import Store, store
from pairflow.projects.wiring.draft import Draft
from pipeline.core.progress import say
from pipeline.readers.table.folder import stored_name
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
    (root / ".pairflow").mkdir(exist_ok=True)
    with TemporaryDirectory(dir=root / ".pairflow") as scratch:
        write(part := Path(scratch, path.name))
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


def copies_of(files: Mapping[str, Path], sheets: Mapping[str, Sheet]) -> dict[str, Path]:
    """Maps paths in the dataset's folder to the user's files. Only what was read is copied."""
    copies = {stored_name(role, path): path for role, path in files.items() if not path.is_dir()}
    for split, sheet in sheets.items():
        if (folder := files[role := split if split in files else "train"]).is_dir():
            copies |= {f"{role}/{member}": folder / member for member in sheet.grid.members}
    return copies
