"""A project's scores, and their published form."""

import json
import re
from pathlib import Path
from typing import Any

from lineage.tools import dvc, git
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json, write_json
from pipeline.core.params import NAME_PATTERN, look_up, read_yaml

HEADLINE = ("accuracy", "macro_f1", "weighted_f1", "auc", "map")


def run_scores(root: Path) -> dict[str, dict[str, Any] | None]:
    """Each run's metrics; None for one that has not been scored."""
    runs = look_up(read_yaml(root / "params.yaml"), "runs")
    paths = {run: root / "runs" / run / "metrics.json" for run in runs}
    return {run: read_json(path) if path.exists() else None for run, path in paths.items()}


def publish(root: Path, name: str) -> Path:
    """Scores are published only if the commit that they name can reproduce them."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise UserError("A results file's name is made of ASCII letters, digits, _ and -.")
    if git(root, "status", "--porcelain", "--", "dvc.yaml", "dictionaries", "models", "pipeline"):
        raise UserError("The code has uncommitted changes. Commit them, then publish.")
    runs = look_up(read_yaml(root / "params.yaml"), "runs")
    scored = {run: metrics for run, metrics in run_scores(root).items() if metrics}
    targets = [f"evaluate@{run}" for run in scored]
    if not scored or json.loads(dvc(root, "status", "--json", "--with-deps", *targets)):
        raise UserError("The scores are missing or out of date. Run `dvc repro`, then publish.")
    commit = git(root, "rev-parse", "HEAD")

    def entry(run: str, dataset: str, model: str, stage: str, scores: Any) -> dict[str, Any]:
        receipt = read_json(root / "receipts" / f"{stage}.json")
        threads, precision = receipt["machine"]["threads"], receipt["precision"]
        return {
            "run": run,
            "dataset": dataset,
            "model": model,
            "seeds": receipt["seeds"],
            "dev": scores["dev"],
            "test": scores["test"],
            "commit": commit,
            "hardware": f"{receipt['device_name']}, {precision}, CPU threads: {threads}",
            "train_s": receipt["duration_s"],
        }

    entries = [
        entry(run, runs[run]["dataset"], runs[run]["model"], f"train@{run}", metrics)
        for run, metrics in scored.items()
    ]
    if any(runs[run]["needs"]["srl"].startswith("data/") for run in scored):
        labeler = read_json(root / "runs" / "labeler.json")
        entries.append(entry("ewt-labeler", "ewt", "labeler", "srl_train", labeler))
    write_json(path := root / "results" / f"{name}.json", entries)
    return path
