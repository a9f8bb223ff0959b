"""Where DVC keeps a project's files: their objects in the cache, and the remotes that get them."""

import json
import posixpath
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lineage.git_files import listed
from lineage.snapshot import Snapshot
from pipeline.core.hashing import Hasher, listing_hash
from pipeline.core.params import read_yaml


class Pointer(NamedTuple):
    """A source that a .dvc file names."""

    file: str
    path: str
    md5: str
    remote: str | None
    """The remote that `dvc push` sends it to; empty for the default, and None for none."""


def pointers(root: Path) -> Iterator[Pointer]:
    """Lists the sources in DVC whose pointers git tracks."""
    for file in listed(root, "ls-files", "--cached", "--", "*.dvc"):
        content: dict[str, Any] = read_yaml(root / file) if (root / file).is_file() else {}
        folder = posixpath.join(posixpath.dirname(file), content.get("wdir", ""))
        imported = any("repo" in dep for dep in content.get("deps", []))
        for out in content.get("outs", []):
            if out.get("cache", True) and "md5" in out:
                remote = out.get("remote", "") if out.get("push", True) and not imported else None
                path = posixpath.normpath(posixpath.join(folder, out["path"]))
                yield Pointer(file, path, out["md5"], remote)


def output_remotes(snapshot: Snapshot) -> dict[str, str]:
    """Lists the outputs that may be pushed, each with its remote; empty for the default."""
    return {path: name for stage in snapshot.graph.values() for path, name in stage.remotes.items()}


def enclosing(path: str, among: Mapping[str, object] | set[str]) -> str | None:
    """Finds the path itself among others, or else the folder that it is in."""
    return next((p for p in (path, *map(str, Path(path).parents)) if p in among), None)


def objects(snapshot: Snapshot, hashes: Iterable[str]) -> set[str]:
    """Adds the hashes of each folder's files, where the cache has its listing."""
    expanded = set(hashes)
    for md5 in [md5 for md5 in expanded if md5.endswith(".dir")]:
        if (listing := snapshot.stored(md5)).exists():
            expanded |= {entry["md5"] for entry in json.loads(listing.read_bytes())}
    return expanded


def is_cached(snapshot: Snapshot, md5: str) -> bool:
    return all(snapshot.cached(part).exists() for part in objects(snapshot, [md5]))


def put_in_cache(snapshot: Snapshot, folder: Path, path: str, md5: str) -> bool:
    """Copies a folder's file into DVC's cache if it has this hash. Returns whether it had."""
    if (hash_of := Hasher(folder))(path) != md5:
        return False
    snapshot.cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=snapshot.cache.parent) as scratch:
        files = {md5: folder / path}
        if md5.endswith(".dir"):
            listing = hash_of.listing(path)
            files = {part: folder / path / name for name, part in listing.items()}
            files[listing_hash(listing)] = write_listing(listing, Path(scratch))
        for part, file in files.items():
            if not (target := snapshot.cached(part)).exists():
                target.parent.mkdir(exist_ok=True)
                (copy := Path(shutil.copyfile(file, Path(scratch, "part")))).chmod(0o444)
                copy.replace(target)
    return True


def write_listing(files: Mapping[str, str], folder: Path) -> Path:
    """Writes the object by which DVC knows a folder's files."""
    entries = [{"md5": md5, "relpath": name} for name, md5 in sorted(files.items())]
    (file := folder / "listing").write_text(json.dumps(entries, sort_keys=True))
    return file
