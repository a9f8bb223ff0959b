"""What each stage declares, as DVC's own parser reads it. The stages need not be pairflow's."""

import json
import os
import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from pipeline.core import dvc_adapter
from pipeline.core.dvc_adapter import Read
from pipeline.core.errors import UserError
from pipeline.core.hashing import Hasher
from pipeline.core.memory import remembered
from pipeline.core.params import parse_yaml, read_yaml

DEFINITION, PARAMS, WIRING = "dvc.yaml", "params.yaml", "wiring.yaml"
_OUTPUTS = ("outs", "metrics", "plots")


@dataclass(frozen=True)
class Declaration:
    """Paths are from the project's top, whatever the stage's own working folder is."""

    name: str
    """As DVC addresses it: `train@RUN`, or `folder/dvc.yaml:name`."""
    command: str
    deps: tuple[str, ...]
    outs: tuple[str, ...]
    params: dict[str, Any]
    """The value of each dotted path that the stage lists; `FILE:path` if not in params.yaml."""
    param_files: tuple[str, ...] = ()
    uncached: tuple[str, ...] = ()
    """The outputs that git holds, and not DVC's cache."""
    persistent: tuple[str, ...] = ()
    """The outputs that are not removed before a run."""
    file: str = DEFINITION
    folder: str = ""
    """Its working folder."""
    frozen: bool = False
    meta: Any = None
    """Its `meta`, which DVC passes over."""
    remotes: dict[str, str] = field(default_factory=dict)
    """The outputs that `dvc push` sends, each with its remote's name; empty for the default."""

    @property
    def has_receipt(self) -> bool:
        return self.command.startswith("python -m pipeline ") and any(map(is_receipt, self.outs))

    @property
    def receipt(self) -> str:
        for path in self.outs:
            if is_receipt(path):
                return path
        raise UserError(f"dvc.yaml: {self.name} needs the output receipts/{self.name}.json.")

    def from_top(self, path: str) -> str:
        return _from_top(self.folder, path)


def is_receipt(path: str) -> bool:
    return (path.startswith("receipts/") and path.endswith(".json")) or (
        path == "reports/receipt.json"
    )


def is_address(path: str) -> bool:
    """A dependency may be a URL, which only DVC can check."""
    return "://" in path


def read_graph(root: Path = Path()) -> dict[str, Declaration]:
    """Every stage of every dvc.yaml in the project."""
    read_yaml(root / PARAMS)  # which says more plainly than DVC what is wrong with it
    config = dvc_adapter.config_of(root)
    return graph_of(read_yaml(root / DEFINITION), _nested_files(root), _files_of(root), config)


def read_stage(
    name: str, root: Path = Path(), sources: dict[str, bytes | None] | None = None
) -> Declaration | None:
    """Reads one stage of the top dvc.yaml. A mistake in another one does not reach it.

    `sources` gets the content of each file that the answer rests on.
    """
    files, seen = _files_of(root), {} if sources is None else sources

    def read(path: str) -> bytes | None:
        return seen.setdefault(path, files(path))

    definition = remembered("yaml", read(DEFINITION) or b"", lambda: read_yaml(root / DEFINITION))
    body = dvc_adapter.resolved_stages(DEFINITION, definition, read, {}, only=name).get(name)
    params_in = cache(partial(dvc_adapter.params_in, read=read))
    return _declare(DEFINITION, name, body, params_in) if body else None


def have_changed(sources: dict[str, bytes | None], root: Path = Path()) -> bool:
    """Says whether `read_stage` might now give another answer than it gave from these."""
    return any(_files_of(root)(path) != content for path, content in sources.items())


