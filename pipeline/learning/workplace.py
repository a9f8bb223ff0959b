"""Where a run is being scored. Like the time and the host, this goes in its receipt only."""

import subprocess
from pathlib import Path
from typing import Any

from pipeline.core.machine import home_project


def workplace() -> dict[str, Any]:
    """The project's name, and the commit that it stands on; None outside git."""
    asked = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    commit = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
    return {"project": home_project(Path()).name, "base_commit": commit or None}
