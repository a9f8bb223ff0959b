"""Commits what one run was built from and what it gave, and nothing else of the user's."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineage.kinds.run import Run
from lineage.snapshot import Snapshot, is_score_file, lock_of
from lineage.sources import git_ignores, in_dvc, sources_of
from lineage.status import with_ancestors
from lineage.tools import call, git, identity
from pairflow.projects.wiring.document import editor
from pipeline.core.declarations import DEFINITION, PARAMS, WIRING
from pipeline.core.errors import UserError
from pipeline.core.params import parse_yaml
from pipeline.sections import BY_NAME

Key = tuple[str, ...]
"""A section of a YAML file, or one entry of a section."""
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def targets_of(run: Run) -> list[str]:
    """Names the stages that the page builds: the run's scoring, and its dataset's card."""
    wanted = run.scoring, f"card@{run.dataset}"
    return [name for name in wanted if name in run.recorded.snapshot.graph]


def commit_run(run: Run, message: str) -> None:
    """Commits through an index of its own, since four files hold other runs' parts too."""
    root, snapshot = run.recorded.root, run.recorded.snapshot
    if any((root / git(root, "rev-parse", "--git-path", name)).exists() for name in _UNFINISHED):
        raise UserError("A git merge or rebase is under way in the project. Finish that first.")
    stages = with_ancestors(targets_of(run), snapshot.parents)
    stages += ["report"] * _reports_only_what_is_committed(snapshot, stages)
    paths = [path for path in _whole_files(snapshot, stages) if not git_ignores(root, root / path)]
    with TemporaryDirectory() as scratch:
        aside = os.environ | {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(root, "read-tree", "HEAD", env=aside)
        git(root, "add", "--all", "--", *paths, env=aside)
        for path, keys in _shared_files(snapshot, stages).items():
            if (content := _with_parts(snapshot, path, keys)) is not None:
                blob = call(root, "git", "hash-object", "-w", "--stdin", stdin=content).decode()
                entry = f"100644,{blob.strip()},{git(root, 'rev-parse', '--show-prefix')}{path}"
                git(root, "update-index", "--add", "--cacheinfo", entry, env=aside)
                paths.append(path)
        if git(root, "diff", "--cached", "--name-only", env=aside):
            git(root, *identity(root), "commit", "--quiet", "--message", message, env=aside)
            git(root, "reset", "--quiet", "--", *paths)


def _reports_only_what_is_committed(snapshot: Snapshot, stages: list[str]) -> bool:
    """The report's record names every run, so it stays behind if another has changed."""
    committed = Snapshot(snapshot.root, "HEAD").records
    others = snapshot.records.keys() - {*stages, "report"}
    return "report" in snapshot.records and all(
        snapshot.records[name] == committed.get(name) for name in others
    )


def _whole_files(snapshot: Snapshot, stages: list[str]) -> Iterator[str]:
    """Lists the stages' sources, or the pointers to those in DVC, and their scores."""
    for path in sources_of(snapshot, stages):
        if path.startswith("sources/"):
            is_pointed_to = in_dvc(snapshot.root / path)
            held = [f"{path}.dvc", f"{Path(path).parent}/.gitignore"] if is_pointed_to else [path]
            yield from (file for file in held if (snapshot.root / file).exists())
    yield from (out for name in stages for out in snapshot.graph[name].outs if is_score_file(out))


def _shared_files(snapshot: Snapshot, stages: list[str]) -> dict[str, list[Key]]:
    """Gives the stages' parts of the params, the wiring, the definition and the lock file."""
    own = (snapshot.graph[name] for name in stages if name != "report")  # which reads all runs'
    read = (path.split(".") for stage in own for path in stage.params)
    entries = [tuple(keys[: 1 + (keys[0] in BY_NAME)]) for keys in read]
    return {
        PARAMS: entries,
        WIRING: entries,
        DEFINITION: [("stages", name.partition("@")[0]) for name in stages if name != "report"],
        lock_of(DEFINITION): [("schema",), *(("stages", name) for name in stages)],
    }


def _with_parts(snapshot: Snapshot, path: str, keys: list[Key]) -> bytes | None:
    """Gives HEAD's file with these parts as the workspace has them; None if it has them already."""
    present, committed = snapshot.read(path) or b"{}", Snapshot(snapshot.root, "HEAD").read(path)
    wanted, before = parse_yaml(present, path), parse_yaml(committed or b"{}", path)
    if not (changed := [key for key in keys if _part(wanted, key) != _part(before, key)]):
        return None
    yaml = editor(path)
    source, result = yaml.load(present), yaml.load(committed) if committed else {}
    for *sections, name in changed:
        into = result
        for section in sections:
            into[section] = into.get(section) or {}  # an empty one is in flow style
            into = into[section]
        into[name] = _part(source, (*sections, name))
    yaml.dump(result, text := io.BytesIO())
    return present if parse_yaml(text.getvalue(), path) == wanted else text.getvalue()


def _part(content: Any, key: Key) -> Any:
    for name in key:
        content = content.get(name) if content else None
    return content
