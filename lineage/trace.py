"""Everything behind one artifact."""

from pathlib import Path
from typing import Any

from lineage.checks.receipts import Receipts
from lineage.snapshot import CODE, Snapshot
from lineage.status import with_ancestors
from pipeline.core.errors import UserError
from pipeline.core.formats import stamped
from pipeline.core.params import NONE, UNUSED

_IN_THE_LOCK = ("format", "version", "stage", "inputs", "outputs", "params")


def trace(snapshot: Snapshot, path: str) -> dict[str, Any]:
    """Stages come upstream first. `doubts` says where the record does not hold together."""
    makers = snapshot.makers(path)
    if not makers:
        readers = [
            name
            for name, stage in snapshot.graph.items()
            if any(Path(path).is_relative_to(dep) for dep in stage.deps)
        ]
        hint = (
            f"It is a source of {readers[0]}" if readers else "`dvc stage list` shows the outputs"
        )
        raise UserError(f"No stage of {snapshot.name} writes {path}. {hint}.")
    if unrun := [name for name in makers if name not in snapshot.records]:
        advice = "Commit dvc.lock after a run." if snapshot.commit else "Run `dvc repro`."
        raise UserError(f"{snapshot.name} has no record of {unrun[0]}. {advice}")
    names = [n for n in with_ancestors(makers, snapshot.parents) if n in snapshot.records]
    stages = {name: _stage(snapshot, name) for name in names}
    receipts = Receipts(snapshot)
    doubts = [doubt for name in names for doubt in _doubts(receipts, name)]
    hashes = {
        out: md5
        for name in makers
        for out, md5 in snapshot.records[name].outs.items()
        if Path(path).is_relative_to(out) or Path(out).is_relative_to(path)
    }
    for out, md5 in hashes.items() if snapshot.commit is None else ():
        if snapshot.hash_of(out) not in (md5, None):
            doubts.append(f"{out} has been changed since it was recorded")
    about = {"artifact": path, "commit": snapshot.commit, "hashes": hashes, "made_by": makers}
    return stamped("lineage", about | {"stages": stages, "doubts": doubts})


def _stage(snapshot: Snapshot, name: str) -> dict[str, Any]:
    record, receipt = snapshot.records[name], snapshot.receipt(name)
    return {
        "command": record.command,
        "params": record.params,
        "code": {
            path: md5
            for path, md5 in record.deps.items()
            if path.startswith(CODE) and not path.startswith((NONE, UNUSED))
        },
        "inputs": [
            {"path": path, "md5": md5, "made_by": snapshot.makers(path)}
            for path, md5 in record.deps.items()
            if not path.startswith(CODE)
        ],
        "outputs": record.outs,
        "has_receipt": snapshot.graph[name].has_receipt,
        "receipt": receipt and {k: v for k, v in receipt.items() if k not in _IN_THE_LOCK},
    }


def _doubts(receipts: Receipts, name: str) -> list[str]:
    snapshot = receipts.snapshot
    record, doubts = snapshot.records[name], []
    for parent in sorted(snapshot.parents[name]):
        if parent not in snapshot.records:
            doubts.append(f"{name} reads from {parent}, of which there is no record")
            continue
        for path, md5 in snapshot.records[parent].outs.items():
            if record.deps.get(path, md5) != md5:
                doubts.append(
                    f"{name} read another version of {path} ({record.deps[path][:8]}) than the one "
                    f"shown ({md5[:8]}); an earlier commit may hold its lineage"
                )
    return doubts + [str(finding) for finding in receipts.findings(name)]
