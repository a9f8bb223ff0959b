"""Removes the indexes on a search server that no version of this project uses."""

from pathlib import Path

from lineage.kinds.faq import INDEXES, FaqRun
from lineage.kinds.find import find_run, runs_of
from lineage.recorded import Recorded
from lineage.releases import standing
from pipeline.features.retrieval.server.connection import Connection
from pipeline.serving.faq.server import index_name


def prune_indexes(root: Path, every: bool, dry_run: bool) -> dict[str, list[str]]:
    """Spares each built model, production and the version before. Other projects may share the
    server, so what this one never used goes only with `every`."""
    server, runs = Connection(), [run for run in runs_of(Recorded(root)) if run.is_scored]
    for name, held in standing(root).items():
        runs += [find_run(name, Recorded(root, release.commit)) for release in held[-2:]]
    used = {index_name(server, run.folder) for run in runs if isinstance(run, FaqRun)}
    by_fate: dict[str, list[str]] = {"removed": [], "used": [], "others": []}
    for name, about in sorted(server.request("GET", "/pairflow-*/_mapping").items()):
        if "pairflow" not in about["mappings"].get("_meta", {}):
            continue
        is_ours = every or (root / INDEXES / name).exists()
        by_fate[fate := "used" if name in used else "removed" if is_ours else "others"].append(name)
        if fate == "removed" and not dry_run:
            server.request("DELETE", f"/{name}", allow=[404])  # by name: some refuse a wildcard
            (root / INDEXES / name).unlink(missing_ok=True)
    return by_fate
