"""A project as it stands, or as a commit or DVC experiment recorded it. Nothing is checked out."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lineage.status import parents_of
from lineage.tools import call, git
from pipeline.core.errors import UserError
from pipeline.core.formats import checked
from pipeline.core.graph import Declaration, expand, is_receipt
from pipeline.core.hashing import Hasher, file_digest
from pipeline.core.params import parse_yaml

CODE = ("pipeline/", "models/")


@dataclass(frozen=True)
class Record:
    """A stage's entry in dvc.lock. Paths map to their hashes."""

    command: str
    deps: dict[str, str]
    outs: dict[str, str]
    params: dict[str, Any]

    @property
    def products(self) -> dict[str, str]:
        """The outputs less the receipt, which differs on every run."""
        return {path: md5 for path, md5 in self.outs.items() if not is_receipt(path)}


class Snapshot:
    def __init__(self, root: Path, revision: str | None = None) -> None:
        self.root = root
        self.name = revision or "the workspace"
        self.commit = None if revision is None else _commit(root, revision)
        self.hash_of = Hasher(root)

    def read(self, path: str) -> bytes | None:
        """A file that git tracks."""
        if self.commit is None:
            return (self.root / path).read_bytes() if (self.root / path).is_file() else None
        try:
            return call(self.root, "git", "cat-file", "blob", f"{self.commit}:./{path}")
        except UserError:
            return None

    @cached_property
    def graph(self) -> dict[str, Declaration]:
        return expand(self._yaml("dvc.yaml"), self._yaml("params.yaml"))

    @cached_property
    def parents(self) -> dict[str, set[str]]:
        return parents_of(self.graph)

    @cached_property
    def records(self) -> dict[str, Record]:
        """Of the graph's stages: DVC never removes a former stage's entry."""
        locked = self._yaml("dvc.lock").get("stages", {}) if self.read("dvc.lock") else {}
        return {
            name: Record(
                entry["cmd"],
                {dep["path"]: dep.get("md5", "") for dep in entry.get("deps", [])},
                {out["path"]: out.get("md5", "") for out in entry.get("outs", [])},
                entry.get("params", {}).get("params.yaml", {}),
            )
            for name in self.graph
            if (entry := locked.get(name))
        }

    def makers(self, path: str) -> list[str]:
        """The stages that write `path`, or something in it, or the folder that it is in."""
        wanted = Path(path)
        return [
            name
            for name, stage in self.graph.items()
            if any(wanted.is_relative_to(o) or Path(o).is_relative_to(wanted) for o in stage.outs)
        ]

    @cached_property
    def cache(self) -> Path:
        from dvc.config import Config

        folder = Config(str(self.root / ".dvc"))["cache"].get("dir") or self.root / ".dvc" / "cache"
        return Path(folder, "files", "md5")

    def cached(self, md5: str) -> Path:
        return self.cache / md5[:2] / md5[2:]

    def version(self, path: str, md5: str | None) -> Path | None:
        """A file with this very hash, from DVC's cache or the workspace; None if neither has it."""
        for candidate in (self.cached(md5), self.root / path) if md5 else ():
            if candidate.is_file() and file_digest(candidate) == md5:
                return candidate
        return None

    def receipt(self, stage: str) -> dict[str, Any] | None:
        """None where it has not been pulled."""
        if stage not in self.records:
            return None
        path = self.graph[stage].receipt
        found = self.version(path, self.records[stage].outs.get(path))
        try:
            return checked(json.loads(found.read_bytes()), "receipt", path) if found else None
        except ValueError:
            raise UserError(f"{path} was recorded, but is no receipt. Rerun {stage}.") from None

    def scores(self) -> dict[str, dict[str, Any]]:
        """By run. They are in git, so they need no pull."""
        found = {}
        for name, record in self.records.items():
            for path in record.outs:
                if is_score_file(path) and (data := self.read(path)):
                    try:
                        found[name.partition("@")[2] or "labeler"] = json.loads(data)
                    except ValueError:
                        raise UserError(f"{path} in {self.name} is damaged.") from None
        return found

    def _yaml(self, path: str) -> dict[str, Any]:
        if (data := self.read(path)) is None:
            raise UserError(f"{self.name} has no {path}.")
        return parse_yaml(data, f"{path} in {self.name}")


def is_score_file(path: str) -> bool:
    """These outputs lie in git, not in DVC's cache."""
    return path.endswith("/metrics.json") or path == "runs/labeler.json"


def _commit(root: Path, revision: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UserError:
        listed = git(root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/exps")
    found = {
        line.split()[0] for line in listed.splitlines() if line.split("/", 4)[4:] == [revision]
    }
    if len(found) > 1:
        raise UserError(f"Several experiments are called {revision}: {', '.join(sorted(found))}.")
    if not found:
        raise UserError(
            f"'{revision}' is no commit and no experiment. See `dvc exp list --all-commits`."
        )
    return found.pop()