def expand(
    definition: dict[str, Any], params: dict[str, Any], wiring: dict[str, Any], root: Path | None
) -> dict[str, Declaration]:
    """Gives the graph as it would be with these three files' contents, and `root`'s others."""
    given = {PARAMS: params, WIRING: wiring}

    def read(path: str) -> bytes | None:
        if path in given:  # JSON is YAML too
            return json.dumps(given[path], ensure_ascii=False, default=str).encode()
        return _files_of(root)(path) if root else None

    config = dvc_adapter.config_of(root) if root else {}
    return graph_of(definition, _nested_files(root) if root else [], read, config)


def graph_of(
    definition: dict[str, Any], nested: Iterable[str], read: Read, config: dict[str, Any]
) -> dict[str, Declaration]:
    """`nested` names the dvc.yaml files below the top one."""
    definitions = {DEFINITION: definition} | {f: parse_yaml(read(f) or b"", f) for f in nested}
    params_in = cache(partial(dvc_adapter.params_in, read=read))
    stages = []
    for file, content in definitions.items():
        dvc_adapter.require_valid(file, content)
        bodies = dvc_adapter.resolved_stages(file, content, read, config)
        stages += [_declare(file, name, body, params_in) for name, body in bodies.items()]
    return {stage.name: stage for stage in stages}


def one_line(command: str | list[str]) -> str:
    return command if isinstance(command, str) else " && ".join(command)


def keyed(file: str, values: dict[str, Any]) -> dict[str, Any]:
    """One params file's values, as `Declaration.params` has them."""
    return values if file == PARAMS else {f"{file}:{key}": value for key, value in values.items()}


def _files_of(root: Path) -> Read:
    return lambda path: (root / path).read_bytes() if (root / path).is_file() else None


def _nested_files(root: Path) -> list[str]:
    """Finds the other dvc.yaml files. Like DVC, it skips ignored folders and other repositories."""
    hasher, nested = Hasher(root), []
    for parent, folders, files in os.walk(root):
        here = Path(parent).relative_to(root)
        folders[:] = [
            name
            for name in sorted(folders)
            if name not in (".git", ".dvc")
            and not hasher.ignores(f"{(here / name).as_posix()}/")
            and not any(Path(parent, name, mark).exists() for mark in (".git", ".dvc"))
        ]
        if here.parts and DEFINITION in files:
            nested.append((here / DEFINITION).as_posix())
    return nested


def _from_top(folder: str, path: str) -> str:
    return path if is_address(path) else posixpath.normpath(posixpath.join(folder, path))


def _declare(
    file: str, name: str, body: dict[str, Any], params_in: Callable[[str], dict[str, Any]]
) -> Declaration:
    folder = posixpath.join(posixpath.dirname(file), body.get("wdir", ""))

    def entries(*fields: str) -> list[tuple[str, Any]]:
        """Each is a path, or a mapping from one to its options."""
        listed = [entry for field in fields for entry in body.get(field, [])]
        pairs = [p for e in listed for p in (e.items() if isinstance(e, dict) else [(e, None)])]
        return [(_from_top(folder, str(path)), options or {}) for path, options in pairs]

    params: dict[str, Any] = {}
    files = []
    for entry in body.get("params", []):
        for path, keys in (entry if isinstance(entry, dict) else {PARAMS: [entry]}).items():
            files.append(path := _from_top(folder, path))
            held = params_in(path)
            params |= keyed(path, dvc_adapter.values_at(held, keys) if keys else held)
    outs = dict(entries(*_OUTPUTS))
    return Declaration(
        name=name if file == DEFINITION else f"{file}:{name}",
        command=one_line(body["cmd"]),
        deps=tuple(dict(entries("deps"))),
        outs=tuple(outs),
        params=params,
        param_files=tuple(dict.fromkeys(files)),
        uncached=tuple(path for path, options in outs.items() if not options.get("cache", True)),
        persistent=tuple(path for path, options in outs.items() if options.get("persist")),
        file=file,
        folder=folder,
        frozen=body.get("frozen", False),
        remotes={
            path: options.get("remote", "")
            for path, options in outs.items()
            if options.get("cache", True) and options.get("push", True)
        },
        meta=body.get("meta"),
    )
