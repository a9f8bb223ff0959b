"""A copy of the project for unattended runs, so that they never touch the user's files.

It shares the project's DVC cache, and its results become commits on a branch of the project.
"""

import json
import os
import shutil
from pathlib import Path

from configobj import ConfigObj

from flows.remote import Remote
from lineage import leftovers
from lineage.snapshot import lock_of
from lineage.status import dvc_repo
from lineage.tools import call, git, identity
from pipeline.core.declarations import Declaration, read_graph
from pipeline.core.dvc_adapter import cache_folder, check_out_cached
from pipeline.core.errors import UserError

BRANCH = "pairflow/scheduled"
REJECTED = "pairflow/rejected"
_RESULTS = ("data/cards", "receipts", "runs")
_CODE = ("flows", "lineage", "models", "pairflow", "pipeline")


class Checkout:
    def __init__(self, root: Path, name: str = "scheduled") -> None:
        self.root = root
        self.folder = root / ".pairflow" / name
        self.versioned: set[str] = set()
        """The copied files that go into a commit. Data that git does not track stays out of it."""

    def refresh(self) -> None:
        """Copies the code, params and sources as they are now, committed or not."""
        graph = read_graph(self.root)
        outs = {path for stage in graph.values() for path in stage.outs}
        locks = {lock_of(stage.file) for stage in graph.values()}
        self.versioned = {
            path
            for path in self._listed("--cached") | self._listed("--others", "--", *_CODE)
            if path not in locks and not path.startswith("runs/") and not _is_made(path, outs)
        }
        sources = set(self.versioned)
        for path in {p for s in graph.values() for p in (s.file, *s.deps, *s.param_files)}:
            if Path(path).is_absolute() or path in _RESULTS or _is_made(path, outs):
                continue
            if ".." in Path(path).parts:
                raise UserError(f"Unattended runs cannot follow {path}. Give its absolute path.")
            if (self.root / path).is_dir():
                inside = (f"{path}/{inner}" for inner in file_names(self.root, path))
                sources |= {file for file in inside if not _is_made(file, outs)}
            elif (self.root / path).exists():
                sources.add(path)
        self._copy(sources)
        self._share_cache()
        if not (self.folder / "dvc.lock").exists() and (self.root / "dvc.lock").exists():
            self._start_from_the_users_results(graph)
        leftovers.prune(self.folder)

    def accepted(self) -> str:
        """The last unattended result that passed, or else the project's last commit."""
        return self._tip(BRANCH) or "HEAD"

    def is_news(self, subject: str, said: str) -> bool:
        """Says whether this differs from what the last run said of the subject."""
        record = self.root / ".pairflow" / "told" / subject
        if record.exists() and record.read_text(encoding="utf-8") == said:
            return False
        record.parent.mkdir(exist_ok=True)
        record.write_text(said, encoding="utf-8")
        return True

    def commit(self, branch: str, message: str) -> str:
        """Adds no commit if the branch holds these very files. Returns the branch's tip."""
        if (
            f"branch refs/heads/{branch}\n"
            in git(self.root, "worktree", "list", "--porcelain") + "\n"
        ):
            raise UserError(f"The branch {branch} is checked out. Switch to another.")
        tree, tip = self._tree(), self._tip(branch)
        if tip and git(self.root, "rev-parse", f"{tip}^{{tree}}") == tree:
            return tip
        heads = git(self.root, "merge-base", "--independent", "HEAD", *filter(None, [tip])).split()
        made = self.commit_on(sorted(heads, key=lambda head: head != tip), message, tree)
        git(self.root, "update-ref", f"refs/heads/{branch}", made)
        return made

    def commit_on(self, parents: list[str], message: str, tree: str | None = None) -> str:
        """A commit of the copy's files, which no branch holds yet."""
        options = [*(part for parent in parents for part in ("-p", parent)), "-m", message]
        return git(self.root, *identity(self.root), "commit-tree", tree or self._tree(), *options)

    def _tree(self) -> str:
        paths = self.versioned | _in_git(self.folder, read_graph(self.folder))
        index = self.folder.with_suffix(".index")
        index.unlink(missing_ok=True)
        environment = os.environ | {
            "GIT_DIR": git(self.root, "rev-parse", "--absolute-git-dir"),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_INDEX_FILE": str(index),
        }
        listing = "\0".join(sorted(paths)).encode()
        add = ("git", "update-index", "--add", "--remove", "-z", "--stdin")
        call(self.folder, *add, stdin=listing, env=environment)
        return git(self.folder, "write-tree", env=environment)

    def push(self) -> None:
        """Sends the outputs by hash, since DVC misreads a relative remote for a revision."""
        with dvc_repo(self.root) as repo:
            remote = Remote(repo, self.folder)
            for stage in read_graph(self.folder).values():
                for path in stage.outs:
                    if path not in stage.uncached and (self.folder / path).exists():
                        remote.send(path)

    def _tip(self, branch: str) -> str:
        return git(self.root, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def _listed(self, *options: str) -> set[str]:
        listing = call(self.root, "git", "ls-files", "-z", "--exclude-standard", *options)
        return {path for path in listing.decode().split("\0") if (self.root / path).is_file()}

    def _copy(self, paths: set[str]) -> None:
        record = self.folder.with_suffix(".json")
        before = json.loads(record.read_text()) if record.exists() else {}
        for path in before.keys() - paths:
            (self.folder / path).unlink(missing_ok=True)
        now = {}
        for path in sorted(paths):
            status, copy = (self.root / path).stat(), self.folder / path
            now[path] = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            if before.get(path) != now[path] or not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy(self.root / path, copy)
        record.with_suffix(".part").write_text(json.dumps(now))
        record.with_suffix(".part").replace(record)

    def _share_cache(self) -> None:
        cache = str(cache_folder(self.root))
        config = ConfigObj(str(self.root / ".dvc" / "config.local"), encoding="utf-8")
        config.merge({"core": {"no_scm": True}, "cache": {"dir": cache}})
        config.filename = str(self.folder / ".dvc" / "config.local")
        config.write()

    def _start_from_the_users_results(self, graph: dict[str, Declaration]) -> None:
        for path in _in_git(self.root, graph):
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.root / path, self.folder / path)
        with dvc_repo(self.folder) as repo:  # what the cache lacks is stale, and is run
            check_out_cached(repo, sorted({stage.file for stage in graph.values()}))


def _in_git(root: Path, graph: dict[str, Declaration]) -> set[str]:
    """The files that stages write and git holds: the lock files, and the uncached outputs."""
    paths = {path for stage in graph.values() for path in (lock_of(stage.file), *stage.uncached)}
    inner = {f"{path}/{name}" for path in paths for name in file_names(root, path)}
    return {path for path in paths | inner if (root / path).is_file()}


def _is_made(path: str, outs: set[str]) -> bool:
    return path in outs or any(str(folder) in outs for folder in Path(path).parents)


def file_names(root: Path, folder: str) -> list[str]:
    found = (path for path in (root / folder).rglob("*") if "__pycache__" not in path.parts)
    return [path.relative_to(root / folder).as_posix() for path in found if path.is_file()]
