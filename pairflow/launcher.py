"""The `pairflow` command. Inside a project, it runs that project's own copy of the code."""

import os
import sys
from importlib import import_module
from pathlib import Path

QUIET = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
"""Turns the dependencies' telemetry off. Importing this package sets it, before any is loaded."""


def find_project(start: Path | None = None) -> Path | None:
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        if (folder / "dvc.yaml").is_file() and (folder / "pairflow" / "cli.py").is_file():
            return folder
    return None


def installed_code() -> Path:
    """Finds the template that a wheel carries, or else the checkout that this file is in."""
    package = Path(__file__).resolve().parent
    return package / "_template" if (package / "_template").is_dir() else package.parent


def version_of(code: Path) -> str:
    """Reads the version of a project, or of the installed template."""
    import tomllib

    with (code / "pyproject.toml").open("rb") as file:
        return str(tomllib.load(file)["project"]["version"])


def main() -> None:
    # The stages' commands say `python`, which must be this one even if it was never activated.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    installed = sys.argv[1:2] in (["init"], ["upgrade"], ["--version"])
    project = None if installed else find_project()
    sys.path.insert(0, str(project or installed_code()))
    for name in [name for name in sys.modules if name.partition(".")[0] == "pairflow"]:
        del sys.modules[name]
    import_module("pairflow.cli").main()
