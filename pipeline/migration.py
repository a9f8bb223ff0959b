"""Turns the params of any earlier release into today's. Nothing else knows their keys."""

from typing import Any

from pipeline.core.params import NONE
from pipeline.learning.matcher.origins import default_vectors
from pipeline.sections import SECTIONS


def migrate_params(params: dict[str, Any]) -> dict[str, Any]:
    """Gives a copy without the wiring that params.yaml held up to 0.4.0.

    It takes a part of the params too. Mistakes stay, for the check to name.
    """
    migrated = {k: _chosen(v) if k in SECTIONS else v for k, v in params.items()}
    for teacher in _entries(migrated, "teachers"):
        for key in ("dataset", "model", "needs"):
            teacher.pop(key, None)
    for run in _entries(migrated, "runs"):
        folder, _, name = str((run.pop("needs", None) or {}).get("vectors")).rpartition("/")
        if folder == "data/vectors" and name != default_vectors(migrated, run.get("dataset", "")):
            run["vectors"] = name
        for key in ("encoder", "vectors"):  # DVC can merge no default into a null
            if run.get(key) is None:
                run.pop(key, None)
    return migrated


def _chosen(value: Any) -> Any:
    """Copies a value without the paths that stood for no path."""
    if not isinstance(value, dict):
        return value
    return {key: _chosen(inner) for key, inner in value.items() if inner != NONE}


def _entries(params: dict[str, Any], section: str) -> list[dict[str, Any]]:
    entries = params[section].values() if isinstance(params.get(section), dict) else ()
    return [entry for entry in entries if isinstance(entry, dict)]
