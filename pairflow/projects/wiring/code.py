"""Each stage's code dependencies, from the imports in its source. Nothing is run to find them."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.__main__ import module_of
from pipeline.core.errors import UserError
from pipeline.wiring import pairflow_stages

_TOPS = ("models", "pipeline")
_MODEL_SLOT = "models/${item.model}.py"
_CHOSEN_BY_NAME = {"ingest": "pipeline/readers/corpora"}
"""A folder whose modules the stage imports by a name from its params."""


def write_code_deps(root: Path, definition: Any) -> list[str]:
    """Returns the stages that changed. Their other dependencies stay as they are."""
    imports, changed = Imports(root), []
    for kind, body, _ in pairflow_stages(definition):
        listed = body.setdefault("deps", [])
        wanted = imports.of_stage(kind, with_models=_MODEL_SLOT in listed)
        if wanted != (had := [dep for dep in listed if dep in wanted or _is_derived(root, dep)]):
            for dep in had:
                listed.remove(dep)
            listed.extend(wanted)
            changed.append(kind)
    return changed


def _is_derived(root: Path, dep: str) -> bool:
    """Tells generated dependencies from the other files that users keep in these folders."""
    if "$" in dep or not dep.startswith(tuple(f"{top}/" for top in _TOPS)):
        return False
    path = root / dep
    is_deleted = dep.startswith("pipeline/") and not path.suffix and not path.exists()
    return path.suffix == ".py" or is_deleted or (path.is_dir() and any(path.rglob("*.py")))


class Imports:
    """Follows the imports of one project's code."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._direct, self._modules = cache(self._read_by), cache(self._list_modules)
        self._files = cache(lambda module: [*self._find_files(module)])

    def of_stage(self, kind: str, with_models: bool) -> list[str]:
        """Lists the files that a stage imports, or their folder where it imports every module."""
        pending = ["pipeline/__main__.py", *self._files(module_of(kind, self.root))]
        if kind in _CHOSEN_BY_NAME:
            pending += self._modules(_CHOSEN_BY_NAME[kind])
        if with_models:  # a run's own model has a slot, but what models import has none
            models = [path for path in self._modules("models") if path.count("/") == 1]
            pending += [path for model in models for path in self._direct(model)]
        reached = set()
        while pending:
            if (path := pending.pop()) not in reached:
                reached.add(path)
                pending += self._direct(path) if path.endswith(".py") else []
        return sorted({self._widest(path, reached) for path in reached})

    def _widest(self, path: str, reached: set[str]) -> str:
        parts = path.split("/")
        for folder in ("/".join(parts[:depth]) for depth in range(2, len(parts))):
            if reached.issuperset(self._modules(folder)):
                return folder
        return path

    def _list_modules(self, folder: str) -> list[str]:
        paths = (path for path in (self.root / folder).rglob("*.py") if path.stem != "__init__")
        return [path.relative_to(self.root).as_posix() for path in paths]

    def _read_by(self, path: str) -> list[str]:
        try:
            tree = ast.parse(source := (self.root / path).read_bytes(), path)
        except SyntaxError as error:
            raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None
        files = [file for name in _imported(_statements(tree), path) for file in self._files(name)]
        nodes = [*ast.walk(tree)] if b"__file__" in source else []
        if any(isinstance(node, ast.Name) and node.id == "__file__" for node in nodes):
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            beside = (file for file in (self.root / path).parent.iterdir() if file.name in texts)
            if path != "pipeline/__main__.py":  # which names pipeline/stages, and reads one of them
                files += [file.relative_to(self.root).as_posix() for file in beside]
        return files

    def _find_files(self, module: str) -> Iterator[str]:
        """Gives a module's file, and each `__init__.py` above it that is more than a docstring."""
        top, _, inner = module.partition(".")
        if top not in _TOPS or not inner:
            return
        place = Path(top, *inner.split("."))
        if (self.root / place).with_suffix(".py").is_file():
            yield f"{place.as_posix()}.py"
        elif not (self.root / place / "__init__.py").is_file():
            return
        for folder in (place, *place.parents[:-2]):
            opening = self.root / folder / "__init__.py"
            if opening.is_file() and _has_code(opening):
                yield f"{folder.as_posix()}/__init__.py"


def _has_code(file: Path) -> bool:
    module = ast.parse(file.read_bytes())
    return len(module.body) > (ast.get_docstring(module) is not None)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walks a tree but for its expressions, which hold no import and are most of it."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _imported(nodes: Iterable[ast.AST], path: str) -> Iterator[str]:
    """`from a import b` gives both `a` and `a.b`, as either may be the module."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = Path(path).parts[: -node.level] if node.level else ()
            yield (module := ".".join([*package, *filter(None, [node.module])]))
            yield from (f"{module}.{alias.name}" for alias in node.names)
