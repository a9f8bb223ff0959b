"""Whether git or DVC holds a dataset's source folder."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from lineage.sources import (
    git_ignores,
    ignored_by_git,
    in_dvc,
    is_private,
    keep_out_of_git,
    repository_of,
)
from lineage.tools import dvc, git
from pipeline.core.errors import UserError
from pipeline.core.hashing import Hasher
from pipeline.core.progress import say
from pipeline.readers.store.ledger import LEDGER

Store = Literal["git", "dvc"]
LARGE_MB = 10
_MERGE_LINES = (
    "export LC_ALL=C; "
    "awk '{n[$0] += FILENAME == ARGV[1] ? -1 : 1} END {for (l in n) if (n[l] > 0) print l}' "
    "%O %A %B > %A.lines && sort -o %A %A.lines && rm %A.lines"
)
"""This git merge driver keeps each line that either side has and neither deleted, sorted."""


def choose_store(
    root: Path,
    folder: Path,
    size: int,
    asked: Store | None,
    names: Iterable[str] = (),
    is_fed: bool = False,
) -> Store:
    """Chooses where a dataset's folder goes. `names` are the files that it is about to get.

    What is in DVC stays there unless git is asked for, since it may be private. So may be a file
    that one of the user's rules keeps out of git, and git would then hold only part of the folder.
    A feed's snapshots would swell git's history, and each night would push them to its remote.
    """
    can = (root / ".dvc").is_dir() and not git_ignores(root, Path(f"{folder}.dvc"))
    if asked == "dvc" and not can:
        raise UserError(
            f"`--store dvc` needs a DVC project in which git does not ignore {folder}.dvc."
        )
    suits_dvc = is_fed or size > LARGE_MB * 2**20
    where = asked or ("dvc" if in_dvc(folder) or (can and suits_dvc) else "git")
    if where == "dvc" or not (left_out := _left_out(root, folder, [*names, LEDGER])):
        return where
    if asked:
        raise UserError(f"{left_out} Use `--store dvc`, or {_exception(root, folder)}.")
    if can:
        say(f"{left_out} So DVC keeps the dataset.")
    return "dvc" if can else "git"


def store(root: Path, folder: Path, where: Store | None = None) -> None:
    """Hands a folder's files to git or to DVC; by default, to the one that has them."""
    where = where or ("dvc" if in_dvc(folder) else "git")
    if not folder.resolve().is_relative_to(root.resolve()):
        return
    path = folder.relative_to(root).as_posix()
    in_git = repository_of(root) is not None
    if where == "dvc":
        if in_git:
            git(root, "rm", "-r", "--cached", "--force", "--ignore-unmatch", "--quiet", "--", path)
        if in_dvc(folder):  # unlike `add`, this need not load the whole graph
            dvc(root, "commit", "--force", "--quiet", f"{path}.dvc")
        else:
            dvc(root, "add", "--quiet", path)
    elif in_dvc(folder):
        dvc(root, "remove", "--quiet", f"{path}.dvc")
    if in_git:  # `dvc exp run --temp` copies only what git knows of
        held = [Path(f"{folder}.dvc"), folder.parent / ".gitignore"] if where == "dvc" else [folder]
        if known := [str(p) for p in held if p.exists() and not git_ignores(root, p)]:
            git(root, "add", "--all", "--", *known)
        git(root, "config", "merge.pairflow.driver", _MERGE_LINES)  # .gitattributes names it
    if where == "git" and (left_out := _left_out(root, folder, Hasher(root).files(path))):
        say(f"warning: {left_out} No clone will have it until you {_exception(root, folder)}.")


def whereabouts(root: Path, folder: Path) -> str:
    path = folder.relative_to(root).as_posix()
    if in_dvc(folder):
        had = repository_of(root) and git(root, "log", "-1", "--format=%h", "--all", "--", path)
        return (
            f"{path}/ is kept in DVC, and out of git. Commit {path}.dvc; `dvc push` shares it."
        ) + (" Earlier commits still hold its former files." if had else "")
    if git_ignores(root, folder):
        return f"git ignores {path}/, and DVC does not keep it, so it has no history or backup."
    if _left_out(root, folder, Hasher(root).files(path)):
        return f"git ignores part of {path}/, which therefore has no history or backup."
    return f"{path}/ goes into git with your next commit. `add --store dvc` keeps data out of git."


def _left_out(root: Path, folder: Path, names: Iterable[str]) -> str | None:
    """Says which file git would leave out of a folder that it otherwise takes, and why."""
    if git_ignores(root, folder):
        return None
    rules = ignored_by_git(root, (folder.relative_to(root) / name for name in names))
    return next((f"git ignores {path}, by {rule}." for path, rule in rules.items()), None)


def _exception(root: Path, folder: Path) -> str:
    return f"add `!/{folder.relative_to(root).as_posix()}/**` to the project's .gitignore"


def keep_originals_private(root: Path, folder: Path, files: Iterable[Path]) -> None:
    """The user's own files may lie in the project, where `git add --all` would take them."""
    for file in files if is_private(root, folder) else ():
        if not keep_out_of_git(root, file):
            continue
        if git(root, "--literal-pathspecs", "ls-files", "--", str(file.resolve())):
            say(f"warning: git holds {file} already. `git rm --cached` takes it out from now on.")
        else:
            say(f"{file} holds the same texts, so git ignores it here, by .git/info/exclude.")


def store_beside(root: Path, path: Path, source: Path, folder: Path) -> None:
    """Copies a file that holds the texts of the dataset in `folder`, and keeps it as that is."""
    hidden = is_private(root, folder) and not git_ignores(root, path)
    if hidden:  # before it is there, should this command be killed
        with (path.parent / ".gitignore").open("a", encoding="utf-8") as rules:
            rules.write(f"\n/{path.name}\n")
    if source != path:
        path.unlink(missing_ok=True)
        shutil.copyfile(source, path)
    store(root, path, "dvc" if in_dvc(folder) else "git")
