"""Which project, commit and data a report is about. All of it comes from the receipts."""

from dataclasses import dataclass
from typing import Any

from pipeline.stages.report.tables import Table, plain

Receipts = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class About:
    project: str | None
    commit: str | None
    """The one that the project stood on when its newest run was scored."""
    time: str | None
    sources: dict[str, str]
    """Each dataset's source."""
    data: Table


def about(receipts: Receipts, cards: dict[str, dict[str, Any]]) -> About:
    scorings = [r for name, r in receipts.items() if name.partition("@")[0].endswith("evaluate")]
    newest: dict[str, Any] = max(scorings, key=lambda receipt: receipt["started"], default={})
    sources, lines = {}, []
    for name, card in cards.items():
        path = f"data/pairs/{name}.parquet"
        sources[name] = _source(path, receipts)
        made = next((r["outputs"][path] for r in receipts.values() if path in r["outputs"]), "")
        rows = (f"{split['rows']:,}" for split in card["splits"].values())
        lines.append(plain(name, sources[name], *rows, made[:8]))
    head = ["dataset", "source", "train rows", "dev rows", "test rows", "fingerprint"]
    note = (
        "A fingerprint is the start of the dataset's hash in dvc.lock. It changes with any row, "
        "so two reports with the same one are about the same data."
    )
    time = f"{newest['started'][:16].replace('T', ' ')} UTC" if newest else None
    data = Table("The data behind this page", head, lines, [note])
    return About(newest.get("project"), newest.get("base_commit"), time, sources, data)


def _source(path: str, receipts: Receipts) -> str:
    """A derived dataset has the source of the one that it was made from."""
    receipt = next((r for r in receipts.values() if path in r["outputs"]), {})
    if "sources" in receipt:
        return ", ".join(source.get("folder") or source["file"] for source in receipt["sources"])
    parents = [read for read in receipt.get("inputs", ()) if read.startswith("data/pairs/")]
    return _source(parents[0], receipts) if parents else "unknown"
