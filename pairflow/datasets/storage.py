"""Whether git or DVC holds a dataset's source folder."""

from pathlib import Path
from typing import Literal

from lineage.tools import dvc, git
from pipeline.core.errors import UserError

Store = Literal["git", "dvc"]
LARGE_MB = 10


def in_dvc(folder: Path) -> bool:
    return Path(f"{folder}.dvc").is_file()


def choose_store(root: Path, folder: Path, size: int, asked: Store | None) -> Store:
    """What is in DVC stays there unless git is asked for, since it may be private."""
    can = (root / ".dvc").is_dir() and not _git_ignores(root, Path(f"{folder}.dvc"))
    if asked == "dvc" and not can:
        raise UserError(
            f"`--store dvc` needs a DVC project in which git does not ignore {folder}.dvc."
        )
    return asked or ("dvc" if in_dvc(folder) or (can and size > LARGE_MB * 2**20) else "git")


def store(root: Path, folder: Path, where: Store) -> None:
    if not folder.resolve().is_relative_to(root.resolve()):
        return
    path = folder.relative_to(root).as_posix()
    if where == "dvc":
        if (root / ".git").exists():
            git(root, "rm", "-r", "--cached", "--force", "--ignore-unmatch", "--quiet", "--", path)
        dvc(root, "add", "--quiet", path)
    elif in_dvc(folder):
        dvc(root, "remove", "--quiet", f"{path}.dvc")
    if (root / ".git").exists():  # `dvc exp run --temp` copies only what git knows of
        held = [Path(f"{folder}.dvc"), folder.parent / ".gitignore"] if where == "dvc" else [folder]
        if known := [str(p) for p in held if p.exists() and not _git_ignores(root, p)]:
            git(root, "add", "--all", "--", *known)


def whereabouts(root: Path, folder: Path) -> str:
    path = folder.relative_to(root).as_posix()
    if in_dvc(folder):
        had = (root / ".git").exists() and git(
            root, "log", "-1", "--format=%h", "--all", "--", path
        )
        return (
            f"{path}/ is kept in DVC, and out of git. Commit {path}.dvc; `dvc push` shares it."
        ) + (" Earlier commits still hold its former files." if had else "")
    if _git_ignores(root, folder):
        return f"git ignores {path}/, and DVC does not keep it, so it has no history or backup."
    return f"{path}/ goes into git with your next commit. `add --store dvc` keeps data out of git."


def _git_ignores(root: Path, path: Path) -> bool:
    try:
        return bool(git(root, "check-ignore", "--", str(path)))
    except UserError:  # its way of saying no
        return False
