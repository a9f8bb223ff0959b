"""A project as it stands, or as a commit or DVC experiment recorded it. Nothing is checked out."""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from lineage.status import parents_of
from lineage.tools import call, git
from pipeline.core.conflicts import require_no_markers
from pipeline.core.declarations import (
    DEFINITION,
    PARAMS,
    Declaration,
    graph_of,
    is_receipt,
    keyed,
    one_line,
    read_graph,
)
from pipeline.core.dvc_adapter import cache_folder
from pipeline.core.errors import UserError
from pipeline.core.formats import checked
from pipeline.core.hashing import Hasher, file_digest, is_in
from pipeline.core.params import parse_yaml
from pipeline.learning.matcher.params import lessons_path

CODE = ("pipeline/", "models/")
KEPT = ".pairflow/released"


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

    @property
    def inputs(self) -> dict[str, str]:
        """The dependencies less a teacher's scores, which lie among the datasets."""
        teachers = (run.get("teacher") for run in self.params.values() if isinstance(run, dict))
        lessons = {lessons_path(teacher) for teacher in teachers if teacher}
        return {path: md5 for path, md5 in self.deps.items() if path not in lessons}

    def file_under(self, prefix: str) -> tuple[str, str]:
        """Finds the path and hash of the output, or else the input, that begins so."""
        files = (*self.outs.items(), *self.inputs.items())
        return next(file for file in files if file[0].startswith(prefix))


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
    def params(self) -> dict[str, Any]:
        return self._yaml(PARAMS)

    @property
    def datasets(self) -> dict[str, str]:
        """Each dataset, derived ones too, with the stage that writes it."""
        outs = ((path, name) for name, stage in self.graph.items() for path in stage.outs)
        return {Path(path).stem: name for path, name in outs if path.startswith("data/pairs/")}

    @cached_property
    def graph(self) -> dict[str, Declaration]:
        if self.commit is None:
            return read_graph(self.root)
        files = call(self.root, "git", "ls-tree", "-rz", "--name-only", self.commit).decode()
        nested = [path for path in files.split("\0") if path.endswith(f"/{DEFINITION}")]
        return graph_of(self._yaml(DEFINITION), nested, cache(self.read), {})

    @cached_property
    def parents(self) -> dict[str, set[str]]:
        return parents_of(self.graph)

    @cached_property
    def records(self) -> dict[str, Record]:
        """The lock entries of the graph's stages. DVC keeps those of former stages too."""
        locked: dict[str, Any] = {}
        for file in {stage.file for stage in self.graph.values()}:
            if self.read(lock := lock_of(file)):
                prefix = "" if file == DEFINITION else f"{file}:"
                locked |= {prefix + n: e for n, e in self._yaml(lock).get("stages", {}).items()}
        return {n: _record(stage, locked[n]) for n, stage in self.graph.items() if n in locked}

    def makers(self, path: str) -> list[str]:
        """The stages that write `path`, or something in it, or the folder that it is in."""
        return [
            name
            for name, stage in self.graph.items()
            if any(is_in(path, out) or is_in(out, path) for out in stage.outs)
        ]

    @cached_property
    def cache(self) -> Path:
        return cache_folder(self.root) / "files" / "md5"

    def cached(self, md5: str) -> Path:
        return self.cache / md5[:2] / md5[2:]

    def stored(self, md5: str) -> Path:
        """Names the object in DVC's cache; or, after `dvc gc`, the one kept for production."""
        kept = self.root / KEPT / md5
        return kept if kept.exists() and not self.cached(md5).exists() else self.cached(md5)

    def version(self, path: str, md5: str | None) -> Path | None:
        """A file with this very hash, from DVC's cache or the workspace; None if neither has it."""
        for candidate in (self.stored(md5), self.root / path) if md5 else ():
            if candidate.is_file() and file_digest(candidate) == md5:
                return candidate
        return None

    def receipt(self, stage: str) -> dict[str, Any] | None:
        """Reads a stage's receipt; None if it is not pulled, or the stage writes none."""
        if stage not in self.records or not self.graph[stage].has_receipt:
            return None
        path = self.graph[stage].receipt
        file = self.version(path, self.records[stage].outs.get(path))
        try:
            return checked(json.loads(file.read_bytes()), "receipt", path) if file else None
        except ValueError:
            raise UserError(f"{path} was recorded, but is no receipt. Rerun {stage}.") from None

    def scores(self) -> dict[str, dict[str, Any]]:
        """Reads each run's scores. They are in git, so they need no pull."""
        scores = {}
        for name, record in self.records.items():
            for path in record.outs if self.graph[name].has_receipt else ():
                if is_score_file(path) and (data := self.read(path)):
                    try:
                        scores[name.partition("@")[2] or "labeler"] = json.loads(data)
                    except ValueError:
                        require_no_markers(data, path)
                        raise UserError(f"{path} in {self.name} is damaged.") from None
        return scores

    def _yaml(self, path: str) -> dict[str, Any]:
        if (data := self.read(path)) is None:
            raise UserError(f"{self.name} has no {path}.")
        return parse_yaml(data, f"{path} in {self.name}")


def is_score_file(path: str) -> bool:
    """These outputs lie in git, not in DVC's cache."""
    return bool(re.fullmatch(r"runs/([^/]+/metrics|labeler)\.json", path))


def checked_dataset(stage: Declaration) -> str | None:
    """Names the dataset that a stage checks, if it is a check. A check changes no result."""
    return next((Path(path).stem for path in stage.outs if path.startswith("data/checks/")), None)


def lock_of(definition: str) -> str:
    return definition.removesuffix(".yaml") + ".lock"


def _record(stage: Declaration, entry: dict[str, Any]) -> Record:
    deps, outs = (
        {stage.from_top(item["path"]): item.get("md5", "") for item in entry.get(field, [])}
        for field in ("deps", "outs")
    )
    params: dict[str, Any] = {}
    for file, values in entry.get("params", {}).items():
        params |= keyed(stage.from_top(file), values or {})
    return Record(one_line(entry["cmd"]), deps, outs, params)


def _commit(root: Path, revision: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UserError:
        listed = git(root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/exps")
    commits = {
        line.split()[0] for line in listed.splitlines() if line.split("/", 4)[4:] == [revision]
    }
    if len(commits) > 1:
        raise UserError(f"Several experiments are called {revision}: {', '.join(sorted(commits))}.")
    if not commits:
        raise UserError(
            f"'{revision}' is no commit and no experiment. See `dvc exp list --all-commits`."
        )
    return commits.pop()
