"""Reads and writes git's trees as plain mappings, without touching the user's index."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.tools import call, git

Files = dict[str, str]
"""Maps each file's path to its mode and its blob's id, with a space between them."""


def listed(root: Path, *arguments: str) -> list[str]:
    """Runs a git command that takes `-z`, and returns its records."""
    output = call(root, "git", "--no-optional-locks", arguments[0], "-z", *arguments[1:])
    return os.fsdecode(output).split("\0")[:-1]


def files_at(root: Path, commit: str) -> Files:
    """Lists the files of a commit."""
    return _parsed(listed(root, "ls-tree", "-r", commit), blob_column=2)


def working_files(root: Path, paths: Iterable[str], store: bool = True) -> Files:
    """Hashes those of the files that exist. With `store`, their blobs go into git's database."""
    present = (path for path in paths if os.path.lexists(root / path))
    options = ["--add", "--remove", *([] if store else ["--info-only"]), "-z", "--stdin"]
    with _scratch_index() as env:
        call(root, "git", "update-index", *options, stdin=records(present), env=env)
        output = os.fsdecode(call(root, "git", "ls-files", "-z", "--stage", env=env))
    return _parsed(output.split("\0")[:-1], blob_column=1)


def tree_of(root: Path, files: Files) -> str:
    """Writes the files as a tree, and returns its id."""
    entries = records(f"{entry}\t{path}" for path, entry in files.items())
    with _scratch_index() as env:
        call(root, "git", "update-index", "-z", "--index-info", stdin=entries, env=env)
        return git(root, "write-tree", env=env)


def records(lines: Iterable[str]) -> bytes:
    """Encodes the input of a git command that was given `-z`."""
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


def tip_of(root: Path, reference: str) -> str | None:
    """Resolves a full reference such as refs/heads/main; None if there is no such one."""
    lines = git(root, "for-each-ref", "--format=%(refname) %(objectname)", reference).splitlines()
    return dict(map(str.split, lines)).get(reference)


def is_ancestor(root: Path, earlier: str, later: str) -> bool:
    """Says whether `later` is `earlier`, or descends from it."""
    return not git(root, "rev-list", "-1", earlier, "--not", later, "--")


def _parsed(lines: Iterable[str], blob_column: int) -> Files:
    entries = ((about.split(), path) for about, path in (line.split("\t", 1) for line in lines))
    return {path: f"{columns[0]} {columns[blob_column]}" for columns, path in entries}


@contextmanager
def _scratch_index() -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as scratch:
        yield os.environ | {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
