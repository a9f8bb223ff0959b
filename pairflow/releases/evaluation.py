"""Scores a trained model on a user's labelled file."""

from pathlib import Path
from typing import Any

from lineage.kinds.run import Run
from pipeline.compute.params import DeviceName
from pipeline.readers.table.params import Layout


def evaluate_file(
    run: Run, file: Path, layout: Layout, seed: int | None = None, device: DeviceName = "auto"
) -> dict[str, Any]:
    """Gives the keys of a split in metrics.json, and a few more."""
    scores, graded, reading, doubts, known = run.examine(file, layout, seed, device)
    if known:
        doubts.append(f"The model was trained on {known:,} of these rows, which flatters it.")
    if (cut := run.threshold) is not None:
        scores["at_threshold"] = {"threshold": cut, **graded.at(cut)}
    return {"rows": len(graded.hit), **scores, "read_as": reading, "warnings": doubts}
