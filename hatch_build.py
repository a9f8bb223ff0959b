"""Puts the project template into the wheel, so that `pairflow` is its only top-level package."""

import runpy
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TemplateHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        # A copy, since Hatch would move a file that it is given twice, and so empty the package.
        root, self.copy = Path(self.root), TemporaryDirectory()
        files = runpy.run_path(str(root / "pairflow/projects/template.py"))["template_files"](root)
        for path, source in files.items():
            (target := Path(self.copy.name, path)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            build_data["force_include"][str(target)] = f"pairflow/_template/{path}"
