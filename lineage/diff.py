"""Why two versions of a project give different results."""

from collections.abc import Iterator
from typing import Any

from lineage.changes import Change, recorded_version, row_changes, summarise
from lineage.kinds.find import in_both
from lineage.kinds.run import Run
from lineage.reasons import changed_values
from lineage.recorded import Recorded
from lineage.rivalry import flipped, shared_scores
from lineage.snapshot import CODE, Snapshot
from lineage.status import with_ancestors
from lineage.tools import call
from pipeline.core.errors import UserError

_ENVIRONMENT = (
    "libraries",
    "pretrained",
    "sources",
    "server",
    "device_name",
    "precision",
    "machine",
)
_INCIDENTAL = ("machine.host", "server.url", "server.indices")

Cause = tuple[str, str]
"""Its kind (data, param, code, environment or edit), and what changed."""


def diff(earlier: Recorded, later: Recorded) -> dict[str, Any]:
    old, new = earlier.snapshot, later.snapshot
    for side in (old, new):
        if not side.records:
            raise UserError(f"{side.name} records no run. Commit dvc.lock after `dvc repro`.")
    shared = [name for name in with_ancestors(new.records, new.parents) if name in old.records]
    shared = [name for name in shared if name in new.records]
    moved = [name for name in shared if old.records[name].products != new.records[name].products]
    causes: dict[str, list[Cause]] = {}
    for name in shared:
        above = {
            c for parent in with_ancestors([name], new.parents) for c in causes.get(parent, [])
        }
        if new_causes := [cause for cause in _causes(old, new, name) if cause not in above]:
            causes[name] = new_causes
    scores = {"old": old.scores(), "new": new.scores()}
    runs = in_both(earlier, later)
    shown = {"labeler": ("span_f1",)} | {run.name: run.SCORES for _, run in runs}
    return {
        "old": old.name,
        "new": new.name,
        "scores": [
            {"run": run, "split": split, "score": name, "old": before[split][name], "new": value}
            for run, after in scores["new"].items()
            if (before := scores["old"].get(run))
            for split in ("dev", "test", "traffic")
            if split in before and split in after
            for name, value in after[split].items()
            if name in shown.get(run, ()) and before[split].get(name, value) != value
        ],
        "on_shared_rows": {b.name: _on_shared_rows(a, b) for a, b in runs if _other_rows(a, b)},
        "first_differences": [
            {
                "stage": name,
                "causes": [{"kind": kind, "what": what} for kind, what in listed],
                "outputs_changed": name in moved,
            }
            for name, listed in causes.items()
        ],
        "datasets": {
            name: None if changes is None else summarise(changes)
            for name, changes in dataset_changes(old, new).items()
        },
        "downstream": [name for name in moved if name not in causes],
        "added": [name for name in new.records if name not in old.records],
        "removed": [name for name in old.records if name not in new.records],
        "flipped": {b.name: flipped(a, b) for a, b in runs if b.scoring in moved},
    }


def _other_rows(old: Run, new: Run) -> bool:
    """Says whether the two were scored on different versions of their dataset."""
    before, after = (run.recorded.snapshot.records[run.scoring] for run in (old, new))
    return before.file_under("data/pairs/")[1] != after.file_under("data/pairs/")[1]


def _on_shared_rows(old: Run, new: Run) -> list[dict[str, Any]] | str:
    """Scores both on the rows that both have, or says why they cannot be compared."""
    keys = ("split", "rows", "score", "old", "new")
    try:
        scores = [dict(zip(keys, row, strict=True)) for row in shared_scores(old, new)]
    except UserError as error:
        return str(error)
    return scores or "They have no dev or test row in common."


def _causes(old: Snapshot, new: Snapshot, name: str) -> Iterator[Cause]:
    """What differs at this stage, apart from what other stages hand it."""
    before, after = old.records[name], new.records[name]
    if before.command != after.command:
        yield "code", f"the command, now `{after.command}`"
    if name != "report":  # it lists every run's params, which their own stages answer for
        yield from (("param", change) for change in changed_values(before.params, after.params))
    for path in sorted(before.deps.keys() & after.deps.keys()):
        if before.deps[path] != after.deps[path] and not new.makers(path):
            kind = "code" if path.startswith(CODE) else "data"
            yield from ((kind, file) for file in _changed_files(old, new, path))
    if before.params == after.params:
        for path in sorted(before.deps.keys() ^ after.deps.keys()):
            yield "code", f"dvc.yaml {'adds' if path in after.deps else 'drops'} the input {path}"
    if before.products == after.products:
        return
    receipts = old.receipt(name), new.receipt(name)
    causes: list[Cause] = []
    for side, receipt in zip((old, new), receipts, strict=True):
        for path, md5 in side.records[name].products.items() if receipt else ():
            if receipt and receipt["outputs"].get(path) != md5:
                causes.append(("edit", f"{path} in {side.name} is not what the stage wrote"))
    if all(receipts) and before.params == after.params:
        first, second = ({k: _named(r.get(k)) for k in _ENVIRONMENT} for r in receipts if r)
        changes = changed_values(first, second)
        causes += [
            ("environment", change) for change in changes if not change.startswith(_INCIDENTAL)
        ]
    yield from causes
    if not causes and (before.deps, before.params) == (after.deps, after.params):
        known = "nothing that the receipts record" if all(receipts) else "receipts are not pulled"
        known = known if new.graph[name].has_receipt else "the stage writes no receipt"
        yield "environment", f"the same inputs gave other outputs ({known})"


def _named(value: Any) -> Any:
    """Lists of files or models, by name."""
    if not isinstance(value, list):
        return value
    return {v.get("name") or v.get("file"): v.get("revision") or v.get("sha256") for v in value}


def _changed_files(old: Snapshot, new: Snapshot, path: str) -> list[str]:
    """dvc.lock names a folder; git can tell which of its files."""
    commits = [side.commit for side in (old, new) if side.commit]
    command = ("git", "--literal-pathspecs", "diff", "--name-only", "--relative", "-z", *commits)
    inside = (new.root / path).resolve().is_relative_to(new.root.resolve())
    listed = call(new.root, *command, "--", path).decode() if inside else ""
    return [file for file in listed.split("\0") if file] or [path]


def dataset_changes(old: Snapshot, new: Snapshot) -> dict[str, list[Change] | None]:
    """Lists the changed rows of each dataset that both have built; None if one is not pulled."""
    changes: dict[str, list[Change] | None] = {}
    for name, stage in new.datasets.items():
        path = f"data/pairs/{name}.parquet"
        records = old.records.get(old.datasets.get(name, "")), new.records.get(stage)
        if records[0] and records[1] and records[0].outs.get(path) != records[1].outs.get(path):
            before, after = recorded_version(old, name), recorded_version(new, name)
            changes[name] = row_changes(name, before, after) if before and after else None
    return changes
