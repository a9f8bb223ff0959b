"""Keeps the role labeler's two stages out of a graph in which nothing reads them.

DVC has no conditionals, but makes no stage of an empty matrix. So one line turns a stage off, and
without that line it has its usual name.
"""

from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from pipeline.core.declarations import Declaration

_OFF: dict[str, list[str]] = {"only_if_roles_are_read": []}
_WRITES = {
    "srl_train": ("data/labeler", "runs/labeler.json"),
    "ingest_ewt": ("data/frames.parquet",),
}
"""Downstream first."""


def switch_labeler(definition: Any, graph: dict[str, Declaration]) -> list[str]:
    """Returns a line for each stage that it turned on or off."""
    changes = []
    read = {dep for name, stage in graph.items() if name not in _WRITES for dep in stage.deps}
    for name, outs in _WRITES.items():
        body = definition["stages"].get(name, {})
        wanted = any(Path(dep).is_relative_to(out) for dep in read for out in outs)
        if wanted:
            read.update(body.get("deps", []))
        if wanted and body.get("matrix") == _OFF:
            del body["matrix"]
            changes.append(f"{name} is on, since a stage reads it")
        elif body and not wanted and "matrix" not in body:
            body.insert(0, "matrix", off := CommentedMap({key: [] for key in _OFF}))
            off.fa.set_flow_style()
            changes.append(f"{name} is off, since no stage reads it")
    return changes
