"""What may travel between this machine and a worker for one stage.

A worker has the pushed commit. Beyond that, only what `dvc push` would send goes through the DVC
remotes, and only scores go through Prefect's server.
"""

from dataclasses import dataclass, field
from pathlib import Path

from lineage.git_files import files_at, working_files
from lineage.snapshot import CODE, Snapshot, is_score_file
from lineage.storage import enclosing, output_remotes, pointers
from pipeline.core.declarations import Declaration, is_address

_MOST_SCORE_BYTES = 300_000  # Prefect takes 512 kB of parameters


@dataclass
class Cargo:
    remotes: dict[str, str] = field(default_factory=dict)
    """The inputs to send, each with its DVC remote."""
    scores: dict[str, str] = field(default_factory=dict)
    """The score files among the inputs, each with its text."""
    obstacle: str | None = None
    """Why the stage must run on this machine, if it must."""


class CargoPlanner:
    """Decides for each stage what a worker must be sent, or that the stage stays here."""

    def __init__(self, folder: Path, commit: str) -> None:
        self.folder, self.snapshot = folder, Snapshot(folder)
        self.committed = files_at(folder, commit)
        self.allowed = output_remotes(self.snapshot) | {
            pointer.path: pointer.remote
            for pointer in pointers(folder)
            if pointer.remote is not None and self._is_committed([pointer.file])
        }

    def cargo_for(self, stage: Declaration) -> Cargo:
        for path in stage.outs:
            if path not in stage.remotes and not is_score_file(path):
                return Cargo(obstacle=f"its output {path} may not be pushed")
        cargo = Cargo()
        for path in stage.deps:
            if not (is_address(path) or path.startswith(CODE) or self._load(path, cargo)):
                return Cargo(obstacle=f"its input {path} is not committed, and may not be pushed")
        if sum(len(text.encode()) for text in cargo.scores.values()) > _MOST_SCORE_BYTES:
            return Cargo(obstacle="the scores that it reads are too many for Prefect's server")
        return cargo

    def _load(self, path: str, cargo: Cargo) -> bool:
        """Adds what a worker lacks of an input. Returns whether the worker would then have it."""
        if Path(path).is_absolute() or ".." in Path(path).parts:
            return False
        if owner := enclosing(path, self.allowed):
            cargo.remotes[path] = self.allowed[owner]
            return True
        hash_of = self.snapshot.hash_of
        files = {f"{path}/{name}" for name in hash_of.listing(path)} or {path}
        files |= {f for f in self.committed if f.startswith(f"{path}/") and not hash_of.ignores(f)}
        others = []
        for file in sorted(files):
            if owner := enclosing(file, self.allowed):
                cargo.remotes[owner] = self.allowed[owner]
            elif is_score_file(file) and (self.folder / file).exists():
                cargo.scores[file] = (self.folder / file).read_bytes().decode()
            else:
                others.append(file)
        return self._is_committed(others)

    def _is_committed(self, paths: list[str]) -> bool:
        working = working_files(self.folder, paths, store=False)
        return all(path in working and working[path] == self.committed.get(path) for path in paths)


def write_scores(folder: Path, path: str, text: str) -> None:
    """Writes a score file that came through Prefect's server."""
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(text.encode())
