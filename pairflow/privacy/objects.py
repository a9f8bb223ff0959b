"""The objects of DVC's cache and remotes that hold a text, or were made from one that does."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from lineage.cleaning import cached_runs, every_version, hashes_in, working_records
from lineage.executions import Execution, executions_in, made_from
from lineage.sharing import reaching_the_remote
from lineage.snapshot import KEPT, Snapshot, is_score_file
from lineage.sources import NOTES
from lineage.text_search import Probe
from lineage.tools import git
from pipeline.core.declarations import is_receipt
from pipeline.core.dvc_adapter import RemoteStore, config_of, dvc_repo
from pipeline.core.progress import progress

_OBJECT = re.compile(r"[0-9a-f]{32}(\.dir)?")


@contextmanager
def open_remotes(root: Path) -> Iterator[dict[str, RemoteStore]]:
    with dvc_repo(root) as repo:
        with reaching_the_remote():
            remotes = {name: RemoteStore(repo, name) for name in config_of(root)["remote"]}
        yield remotes


class Objects:
    """These are a project's own objects. Other projects may share a remote, or a cache elsewhere.

    So neither is ever listed. They are asked only for hashes that this project has recorded.
    """

    def __init__(self, snapshot: Snapshot, remotes: dict[str, RemoteStore]) -> None:
        self.snapshot, self.remotes, root = snapshot, remotes, snapshot.root
        self.runs = {} if config_of(root)["cache"].get("shared") else cached_runs(root)
        self._present = working_records(root)
        noted = [path.read_bytes() for path in root.glob(f"{NOTES}/*.record")]
        copies = (path.parent for path in root.glob(".pairflow/*/dvc.lock"))
        records = [*self._present, *(text for copy in copies for text in working_records(copy))]
        records += [*noted, *self.runs.values(), *every_version(root, "*dvc.lock")]
        self.executions = [*executions_in(records)]
        self.written = {md5 for execution in self.executions for md5 in execution.outs.values()}
        self._pointed = hashes_in([*every_version(root, "*.dvc"), *self._present, *noted])
        named = self.written | self._pointed
        is_inside = snapshot.cache.resolve().is_relative_to(root.resolve())
        self.is_cache_shared = not is_inside or bool(config_of(root)["cache"].get("shared"))
        if not self.is_cache_shared:
            listed = (path.parent.name + path.name for path in snapshot.cache.glob("*/*"))
            named |= {*filter(_OBJECT.fullmatch, listed)}
        self.pushed = {name: set[str]() for name in remotes}
        self._look_up(folders := {md5 for md5 in named if md5.endswith(".dir")})
        self.listings = {md5: self._listing(md5) for md5 in folders}
        self.all = self.expanded(named)
        self._look_up(self.all - folders)

    def local(self, md5: str) -> list[Path]:
        """Lists an object's copies: in the cache, and the one kept for production."""
        copies = self.snapshot.cached(md5), self.snapshot.root / KEPT / md5
        return [path for path in copies if path.exists()]

    def exists(self, md5: str) -> bool:
        return bool(self.local(md5)) or any(md5 in pushed for pushed in self.pushed.values())

    def expanded(self, hashes: Iterable[str]) -> set[str]:
        return {part for md5 in hashes for part in (md5, *self.listings.get(md5, ()))}

    def holding(self, probe: Probe, known: set[str], searched: set[str]) -> set[str]:
        """Adds to the `known` hashes those of the other files that hold it, and their folders'."""
        holders = set(known)
        for md5 in progress(sorted(self.all - known - searched), "searching DVC's objects"):
            if not md5.endswith(".dir") and self.exists(md5):
                with self._open(md5) as stream:
                    holders |= {md5} if probe(stream) else set()
        return holders | {md5 for md5, files in self.listings.items() if files & holders}

    def learnt(self, holders: set[str], whole_sources: bool) -> set[str]:
        """Finds what was made from the holders.

        What was ingested is judged by its own rows, unless those are gone or `whole_sources` count.
        """
        steps = []
        for command, deps, outs in self.executions:
            outs = {p: md5 for p, md5 in outs.items() if not (is_receipt(p) or is_score_file(p))}
            if " ingest@" in command:
                rows = {path: md5 for path, md5 in outs.items() if path.startswith("data/pairs/")}
                outs = {p: md5 for p, md5 in rows.items() if whole_sources or not self.exists(md5)}
            steps.append(Execution(command, deps, outs))
        return made_from(holders, steps) - holders

    def unsearchable(self, reached: set[str]) -> int:
        """Counts the versions of datasets that are gone, though a model made from them is not."""
        ingested = (e.outs.items() for e in self.executions if " ingest@" in e.command)
        versions = {md5 for outs in ingested for p, md5 in outs if p.startswith("data/pairs/")}
        models = {m for e in self.executions for p, m in e.outs.items() if p.endswith("/model")}
        models = {md5 for md5 in models - reached if self.exists(md5)}
        gone = (md5 for md5 in versions - reached if not self.exists(md5))
        return sum(bool(made_from({md5}, self.executions) & models) for md5 in gone)

    def removable(self, holders: set[str], learnt: set[str]) -> set[str]:
        """Spares what the workspace or an unmerged branch needs, and what other outputs share."""
        shared = self.expanded((self.written | self._pointed) - holders - learnt) - holders
        needed = self.expanded(hashes_in(self._present).union(*self.unmerged.values()))
        reached = holders | self.expanded(learnt | (holders & self.written))
        return (reached & self.all) - shared - needed

    @cached_property
    def unmerged(self) -> dict[str, set[str]]:
        """Gives each branch's sources that this one never had, and that may exist nowhere else."""
        root, references = self.snapshot.root, ("refs/heads", "refs/remotes")
        names = git(root, "for-each-ref", "--no-merged=HEAD", "--format=%(refname)", *references)
        ours = hashes_in(every_version(root, "*.dvc", "HEAD"))
        return {
            name: hashes_in(every_version(root, "*.dvc", f"HEAD..{name}")) - ours
            for name in names.split()
            if "/pairflow/" not in name
        }

    def note_records(self) -> None:
        """Keeps the workspace's records, since no commit may have them once they are replaced."""
        for record in self._present:
            name = f"{hashlib.sha256(record).hexdigest()[:16]}.record"
            (self.snapshot.root / NOTES / name).write_bytes(record)

    def remove(self, hashes: set[str]) -> None:
        """Removes a folder's listing last, so that an interrupted command still finds its files."""
        for md5 in progress(sorted(hashes, key=lambda md5: md5.endswith(".dir")), "removing"):
            for name in (name for name, pushed in self.pushed.items() if md5 in pushed):
                with reaching_the_remote():
                    self.remotes[name].remove(md5)
            for path in self.local(md5):
                path.unlink()

    def _look_up(self, hashes: set[str]) -> None:
        with reaching_the_remote():
            for name, remote in self.remotes.items():
                self.pushed[name] |= remote.having(hashes)

    def _listing(self, md5: str) -> set[str]:
        if not self.exists(md5):
            return set()
        with self._open(md5) as stream:
            return {entry["md5"] for entry in json.load(stream)}

    @contextmanager
    def _open(self, md5: str) -> Iterator[IO[bytes]]:
        if copies := self.local(md5):
            with copies[0].open("rb") as stream:
                yield stream
        else:
            name = next(name for name, pushed in self.pushed.items() if md5 in pushed)
            with reaching_the_remote(), self.remotes[name].open(md5) as stream:
                yield stream
