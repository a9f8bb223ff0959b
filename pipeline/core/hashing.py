"""Content hashes: MD5 in DVC's own form, to compare with dvc.lock, and SHA-256 beside it."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from pathspec import GitIgnoreSpec

from pipeline.core.memory import remembered

IGNORE_FILE = ".dvcignore"
_NEVER_SEEN = (".git", ".git/", ".hg/", ".dvc/")
_LARGE = 2**23
_TICK_S, _COARSE_TICK_S = 0.05, 2
"""Two writes within so long can share a timestamp: with fractions of a second, and without."""


def is_in(path: str, folder: str) -> bool:
    """Says whether a normalised path is the folder, or lies in it. pathlib is slow at this."""
    return folder == "." or f"{path}/".startswith(f"{folder}/")


def file_digest(path: Path, algorithm: str = "md5") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def remembered_md5(path: Path) -> str:
    """For stages, of which many read one encoder. No edit leaves a file's ctime as it was."""
    status = path.stat()
    tick = _TICK_S if status.st_ctime_ns % 10**9 else _COARSE_TICK_S
    if status.st_size < _LARGE or time.time() - status.st_ctime < tick:
        return file_digest(path)
    state = (path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return remembered("md5", repr(state).encode(), lambda: file_digest(path))


def listing_hash(files: dict[str, str]) -> str:
    """DVC names a folder by the hash of its sorted listing."""
    listing = [{"md5": md5, "relpath": path} for path, md5 in sorted(files.items())]
    return hashlib.md5(json.dumps(listing, sort_keys=True).encode()).hexdigest() + ".dir"


def listing_sha256(files: Mapping[str, str]) -> str:
    """Hashes the lines that `sha256sum` prints for these files, sorted by path."""
    lines = "".join(f"{digest}  {path}\n" for path, digest in sorted(files.items()))
    return hashlib.sha256(os.fsencode(lines)).hexdigest()


class Hasher:
    """Hashes a project's files and folders, reading a file again only once it was touched."""

    def __init__(self, root: Path = Path(), md5: Callable[[Path], str] = file_digest) -> None:
        self.root, self._md5 = root, md5
        self._rules: dict[str, GitIgnoreSpec | None] = {}
        self._seen: dict[tuple[Path, int, int, int], str] = {}

    def __call__(self, path: str) -> str | None:
        """The hash that DVC records for `path`; None if nothing is there."""
        full = self.root / path
        if full.is_dir():
            return listing_hash(self.listing(path))
        return self._file(full) if full.is_file() else None

    def sha256(self, path: str) -> str | None:
        """Gives the SHA-256 of a file or folder; None if nothing is there."""
        full = self.root / path
        if full.is_dir():
            return listing_sha256({f: file_digest(full / f, "sha256") for f in self.files(path)})
        return file_digest(full, "sha256") if full.is_file() else None

    def ignores(self, path: str) -> bool:
        """Says whether DVC passes over a path. A folder's path ends in a slash."""
        *folders, name = path.rstrip("/").split("/")
        return any(
            self._excludes(folders[:depth], f"{folder}/") for depth, folder in enumerate(folders)
        ) or self._excludes(folders, name + "/" * path.endswith("/"))

    def listing(self, folder: str) -> dict[str, str]:
        """Gives the hash of each file that DVC sees in a folder, by its path in that folder."""
        return {inner: self._file(self.root / folder / inner) for inner in self.files(folder)}

    def files(self, folder: str) -> Iterator[str]:
        """Lists the files that DVC sees in a folder. Outside the project it ignores none."""
        top, root = (Path(os.path.normpath(self.root.resolve() / path)) for path in (folder, ""))
        for parent, _, names in os.walk(top):
            for path in (Path(parent, name) for name in names):
                if not (root in path.parents and self.ignores(path.relative_to(root).as_posix())):
                    yield path.relative_to(top).as_posix()

    def _excludes(self, folders: list[str], name: str) -> bool:
        """Asks each .dvcignore above one name. The nearest that has a matching pattern decides."""
        for depth in range(len(folders), -1, -1):
            if rules := self._rules_in("/".join(folders[:depth])):
                verdict = rules.check_file("/".join([*folders[depth:], name])).include
                if verdict is not None:
                    return verdict
        return name in _NEVER_SEEN

    def _rules_in(self, folder: str) -> GitIgnoreSpec | None:
        if folder not in self._rules:
            file = self.root / folder / IGNORE_FILE
            lines = file.read_text(encoding="utf-8").splitlines() if file.is_file() else []
            self._rules[folder] = GitIgnoreSpec.from_lines(map(str.strip, lines)) if lines else None
        return self._rules[folder]

    def _file(self, path: Path) -> str:
        status = path.stat()
        key = (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if key not in self._seen:
            self._seen[key] = self._md5(path)
        return self._seen[key]
