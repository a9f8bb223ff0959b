"""A diff in words."""

from collections.abc import Iterator
from typing import Any

from lineage.changes import summary_lines

_EXAMPLES = 3


def describe(found: dict[str, Any]) -> Iterator[str]:
    yield f"From {found['old']} to {found['new']}"
    yield "\nScores:" if found["scores"] else "\nNo score changed."
    yield from (f"  {one['run']} {_change(one)}" for one in found["scores"])
    for run, shared in found["on_shared_rows"].items():
        yield f"\n{run}'s rows have changed. On those that both versions have:"
        if isinstance(shared, str):
            yield f"  {shared}"
        else:
            yield from (f"  {_change(one)}, {one['rows']:,} rows" for one in shared)
    yield "\nFirst differences:" if found["first_differences"] else "\nNo shared stage differs."
    for one in found["first_differences"]:
        yield f"  {one['stage']}{'' if one['outputs_changed'] else ' (its outputs are the same)'}"
        yield from (f"    {cause['kind']}: {cause['what']}" for cause in one["causes"])
    titles = {"downstream": "Changed in consequence", "added": "Added", "removed": "Removed"}
    yield from (f"{title}: {', '.join(found[key])}" for key, title in titles.items() if found[key])
    for name, summary in found["datasets"].items():
        yield f"\nThe dataset {name}:"
        yield from summary_lines(summary) if summary else ["Its rows are not pulled."]
    for run, flipped in found["flipped"].items():
        if flipped is None:
            yield f"\n{run}: `dvc fetch --all-commits` brings the predictions to compare."
            continue
        counts = f"{len(flipped['rows']):,} of {flipped['compared']:,} test predictions flipped"
        ways = f"{flipped['now_right']:,} are now right, and {flipped['now_wrong']:,} now wrong"
        yield f"\n{run}: {counts}; {ways}."
        for flip in flipped["rows"][:_EXAMPLES]:
            label, old, new = (f"{flip[key]!r:.42}" for key in ("label", "old", "new"))
            texts = (
                f"{flip[key]!r:.70}" for key in ("left", "right") if flip[key] != flip["label"]
            )
            yield f"  row {flip['row']}, label {label}, {old} → {new}: {' | '.join(texts)}"


def _change(one: dict[str, Any]) -> str:
    figures = f"{one['old']:.4f} → {one['new']:.4f} ({one['new'] - one['old']:+.4f})"
    return f"{one['split']} {one['score']}: {figures}"
