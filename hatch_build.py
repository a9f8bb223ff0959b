"""Puts the project template into the wheel, so that `pairflow` is its only top-level package."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class TemplateHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        for path in runpy.run_path(str(root / "pairflow/template.py"))["template_files"](root):
            build_data["force_include"][str(root / path)] = f"pairflow/_template/{path.as_posix()}"
