"""Where a run is being scored. Like the time and the host, this goes in its receipt only."""

import subprocess
from pathlib import Path
from typing import Any


def workplace() -> dict[str, Any]:
    """The project's name, and the commit that it stands on; None outside git."""
    here = Path.cwd()
    root = here.parent.parent if here.parent.name == ".pairflow" else here  # an unattended copy
    asked = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    commit = subprocess.run(asked, cwd=here, capture_output=True, text=True).stdout.strip()
    return {"project": root.name, "base_commit": commit or None}
