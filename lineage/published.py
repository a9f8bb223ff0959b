"""Finds scores in results/ that no run gave."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lineage.snapshot import Snapshot
from lineage.tools import git
from pipeline.core.errors import UserError

_FIGURES = ("dev", "test", "intervals", "spread")

Entries = dict[tuple[str, str], dict[str, Any]]
"""Published entries by run and commit. An entry gets another commit when its scores change."""


def keeps_figures(entry: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """Whether each figure of the earlier entry stands. The later one may have more."""
    return all(entry.get(key) == earlier[key] for key in _FIGURES if key in earlier)


def edited_results(root: Path) -> Iterator[tuple[str, str]]:
    """Each file's path, and what is wrong with it."""
    for file in sorted((root / "results").glob("*.json")):
        path = file.relative_to(root).as_posix()
        if (now := _entries(file.read_bytes())) is None:
            yield path, "it is no list of published runs; `git restore` brings the last one back"
            continue
        first = _first_versions(root, path)
        for (run, commit), entry in now.items():
            earlier, where = first.get((run, commit), (entry, Snapshot(root)))
            if not keeps_figures(entry, earlier):
                yield path, f"{run}'s scores were edited after {where.name[:10]} published them"
            elif not _was_scored(entry, where):
                yield path, f"{run}'s scores are not those that it got; run `pairflow publish`"


def publishing_commits(root: Path) -> set[str]:
    """Finds the commits that published entries name, and those that first held the entries."""
    commits = set()
    for file in (root / "results").glob("*.json"):
        first = _first_versions(root, file.relative_to(root).as_posix())
        for key in _entries(file.read_bytes()) or {}:
            with suppress(UserError):  # another project published it
                commits.add(str(Snapshot(root, key[1]).commit))
                commits |= {str(first[key][1].commit)} if key in first else set()
    return commits


def _first_versions(root: Path, path: str) -> dict[tuple[str, str], tuple[Any, Snapshot]]:
    found: dict[tuple[str, str], tuple[Any, Snapshot]] = {}
    for commit in git(root, "log", "--format=%H", "--", path).split():  # the newest first
        snapshot = Snapshot(root, commit)
        found |= {key: (e, snapshot) for key, e in (_entries(snapshot.read(path)) or {}).items()}
    return found


def _was_scored(entry: dict[str, Any], published_in: Snapshot) -> bool:
    """Its scores lie in git at the commit that it names, or else where it was first published."""
    try:
        named = Snapshot(published_in.root, entry["commit"])
    except UserError:  # another project published it
        return True
    file = "labeler.json" if entry.get("model") == "labeler" else f"{entry['run']}/metrics.json"
    known = []
    for snapshot in (named, published_in):
        with suppress(ValueError):
            known.append(json.loads(snapshot.read(f"runs/{file}") or b""))
    return not known or any(all(entry.get(s) == one[s] for s in ("dev", "test")) for one in known)


def _entries(data: bytes | None) -> Entries | None:
    try:
        return {(entry["run"], entry["commit"]): entry for entry in json.loads(data or b"")}
    except (ValueError, TypeError, KeyError):
        return None
