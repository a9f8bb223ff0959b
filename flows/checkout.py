"""A copy of the project for unattended runs, so that they never touch the user's files.

It shares the project's DVC cache and git objects, and has a HEAD and an index of its own. Only
what that index lists, and the stages' results, can get into its commits.
"""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from configobj import ConfigObj

from flows.remote import Remotes
from flows.start import Start
from lineage.git_files import files_at, listed, records, tree_of
from lineage.snapshot import CODE, Snapshot, lock_of
from lineage.status import dvc_repo
from lineage.storage import Pointer, enclosing, is_cached, pointers, put_in_cache
from lineage.tools import call, git
from pipeline.core.declarations import Declaration, is_address, read_graph
from pipeline.core.dvc_adapter import cache_folder, check_out_cached, config_of
from pipeline.core.errors import UserError

_RESULT_FOLDERS = ("data/cards", "receipts", "runs")
_LINK, _SUBMODULE = "120000", "160000"  # git's modes
_SCRATCH = (".dvc", ".pairflow", "__pycache__")


class Checkout:
    def __init__(self, root: Path, name: str = "scheduled") -> None:
        self.root = root
        self.folder = root / ".pairflow" / name
        self._git = self.folder / ".git"

    def refresh(self, start: Start, results_of: str | None = None) -> None:
        """Makes the copy hold these files, with the results of another commit if one is named."""
        self._attach(start.commit)
        self._read_tree(tree_of(self.root, start.files))
        self._share_storage()
        graph = read_graph(self.folder)
        for path in self._results(graph, "--others"):
            (self.folder / path).unlink()
        if results_of:
            in_git, earlier = _in_git(graph), files_at(self.root, results_of)
            files = {p: entry for p, entry in start.files.items() if not enclosing(p, in_git)}
            files |= {p: entry for p, entry in earlier.items() if enclosing(p, in_git)}
            self._read_tree(tree_of(self.root, files))
        self._redirect_links(start)
        outs = {path for stage in graph.values() for path in stage.outs}
        inputs = _inputs(graph, outs)
        in_dvc = [
            pointer
            for pointer in pointers(self.folder)
            if enclosing(pointer.path, inputs) or any(enclosing(p, {pointer.path}) for p in inputs)
            if not (start.with_edits and (self.root / pointer.path).exists())
        ]
        restored = outs | {pointer.path for pointer in in_dvc}
        data = {path for path in self._unversioned(inputs, start) if not enclosing(path, restored)}
        self._remove_strays(restored | data)
        self._copy(data)
        self._restore(in_dvc, graph)

    def tree(self, also: Iterable[str] = ()) -> str:
        """Writes the starting files as a tree, with the results and the files in `also`."""
        results = self._results(read_graph(self.folder), "--cached", "--others")
        paths = records({*results, *also, *(pointer.file for pointer in pointers(self.folder))})
        call(self.folder, "git", "update-index", "--add", "--remove", "-z", "--stdin", stdin=paths)
        return git(self.folder, "write-tree")

    def settle(self, commit: str) -> None:
        """Notes that the copy holds this very result, until the next `refresh`."""
        for name in ("HEAD", "RESULT"):
            (self._git / name).write_text(f"{commit}\n")

    def holds(self, commit: str) -> bool:
        return (note := self._git / "RESULT").exists() and note.read_text().strip() == commit

    def _attach(self, commit: str) -> None:
        """Lays out a work tree that git does not register, so that it may be deleted or moved."""
        self._git.mkdir(parents=True, exist_ok=True)
        common = self.root / git(self.root, "rev-parse", "--git-common-dir")
        (self._git / "commondir").write_text(os.path.relpath(common.resolve(), self._git.resolve()))
        (self._git / "HEAD").write_text(f"{commit}\n")
        for name in ("RESULT", "index.lock"):  # a killed run may have left the lock
            (self._git / name).unlink(missing_ok=True)

    def _read_tree(self, tree: str) -> None:
        options = ("--reset", "-u", "--no-sparse-checkout", "--no-recurse-submodules")
        git(self.folder, "read-tree", *options, tree)

    def _redirect_links(self, start: Start) -> None:
        """A relative link that leaves the project would lead elsewhere from the copy."""
        for path in (path for path, entry in start.files.items() if entry.startswith(_LINK)):
            link = self.folder / path
            if link.is_symlink() and not link.resolve().is_relative_to(self.folder.resolve()):
                target = (self.root / path).parent / link.readlink()
                link.unlink()
                link.symlink_to(target)

    def _results(self, graph: dict[str, Declaration], *which: str) -> list[str]:
        in_git = _in_git(graph)
        paths = listed(self.folder, "ls-files", "--exclude-standard", *which)
        return [path for path in paths if enclosing(path, in_git)]

    def _unversioned(self, inputs: set[str], start: Start) -> set[str]:
        """Lists the user's files that stages read and git lacks. They stay out of every commit."""
        paths = set()
        in_git = {path for path, entry in start.files.items() if not entry.startswith(_SUBMODULE)}
        for path in inputs - in_git:
            if (self.root / path).is_file():
                paths.add(path)
            elif start.with_edits or not any(file.startswith(f"{path}/") for file in in_git):
                files = (file for file in (self.root / path).rglob("*") if file.is_file())
                paths |= {file.relative_to(self.root).as_posix() for file in files}
            elif not f"{path}/".startswith(CODE):  # git may ignore a folder's large files
                ignored = ("--others", "--ignored", "--exclude-standard", "--", f":(literal){path}")
                paths |= {*listed(self.root, "ls-files", *ignored)}
        return {p for p in paths if not enclosing(p, in_git) and "__pycache__" not in p}

    def _remove_strays(self, wanted: set[str]) -> None:
        """Removes what earlier runs left, so that this one depends on its start alone."""
        spared = (f"--exclude={name}" for name in _SCRATCH)
        for path in listed(self.folder, "ls-files", "--others", *spared):
            if not enclosing(path.rstrip("/"), wanted) and not path.endswith("/"):
                (self.folder / path).unlink()
                for parent in (self.folder / path).parents:
                    if any(parent.iterdir()):
                        break
                    parent.rmdir()

    def _copy(self, paths: set[str]) -> None:
        record = self._git / "copied.json"
        before = json.loads(record.read_text()) if record.exists() else {}
        now = {}
        for path in sorted(paths):
            source, copy = self.root / path, self.folder / path
            if not copy.exists() or before.get(path) != _stamp(source) + _stamp(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                shutil.copy(source, copy)
            now[path] = _stamp(source) + _stamp(copy)
        record.with_suffix(".part").write_text(json.dumps(now))
        record.with_suffix(".part").replace(record)

    def _share_storage(self) -> None:
        """Points DVC to the project's cache, and to remotes whose paths are relative to it."""
        local = ConfigObj(str(self.root / ".dvc" / "config.local"), encoding="utf-8")
        config = ConfigObj(str(self.folder / ".dvc" / "config"), encoding="utf-8")
        config.merge(local)
        config.merge({"core": {"no_scm": True}, "cache": {"dir": str(cache_folder(self.root))}})
        config.filename = str(self.folder / ".dvc" / "config.local")
        config.write()
        resolved = {f'remote "{n}"': keys for n, keys in config_of(self.folder)["remote"].items()}
        for section, options in config.items():
            for key, value in options.items():
                is_path = str(resolved.get(section.lower(), {}).get(key, "")).startswith(os.sep)
                if is_path and not value.startswith(os.sep):
                    options[key] = os.path.normpath(self.root / ".dvc" / Path(value).expanduser())
        config.write()

    def _restore(self, in_dvc: list[Pointer], graph: dict[str, Declaration]) -> None:
        """Checks out the sources and the recorded outputs. What is lost is stale, and is run."""
        snapshot = Snapshot(self.folder)
        for name, record in snapshot.records.items():
            for path, md5 in record.outs.items():  # `dvc gc` does not know of this copy
                if md5 and path not in graph[name].uncached and not is_cached(snapshot, md5):
                    put_in_cache(snapshot, self.folder, path, md5)
        with dvc_repo(self.folder) as repo:
            for pointer in in_dvc:
                self._obtain(pointer, snapshot, Remotes(repo, self.folder))
            # Before the first run there is nothing, and DVC would warn of every output.
            if files := {graph[name].file for name in snapshot.records} | {p.file for p in in_dvc}:
                check_out_cached(repo, sorted(files))

    def _obtain(self, pointer: Pointer, snapshot: Snapshot, remotes: Remotes) -> None:
        path, md5 = pointer.path, pointer.md5
        if is_cached(snapshot, md5) or put_in_cache(snapshot, self.root, path, md5):
            return
        try:
            remotes.fetch(path, md5, pointer.remote or "")
        except UserError as error:
            raise UserError(
                f"{path} ({md5[:8]}) is not in DVC's cache. Whoever changed it must run "
                f"`dvc push`. {error}"
            ) from None
        put_in_cache(snapshot, self.folder, path, md5)


def _in_git(graph: dict[str, Declaration]) -> set[str]:
    """Lists what stages write and git holds: the lock files, and the uncached outputs."""
    return {path for stage in graph.values() for path in (lock_of(stage.file), *stage.uncached)}


def _inputs(graph: dict[str, Declaration], outs: set[str]) -> set[str]:
    """Lists what stages read from the project, and no stage writes."""
    paths = {path for stage in graph.values() for path in (*stage.deps, *stage.param_files)}
    paths = {path for path in paths if not (Path(path).is_absolute() or is_address(path))}
    if outside := sorted(path for path in paths if ".." in Path(path).parts):
        raise UserError(f"Unattended runs cannot follow {outside[0]}. Give its absolute path.")
    return {path for path in paths if path not in _RESULT_FOLDERS and not enclosing(path, outs)}


def _stamp(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
