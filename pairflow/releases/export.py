"""Takes a run out of its project, as a folder with its card and its lineage."""

from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.checks.finding import OTHER_CODE
from lineage.checks.result import require_sound
from lineage.kinds.find import find_run
from lineage.kinds.run import Run
from lineage.releases import recorded_at
from lineage.tools import git
from lineage.trace import trace
from pairflow.datasets.export import TABLE_SUFFIXES, keep_private, note_export
from pairflow.projects.folders import drafted, require_empty
from pairflow.releases.card import model_card
from pairflow.releases.finding import chosen_cut
from pairflow.releases.requirements import write_requirements
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json

_OF_THIS_SITE = (("machine", "host"), ("server", "url"))
"""Receipts name these, and an export that leaves the house does not."""


def export_run(
    root: Path,
    name: str,
    folder: Path,
    revision: str | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    int8: bool = False,
) -> Run:
    recorded = recorded_at(root, name, revision)
    if name in recorded.snapshot.datasets:
        raise UserError(f"{name} is a dataset. Name a file ending in {', '.join(TABLE_SUFFIXES)}.")
    run = find_run(name, recorded)
    require_empty(folder)
    require_sound(run, tolerated=(OTHER_CODE,))
    lineage = trace(recorded.snapshot, f"runs/{name}/metrics.json")
    for receipt in filter(None, (stage["receipt"] for stage in lineage["stages"].values())):
        for part, key in _OF_THIS_SITE:
            receipt.get(part, {}).pop(key, None)
    keep_private(recorded, run.scoring, folder)
    note_export(root, folder)
    head = recorded.snapshot.commit or git(root, "rev-parse", "HEAD")
    with drafted(folder) as draft, TemporaryDirectory() as scratch:
        run = run.in_int8(Path(scratch)) if int8 else run
        run.write(draft, cut := chosen_cut(run, threshold, precision))
        write_requirements(draft)
        write_json(draft / "lineage.json", lineage | {"head": head})
        (draft / "README.md").write_text(model_card(run, lineage, cut), encoding="utf-8")
    return run
