"""Frees DVC's cache of the outputs that no kept result needs.

It removes only what some stage is known to have written. So it never takes a version of a source,
of which the cache may hold the only copy.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lineage.git_files import listed
from lineage.nights import BRANCH, Branches
from lineage.published import Published
from lineage.releases import standing, tags
from lineage.snapshot import Snapshot
from lineage.storage import objects
from lineage.tools import call, git
from pipeline.core.dvc_adapter import cache_folder, config_of
from pipeline.core.errors import UserError

_HASH = re.compile(rb"^ *(?:- )?md5: '?([0-9a-f]{32}(?:\.dir)?)", re.MULTILINE)
_OUTPUTS = re.compile(rb"^( *)outs:\n((?:\1[ -].*\n)+)", re.MULTILINE)
"""DVC writes its records in one layout. A YAML parser would take minutes over a year of them."""


@dataclass(frozen=True)
class Garbage:
    paths: list[Path]
    size: int
    """In bytes."""

    def remove(self) -> None:
        for path in self.paths:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def find_garbage(root: Path, keep: int) -> Garbage:
    """Spares the last `keep` results of the present branch, of the schedule and of production."""
    if config_of(root)["cache"].get("shared"):
        raise UserError("DVC's cache is shared with others. Use `dvc gc --projects` on it.")
    snapshot = Snapshot(root)
    runs = {path: _outputs(record) for path, record in cached_runs(root).items()}
    written = set().union(*runs.values(), *map(_outputs, every_version(root, "*dvc.lock")))

    records = [*every_version(root, "*.dvc"), *working_records(root)]
    records += working_records(copy) if (copy := root / ".pairflow/scheduled").is_dir() else []
    kept = _kept_commits(root, keep)
    records += _blobs(root, {blob for commit in kept for blob in _locks(root, commit)})
    unused = objects(snapshot, written) - objects(snapshot, hashes_in(records))

    paths = [path for path, outputs in runs.items() if outputs & unused]
    linked = root.glob(".pairflow/recorded/*")
    paths += [folder for folder in linked if f"{folder.name}.dir" in unused]
    previous = sorted(root.glob(".pairflow/previous/*"), key=lambda path: path.stat().st_mtime)
    for name in {path.name.rpartition("-")[0] for path in previous}:
        paths += [path for path in previous if path.name.rpartition("-")[0] == name][:-keep]
    # A folder's listing goes last, so that an interrupted command can still find its files.
    stored = map(snapshot.cached, sorted(unused, key=lambda md5: md5.endswith(".dir")))
    paths = [path for path in stored if path.exists()] + paths
    return Garbage(paths, sum(path.stat().st_size for path in paths if path.is_file()))


def cached_runs(root: Path) -> dict[Path, bytes]:
    """Reads DVC's run cache. One that lies elsewhere has other projects' runs, and is left out."""
    is_own = (cache := cache_folder(root)).resolve().is_relative_to(root.resolve())
    return {path: path.read_bytes() for path in cache.glob("runs/*/*/*") if is_own}


def hashes_in(records: Iterable[bytes]) -> set[str]:
    return {md5.decode() for record in records for md5 in _HASH.findall(record)}


def _kept_commits(root: Path, keep: int) -> set[str]:
    versions = {f"refs/tags/{tag.name}" for tag in tags(root)}
    places = ("refs/heads", "refs/tags", "refs/exps")
    references = git(root, "for-each-ref", "--format=%(refname)", *places).splitlines()
    commits = {name for name in references if name not in versions}
    commits |= {*git(root, "stash", "list", "--format=%H").split()}
    trees = git(root, "worktree", "list", "--porcelain").splitlines()
    commits |= {line.split()[1] for line in trees if line.startswith("HEAD ")}
    for tip in ("HEAD", *([BRANCH] if Branches(root).accepted else [])):
        log = ("log", "--first-parent", f"-{keep}", "--format=%H", tip, "--", "*dvc.lock")
        commits |= {*git(root, *log).split()}
    for releases in standing(root).values():  # a rollback needs the one before production
        commits |= {release.commit for release in releases[-max(keep, 2) :]}
    return commits | Published(root).commits()


def _locks(root: Path, commit: str) -> list[str]:
    entries = (line.split("\t", 1) for line in listed(root, "ls-tree", "-r", commit))
    return [about.split()[2] for about, path in entries if Path(path).name == "dvc.lock"]


def working_records(folder: Path) -> list[bytes]:
    """Reads the lock files and the pointers that lie in a folder, committed or not."""
    which = ("--cached", "--others", "--exclude-standard", "--", "*dvc.lock", "*.dvc")
    paths = (folder / path for path in {"dvc.lock", *listed(folder, "ls-files", *which)})
    return [path.read_bytes() for path in paths if path.is_file()]


def every_version(root: Path, pattern: str, *revisions: str) -> Iterator[bytes]:
    """Reads all that such files have ever held, in any commit that git still has a trace of."""
    log = ("log", "--full-history", "-m", "--format=", "--raw", "--no-abbrev", "--no-renames")
    listing = git(root, *log, *revisions or ("--all", "--reflog"), "--", pattern)
    rows = map(str.split, listing.splitlines())
    return _blobs(root, {row[3] for row in rows if row and row[4] != "D"})


def _blobs(root: Path, blobs: Iterable[str]) -> Iterator[bytes]:
    return (call(root, "git", "cat-file", "blob", blob) for blob in blobs)


def _outputs(record: bytes) -> set[str]:
    return {md5.decode() for _, block in _OUTPUTS.findall(record) for md5 in _HASH.findall(block)}
