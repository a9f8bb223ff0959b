"""Finds every file, dataset, run, version and export that holds a text or learnt from it."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from lineage.cleaning import hashes_in
from lineage.published import Published
from lineage.releases import Release, releases
from lineage.snapshot import CODE, Snapshot
from lineage.status import with_ancestors
from lineage.text_search import Needle, Probe, in_bytes
from lineage.tools import call, git
from pairflow.datasets.export import noted_exports
from pairflow.logs.retention import FILES, noted_logs
from pairflow.privacy.objects import Objects
from pipeline.core.hashing import file_digest, is_in
from pipeline.core.progress import progress

_NO_DATA = (*CODE, "pairflow/", "lineage/", "flows/", "dvc.lock", "dvc.yaml", "params.yaml")
"""The history of these is long, and is not searched."""


def file_probe(file: Path) -> Probe:
    """Matches a copy of the file, and the rows that name it as their origin."""
    md5, size = file_digest(file), file.stat().st_size
    origin = Needle(*(f'"{file.name}, {unit}' for unit in ("line", "row", "record")))

    def probe(stream: IO[bytes]) -> bool:
        is_as_long = stream.seek(0, os.SEEK_END) == size
        stream.seek(0)
        if is_as_long and hashlib.md5(stream.read()).hexdigest() == md5:
            return True
        stream.seek(0)
        return stream.read(4) == b"PAR1" and not stream.seek(0) and origin.is_in_stream(stream)

    return probe


@dataclass
class Uses:
    objects: Objects
    probe: Probe
    known: frozenset[str] = frozenset()
    """These hashes are of holders, which may be gone by now."""
    searched: frozenset[str] = frozenset()
    """These objects need no second search."""
    whole_sources: bool = False
    """Whether all that is ingested from a source counts, as when a file is sought."""

    def __post_init__(self) -> None:
        self.snapshot, self.root = self.objects.snapshot, self.objects.snapshot.root
        places = {self.root.resolve(), *noted_logs(self.root), *noted_exports(self.root)}
        paths = sorted({file for place in places for file in self._walk(place)})
        self.files = [path for path in progress(paths, "searching files") if self._holds(path)]
        hashes = {*self.known, *map(file_digest, self.files)}
        folders = {dep for stage in self.snapshot.graph.values() for dep in stage.deps}
        for folder in (folder for folder in folders if not self.snapshot.makers(folder)):
            if any(is_in(self.name_of(file), folder) for file in self.files):
                hashes |= {self.snapshot.hash_of(folder) or ""}
        self.holders = self.objects.holding(self.probe, hashes, {*self.searched})
        self.learnt = self.objects.learnt(self.holders, self.whole_sources)
        self.reached = self.holders | self.learnt

    def name_of(self, path: Path) -> str:
        root = self.root.resolve()
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    @cached_property
    def stages(self) -> list[str]:
        """Lists the workspace's stages that read or wrote it, and those after them, in order."""
        snapshot = self.snapshot
        hit = {name for name in snapshot.records if self._touches(snapshot, name)}
        hit |= {name for file in self.files for name in snapshot.makers(self.name_of(file))}
        for name in (order := with_ancestors(snapshot.graph, snapshot.parents)):
            hit |= {name} if snapshot.parents[name] & hit else set()
        return [name for name in order if name in hit and name in snapshot.records]

    @cached_property
    def versions(self) -> list[Release]:
        """Lists the promoted versions that it went into, but for the withdrawn ones."""
        versions = {(r.run, r.commit): r for r in releases(self.root) if not r.withdrawn}
        return [r for r in versions.values() if self._is_behind(r.run, r.commit)]

    @cached_property
    def published(self) -> list[tuple[str, str]]:
        """Lists the published scores that rest on it, by file and run."""
        records = Published(self.root).records()
        return sorted({(path, run) for path, run, at in records if self._is_behind(run, at)})

    @cached_property
    def exports(self) -> list[Path]:
        """Lists the exports that hold it, or whose lineage names something that does."""

        def is_hit(export: Path) -> bool:
            lineage = (export / "lineage.json").is_file() and (export / "lineage.json").read_text()
            held = any(file.is_relative_to(export) for file in self.files)
            return held or bool(lineage and any(md5 in lineage for md5 in self.reached if md5))

        return sorted(filter(is_hit, noted_exports(self.root)))

    @cached_property
    def history(self) -> dict[str, str]:
        """Gives the path of each of git's blobs that holds it, in any commit or the index."""
        paths = ("--", ".", *(f":(exclude){path}" for path in _NO_DATA))
        log = ("log", "--all", "--reflog", "--full-history", "-m", "--format=", "--raw")
        changes = git(self.root, *log, "--no-abbrev", "--no-renames", *paths).splitlines()
        rows = (line.split(maxsplit=5) for line in changes if line)
        blobs = {row[3]: row[5] for row in rows if row[1].startswith("100")}
        return {
            blob: path
            for blob, path in progress(blobs.items(), "searching git's history")
            if in_bytes(self.probe, call(self.root, "git", "cat-file", "blob", blob))
        }

    def stored(self, hashes: set[str]) -> dict[str, int]:
        """Counts those of the objects that DVC's cache has, and those that each remote has."""
        counts = {"cache": sum(bool(self.objects.local(md5)) for md5 in hashes & self.objects.all)}
        return counts | {f"remote {n}": len(had & hashes) for n, had in self.objects.pushed.items()}

    def summary(self) -> dict[str, Any]:
        snapshot, outs = self.snapshot, self.snapshot.records.values()
        current = {
            path for record in outs for path, md5 in record.outs.items() if md5 in self.reached
        }
        scored = (path.split("/")[1] for r in outs for path in r.outs if "/metrics.json" in path)
        tables = {Path(path).stem for path in current if path.startswith("data/")}
        return {
            "datasets": sorted(tables & snapshot.datasets.keys()),
            "runs": sorted(run for run in scored if self._is_behind(run, None)),
            "versions": [f"{release.run} {release.version}" for release in self.versions],
            "published": [f"{run} in {path}" for path, run in self.published],
            "exports": [*map(self.name_of, self.exports)],
            "files": [*map(self.name_of, self.files)],
            "objects holding it": self.stored(self.holders - self.objects.listings.keys()),
            "objects made from it": self.stored(self.learnt),
            "git history": sorted({*self.history.values()}),
        }

    def run_records(self, hashes: set[str]) -> list[Path]:
        """Lists the entries of DVC's run cache that name one of these objects."""
        return [path for path, text in self.objects.runs.items() if hashes_in([text]) & hashes]

    def _is_behind(self, run: str, commit: str | None) -> bool:
        snapshot = Snapshot(self.root, commit) if commit else self.snapshot
        stages = with_ancestors(snapshot.makers(f"runs/{run}/metrics.json"), snapshot.parents)
        return any(self._touches(snapshot, name) for name in stages if name in snapshot.records)

    def _touches(self, snapshot: Snapshot, stage: str) -> bool:
        record = snapshot.records[stage]
        return not self.reached.isdisjoint(filter(None, (record.deps | record.outs).values()))

    def _holds(self, path: Path) -> bool:
        try:
            with path.open("rb") as stream:
                return self.probe(stream)
        except FileNotFoundError:  # a service has just tidied its log
            return False

    def _walk(self, place: Path) -> Iterator[Path]:
        """Lists the plain files, but for git's, DVC's objects, and Python's environments."""
        if place in {*noted_logs(self.root)}:  # it may be any folder, with much else in it
            yield from place.glob(FILES)
            return
        yield from [place] if place.is_file() else ()
        apart = {self.snapshot.cache.resolve(), self.root.resolve() / ".pairflow/released"}
        for folder, inner, names in os.walk(place):
            paths = (Path(folder, name) for name in inner if name not in (".git", "__pycache__"))
            inner[:] = [p.name for p in paths if not (p in apart or (p / "pyvenv.cfg").exists())]
            files = (Path(folder, name) for name in names)
            yield from (file for file in files if file.is_file() and not file.is_symlink())
