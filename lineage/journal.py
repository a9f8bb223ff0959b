"""Records what pairflow's own commands change in sources/, to tell that from an edit by hand.

A scheduled run may push those rows, and no other uncommitted change. The journal holds only hashes.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lineage.git_files import Files, listed, working_files
from lineage.tools import git
from pipeline.core.formats import checked, stamped
from pipeline.core.hashing import Hasher
from pipeline.core.params import read_yaml

_FILE = ".pairflow/journal.jsonl"
_GRAPH = ("params.yaml", "dvc.yaml")
_EDITED = "edited by hand"


def by_source(files: Files) -> dict[str, Files]:
    """Groups the files of sources/ by their folder. A DVC pointer goes with what it points to."""
    groups: dict[str, Files] = defaultdict(dict)
    for path, entry in files.items():
        if path.startswith("sources/"):
            groups["/".join(path.split("/")[:2]).removesuffix(".dvc")][path] = entry
    return dict(groups)


def working_sources(root: Path) -> dict[str, Files]:
    """Hashes the files in sources/ that git does not ignore."""
    paths = listed(root, "ls-files", "--cached", "--others", "--exclude-standard", "--", "sources")
    return by_source(working_files(root, paths, store=False))


@contextmanager
def journaling(root: Path) -> Iterator[None]:
    """Records the block's changes to existing sources, unless it changes the graph too.

    Such sources may make no sense beside the committed params and stages.
    """
    if not ((root / ".git").exists() and (root / "sources").is_dir()):
        yield
        return
    hash_of, before = Hasher(root), working_sources(root)
    graph = [*map(hash_of, _GRAPH)]
    edited = {f"{source}.dvc": _EDITED for source in before if _differs_from_pointer(root, source)}
    try:
        yield
    finally:
        after = working_sources(root) if [*map(hash_of, _GRAPH)] == graph else {}
        for source in sorted(before.keys() & after.keys()):
            old, new = before[source], after[source]
            if changed := {p: new.get(p) for p in old | new if old.get(p) != new.get(p)}:
                old = {path: edited.get(path, entry) for path, entry in old.items()}
                step = stamped("journal", {"source": source, "before": old, "changed": changed})
                with (root / _FILE).open("a", encoding="utf-8") as file:
                    file.write(f"\n{json.dumps(step)}")


def versions(root: Path, source: str, commit: str, committed: Files) -> list[Files]:
    """Lists a commit's version of a source, and then each one that commands alone made of it.

    A command does not count if a file that it read had been edited by hand, since what it wrote
    may repeat the edit.
    """
    if not (steps := [step for step in _steps(root) if step["source"] == source]):
        return [committed]
    log = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames", "-m", commit)
    lines = git(root, *log, "--", source, f"{source}.dvc").splitlines()
    ever_committed = {f"{row[1]} {row[3]}" for row in map(str.split, lines) if row}
    states = [committed]
    for step in steps:
        before, changed = step["before"], step["changed"]
        for state in reversed(states):
            written = (path for path in changed if changed[path] or path in state)
            read = (path for path in state.keys() & before.keys() if before[path] != state[path])
            if all(before.get(path) == state.get(path) for path in written) and all(
                before[path] in ever_committed for path in read
            ):
                states.append({path: entry for path, entry in (state | changed).items() if entry})
                break
    return states


def _steps(root: Path) -> Iterator[dict[str, Any]]:
    file = root / _FILE
    for line in file.read_text(encoding="utf-8").splitlines() if file.exists() else ():
        with suppress(ValueError):  # a killed command's line is cut short, and vouches for nothing
            yield checked(json.loads(line), "journal", file)


def _differs_from_pointer(root: Path, source: str) -> bool:
    if not (pointer := root / f"{source}.dvc").is_file():
        return False
    return Hasher(root)(source) not in [out.get("md5") for out in read_yaml(pointer)["outs"]]
