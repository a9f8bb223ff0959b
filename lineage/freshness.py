"""Whether a stage's record is of the data, params and code that stand beside it."""

import hashlib
from collections.abc import Callable
from functools import cache

from lineage.recorded import Recorded
from lineage.snapshot import CODE, Snapshot
from lineage.sources import pointed_to
from lineage.status import with_ancestors
from lineage.tools import call, git
from pipeline.core.declarations import is_address
from pipeline.core.hashing import is_in, listing_hash
from pipeline.learning.differences import flattened


def changes_since(snapshot: Snapshot, name: str, hash_of: Callable[[str], str | None]) -> list[str]:
    """Lists what has changed since the stage ran."""
    declared, record = snapshot.graph[name], snapshot.records[name]
    changed = [p for p in declared.deps if not is_address(p) and record.deps.get(p) != hash_of(p)]
    before, after = dict(flattened(record.params)), dict(flattened(declared.params))
    changed += [f"param {key}" for key in before | after if before.get(key) != after.get(key)]
    if declared.command != record.command or {*declared.outs} != record.outs.keys():
        changed.append("its entry in dvc.yaml")
    return changed


def is_stale(snapshot: Snapshot, name: str) -> bool:
    """Says whether a stage has yet to run with the workspace's data, params and code."""
    return name not in snapshot.records or bool(changes_since(snapshot, name, snapshot.hash_of))


def other_code_in(commit: Recorded, recorded: Recorded, stage: str) -> list[str]:
    """Lists where a commit's code is not that which a recorded stage and its sources ran."""
    records, hashes = recorded.snapshot.records, _Commit(commit).hashes
    stages = records.keys() & with_ancestors([stage], recorded.snapshot.parents)
    used = {dep for name in stages for dep in records[name].deps.items() if dep[0].startswith(CODE)}
    # Of other files than code, such as weights under models/, git may know nothing.
    return sorted(p for p, md5 in used if md5 not in (hashes(p) or [md5] * (p[-3:] != ".py")))


def outdated_in_commit(recorded: Recorded, stage: str) -> list[str]:
    """Lists what the commit has otherwise than when the stage, or one of its sources, ran."""
    snapshot, changed = recorded.snapshot, list[str]()
    versions = cache(_Commit(recorded).hashes)
    for name in with_ancestors([stage], snapshot.parents):
        if name not in snapshot.records:
            changed.append(name)
        elif not snapshot.graph[name].frozen:
            used = snapshot.records[name].deps

            def hash_of(path: str, used: dict[str, str] = used) -> str | None:
                return next(
                    (md5 for md5 in versions(path) if md5 != used.get(path)), used.get(path)
                )

            changed += changes_since(snapshot, name, hash_of)
    return list(dict.fromkeys(changed))


class _Commit:
    def __init__(self, recorded: Recorded) -> None:
        self.recorded, root, commit = recorded, recorded.root, str(recorded.snapshot.commit)
        self.is_head = git(root, "rev-parse", "HEAD") == commit
        self.files, self.edited = (
            call(root, "git", *command, "-z", "--name-only", commit).decode().split("\0")[:-1]
            for command in (("ls-tree", "-r"), ("diff", "--relative", "--no-renames"))
        )

    def hashes(self, path: str) -> list[str]:
        """Gives all that the commit says of the path's hash, which may be nothing."""
        snapshot = self.recorded.snapshot
        if snapshot.makers(path):
            return [*filter(None, [self.recorded.hash_of(path)])]
        if not (inside := [file for file in self.files if is_in(file, path)]):
            # A commit leaves edits of such a source behind, though its author may not think so.
            at_hand = snapshot.hash_of(path) if self.is_head else None
            return [*filter(None, [pointed_to(snapshot, path), at_hand])]
        # Git may hold only a part of a folder, or a link. The workspace then shows the whole.
        if not any(is_in(file, path) for file in self.edited):
            at_hand = snapshot.hash_of(path) or ""
            if self.is_head or any(r.deps.get(path) == at_hand for r in snapshot.records.values()):
                return [at_hand]
        return [self._in_git(path, inside)]

    def _in_git(self, path: str, inside: list[str]) -> str:
        snapshot = self.recorded.snapshot
        files = {
            file: hashlib.md5(snapshot.read(file) or b"").hexdigest()
            for file in inside
            if not snapshot.hash_of.ignores(file)
        }
        return files.get(path) or listing_hash({f[len(path) + 1 :]: h for f, h in files.items()})
