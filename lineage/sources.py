"""Sources that are kept out of git, and whether they are the ones that git points to."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lineage.snapshot import CODE, Snapshot
from lineage.status import with_ancestors
from lineage.tools import call, dvc, git
from pipeline.core.declarations import is_address
from pipeline.core.errors import UserError
from pipeline.core.params import parse_yaml

_VERSIONS_SEARCHED = 50
NOTES = ".pairflow/forgetting"
"""Here `forget` lists the hashes of what held each text, in files that end in .holders."""


def in_dvc(path: Path) -> bool:
    return Path(f"{path}.dvc").is_file()


def repository_of(root: Path) -> Path | None:
    """Finds the top of the git repository that holds the project, which may be a subfolder."""
    try:
        return Path(git(root, "rev-parse", "--show-toplevel")).resolve()
    except UserError:
        return None


def ignored_by_git(root: Path, paths: Iterable[Path]) -> dict[str, str]:
    """Gives each of the paths that git would leave out of a commit, with the rule that says so."""
    asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
    try:
        said = call(root, "git", "check-ignore", "--verbose", "-z", "--stdin", stdin=asked)
    except UserError:  # no rule matches any of them
        return {}
    fields = iter(os.fsdecode(said).split("\0")[:-1])
    return {
        path: f"`{pattern}` in {file}"
        for file, _, pattern, path in zip(fields, fields, fields, fields, strict=True)
        if not pattern.startswith("!")
    }


def git_ignores(root: Path, path: Path) -> bool:
    try:
        return bool(git(root, "check-ignore", "--", str(path)))
    except UserError:  # its way of saying no
        return False


def is_private(root: Path, path: Path) -> bool:
    return in_dvc(path) or git_ignores(root, path)


def sources_of(snapshot: Snapshot, stages: list[str]) -> list[str]:
    """Lists the data behind these stages that no stage writes."""
    line = with_ancestors(stages, snapshot.parents)
    deps = {path for name in line for path in snapshot.graph[name].deps}
    return sorted(
        p for p in deps if not (p.startswith(CODE) or is_address(p) or snapshot.makers(p))
    )


def pointed_to(snapshot: Snapshot, path: str) -> str | None:
    """Reads the hash in PATH.dvc; None if there is no such file."""
    if (text := snapshot.read(pointer := f"{path}.dvc")) is None:
        return None
    return next((out.get("md5") for out in parse_yaml(text, pointer).get("outs", [])), None)


def require_pulled(root: Path, path: str) -> None:
    """Refuses a source in DVC that is an older version than git records. Fresh edits are welcome.

    `git pull` changes only the pointer. To record the files as they are would then undo whatever
    the others have added.
    """
    here, pointer = Snapshot(root), shlex.quote(f"{path}.dvc")
    if (recorded := pointed_to(here, path)) is None:
        return
    committed, *others = [*_committed_versions(root, path)] or [recorded]
    if committed not in (None, recorded):
        if any(str(committed) in note.read_text() for note in root.glob(f"{NOTES}/*.holders")):
            return  # `forget` has replaced that version, and that is not committed yet
        if recorded in others or not here.cached(committed or "").exists():
            raise UserError(
                f"{path}.dvc has gone back from the committed version, as after `dvc repro` before "
                f"`dvc pull`. Run `git restore {pointer} && dvc pull {pointer}`; or, if that is "
                "meant, commit it."
            )
        return
    if here.hash_of(path) == recorded:
        return
    advice = f"Run `dvc pull {pointer}`, having copied aside any edits of your own"
    if (wanted := _listing(here, recorded)) is not None and (root / path).exists():
        found = here.hash_of.listing(path) or {"": here.hash_of(path) or ""}
        changed = [name for name in found | wanted if found.get(name) != wanted.get(name)]
        earlier = filter(None, (_listing(here, md5) for md5 in others if md5))
        if not any(files.get(name) == found.get(name) for files in earlier for name in changed):
            return
        advice += f"; or, if you meant to go back, `dvc add {shlex.quote(path)}`"
    raise UserError(f"{path} is not the version that git records, so nothing was done. {advice}.")


def require_all_pulled(root: Path) -> None:
    """Guards a run, since DVC would record an outdated folder as if it were an edit."""
    for path in _present_in_dvc(Snapshot(root)):
        require_pulled(root, path)


def record_edits(root: Path) -> None:
    """Puts edited sources into DVC's cache, as `dvc repro` does and one stage's run does not."""
    for path in _present_in_dvc(here := Snapshot(root)):
        if here.hash_of(path) != pointed_to(here, path):
            dvc(root, "--wait-for-lock", "commit", "--force", "--quiet", f"{path}.dvc")


def unpulled(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """Gives each source that `require_pulled` refuses, with the reason."""
    for path in _present_in_dvc(snapshot):
        try:
            require_pulled(snapshot.root, path)
        except UserError as error:
            yield path, str(error)


def keep_out_of_git(root: Path, path: Path) -> bool:
    """Has this clone ignore a path, if it lies in the repository. Says whether that was needed."""
    inside, top = Path(os.path.normpath(path.parent.resolve() / path.name)), repository_of(root)
    if top is None or top not in inside.parents or root.resolve().is_relative_to(inside):
        return False
    if git_ignores(root, inside):
        return False
    name = inside.relative_to(top).as_posix()
    pattern = "".join("?" if c in "\r\n" else f"\\{c}" if c in "\\*?[ " else c for c in name)
    (rules := root / git(root, "rev-parse", "--git-path", "info/exclude")).parent.mkdir(
        exist_ok=True
    )
    with rules.open("a", encoding="utf-8", errors="surrogateescape") as file:
        file.write(f"\n/{pattern}\n")
    return True


def _present_in_dvc(here: Snapshot) -> list[str]:
    """Lists the project's own sources that have a pointer. Public corpora are not edited."""
    paths = (path.with_suffix("") for path in sorted(here.root.glob("sources/*.dvc")))
    return [path.relative_to(here.root).as_posix() for path in paths if path.exists()]


def _committed_versions(root: Path, path: str) -> Iterator[str | None]:
    """Gives HEAD's hash of the source, and then those of other commits on the user's branches."""
    with suppress(UserError):  # there is no commit yet
        yield (head := pointed_to(Snapshot(root, "HEAD"), path))
        log = ("log", f"-{_VERSIONS_SEARCHED}", "--format=%H", "--full-history", "HEAD")
        own = ("--exclude=pairflow/*", "--branches", "--", f"{path}.dvc")
        for commit in call(root, "git", *log, *own).decode().split():
            if (md5 := pointed_to(Snapshot(root, commit), path)) != head:
                yield md5


def _listing(here: Snapshot, md5: str) -> dict[str, str] | None:
    """Gives a version's files with their hashes; None if DVC's cache lacks it."""
    if not (stored := here.cached(md5)).exists():
        return None
    if not md5.endswith(".dir"):
        return {"": md5}
    return {entry["relpath"]: entry["md5"] for entry in json.loads(stored.read_bytes())}
