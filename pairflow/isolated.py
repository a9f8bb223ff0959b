"""Imports a project's packages under a private name.

They are called `models`, `pipeline` and so on, as an application's own packages may be, and two
projects each have their own. So they get a prefix, which their `import` statements are given too.
"""

import builtins
import sys
import threading
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGES = ("flows", "lineage", "models", "pairflow", "pipeline")

_known: dict[tuple[Path, Path], "Code"] = {}
_guard = threading.Lock()


def code_at(root: Path, models: Path) -> "Code":
    """Gives the packages in the folder `root`, but with the `models` package of another."""
    with _guard:
        if (root, models) not in _known:
            folders = dict.fromkeys(PACKAGES, root) | {"models": models}
            _known[root, models] = Code(f"_{__name__.replace('.', '_')}_{len(_known)}", folders)
        return _known[root, models]


class Code:
    def __init__(self, prefix: str, folders: Mapping[str, Path]) -> None:
        self._prefix, self._folders = prefix, folders
        self.builtins = {**vars(builtins), "__import__": self._import}
        sys.modules[prefix] = top = ModuleType(prefix)
        top.__path__ = []
        sys.meta_path.insert(0, self)

    def module(self, name: str) -> Any:
        return import_module(f"{self._prefix}.{name}")

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        prefix, _, name = fullname.partition(".")
        if prefix != self._prefix:
            return None
        places = [str(self._folders[name])] if name in self._folders else path
        spec = PathFinder.find_spec(fullname, places)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(fullname, spec.loader.path, self)
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        top = name.partition(".")[0]
        if level or top not in self._folders:
            return builtins.__import__(name, globals, locals, fromlist, level)
        imported = builtins.__import__(f"{self._prefix}.{name}", globals, locals, fromlist)
        return imported if fromlist else self.module(top)


class _Loader(SourceFileLoader):
    def __init__(self, fullname: str, path: str, code: Code) -> None:
        super().__init__(fullname, path)
        self._code = code

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._code.builtins
        super().exec_module(module)
