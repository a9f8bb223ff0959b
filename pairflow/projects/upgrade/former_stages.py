"""Clears away the stages that a release has dropped. DVC would keep their records for good."""

from pathlib import Path

from ruamel.yaml import YAML

from lineage.snapshot import Snapshot
from lineage.tools import git
from pipeline.core.declarations import read_graph


def forget_former_stages(root: Path) -> list[Path]:
    """Removes them from dvc.lock. Lists the cached files that no other stage writes."""
    before, graph = Snapshot(root, "HEAD"), read_graph(root)
    if not (former := {n: record for n, record in before.records.items() if n not in graph}):
        return []
    lock = (yaml := YAML()).load(root / "dvc.lock")
    for name in former:
        lock["stages"].pop(name, None)
    yaml.dump(lock, root / "dvc.lock")
    git(root, "add", "--update", "dvc.lock")
    written = {path for stage in graph.values() for path in stage.outs}
    return [
        root / path
        for name, record in former.items()
        for path, md5 in record.outs.items()
        if path not in before.graph[name].uncached  # git holds those, such as the labeler's scores
        if path not in written and before.version(path, md5) == before.cached(md5)
        if (root / path).is_file() and before.hash_of(path) == md5
    ]
