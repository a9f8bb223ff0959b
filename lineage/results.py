"""A project's scores, and their published form."""

import hashlib
import json
import re
from collections.abc import Container
from contextlib import chdir
from itertools import combinations
from pathlib import Path
from typing import Any

from lineage.audit import staleness
from lineage.snapshot import Snapshot
from lineage.status import with_ancestors
from lineage.tools import git
from pipeline.core.declarations import Declaration
from pipeline.core.errors import UserError
from pipeline.core.formats import damaged, read_json, write_json
from pipeline.core.params import NAME_PATTERN, look_up, read_yaml
from pipeline.core.progress import progress, say
from pipeline.features.pretrained.params import PINNED

HEADLINE = ("accuracy", "macro_f1", "weighted_f1", "auc", "map")
FAQ_SCORES = ("p_at_1", "mrr", "hit_at_10")
LABELER = "ewt-labeler"

Entry = dict[str, Any]


def run_scores(root: Path) -> dict[str, dict[str, Any] | None]:
    """Each run's metrics; None for one that has not been scored."""
    runs = [*look_up(read_yaml(root / "params.yaml"), "runs"), *faq_runs(root)]
    paths = {run: root / "runs" / run / "metrics.json" for run in runs}
    return {run: read_scores(path) if path.exists() else None for run, path in paths.items()}


def faq_runs(root: Path) -> list[str]:
    return list(read_yaml(root / "params.yaml").get("faqs") or ())


def read_scores(path: Path) -> dict[str, Any]:
    scores = read_json(path)
    if isinstance(scores, dict) and all(isinstance(scores.get(s), dict) for s in ("dev", "test")):
        return scores
    raise damaged(path, "it has no dev and test scores")


def scoring_stage(run: str, graph: Container[str] = ()) -> str:
    if f"faq_evaluate@{run}" in graph:
        return f"faq_evaluate@{run}"
    return "srl_train" if run == LABELER else f"evaluate@{run}"


def recipe(run: str, graph: dict[str, Declaration], parents: dict[str, set[str]]) -> str:
    """A hash of every param behind a run's scores. Both search engines give the same rows."""
    stages = with_ancestors([scoring_stage(run, graph)], parents)
    params = {key: value for name in stages for key, value in graph[name].params.items()}
    params.pop("retrieval", None)
    text = json.dumps(_unpinned(params), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _unpinned(params: Any) -> Any:
    """To name an encoder's usual commit changes nothing about a run."""
    if not isinstance(params, dict):
        return params
    usual = PINNED.get(str(params.get("name")), "")
    return {k: _unpinned(v) for k, v in params.items() if (k, v) != ("revision", usual)}


def is_current(snapshot: Snapshot, run: str) -> bool:
    """Whether the run's score file is what today's data, params and code made."""
    stage = scoring_stage(run, snapshot.graph)
    for name in with_ancestors([stage], snapshot.parents):
        if name not in snapshot.records or any(staleness(snapshot, name)):
            return False
    return all(snapshot.hash_of(out) == md5 for out, md5 in snapshot.records[stage].outs.items())


def publish(root: Path, name: str) -> Path:
    """Adds the up-to-date runs to the file. The commit that an entry names can reproduce it."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise UserError("A results file's name is made of ASCII letters, digits, _ and -.")
    if git(root, "status", "--porcelain", "--", "dvc.yaml", "dictionaries", "models", "pipeline"):
        raise UserError("The code has uncommitted changes. Commit them, then publish.")
    snapshot, scores = Snapshot(root), run_scores(root)
    if not (current := [run for run in scores if is_current(snapshot, run)]):
        raise UserError("The scores are missing or out of date. Run `dvc repro`, then publish.")
    if left_out := [run for run in scores if run not in current]:
        say(f"Left out, since they are missing or out of date: {', '.join(left_out)}.")
    faqs, stages = faq_runs(root), [scoring_stage(run, snapshot.graph) for run in current]
    if "srl_train" in with_ancestors(stages, snapshot.parents):
        current.append(LABELER)
    fresh = {run: (_faq_entry if run in faqs else _entry)(snapshot, run) for run in current}
    with chdir(root):
        _add_statistics({run: entry for run, entry in fresh.items() if run not in (LABELER, *faqs)})

    path = root / "results" / f"{name}.json"
    merged = {entry["run"]: entry for entry in (read_json(path) if path.exists() else [])}
    for run, entry in fresh.items():
        old = merged.get(run, {})
        if all(old.get(key) == entry[key] for key in ("recipe", "dev", "test")):
            entry["commit"] = old["commit"]
            if "p" in entry:
                entry["p"] = old.get("p", {}) | entry["p"]
        else:  # tests against its earlier predictions no longer hold
            for other in merged.values():
                other.get("p", {}).pop(run, None)
    merged |= fresh
    write_json(path, [merged[run] for run in dict.fromkeys([*scores, *merged]) if run in merged])
    return path


def _entry(snapshot: Snapshot, run: str) -> Entry:
    if run == LABELER:
        stage, scores = "srl_train", read_json(snapshot.root / "runs" / "labeler.json")
        params = {"dataset": "ewt", "model": "labeler"}
    else:
        stage, scores = f"train@{run}", read_json(snapshot.root / "runs" / run / "metrics.json")
        params = snapshot.graph[stage].params[f"runs.{run}"]
    if (receipt := snapshot.receipt(stage)) is None:
        raise UserError(f"The receipt of {stage} is not here. Run `dvc pull`, then publish.")
    threads, precision = receipt["machine"]["threads"], receipt["precision"]
    return {
        "run": run,
        "dataset": params["dataset"],
        "model": params["model"],
        **({"teacher": params["teacher"]} if params.get("teacher") else {}),
        "seeds": receipt["seeds"],
        "dev": scores["dev"],
        "test": scores["test"],
        "commit": git(snapshot.root, "rev-parse", "HEAD"),
        "recipe": recipe(run, snapshot.graph, snapshot.parents),
        "hardware": f"{receipt['device_name']}, {precision}, CPU threads: {threads}",
        "train_s": receipt["duration_s"],
        **({"epochs": receipt["epochs"]} if "epochs" in receipt else {}),
    }


def _faq_entry(snapshot: Snapshot, run: str) -> Entry:
    """Its time is that of all its own stages."""
    scores = read_json(snapshot.root / "runs" / run / "metrics.json")
    receipts = []
    for stage in (name for name in snapshot.graph if name.partition("@")[2] == run):
        if (receipt := snapshot.receipt(stage)) is None:
            raise UserError(f"The receipt of {stage} is not here. Run `dvc pull`, then publish.")
        receipts.append(receipt)
    machine = receipts[0]["machine"]
    return {
        "run": run,
        "dataset": scores["dataset"],
        "model": "faq",
        "seeds": [seed for receipt in receipts for seed in receipt.get("seeds", [])],
        "dev": scores["dev"],
        "test": scores["test"],
        "selection": {key: value for key, value in scores["selection"].items() if key != "trials"},
        "commit": git(snapshot.root, "rev-parse", "HEAD"),
        "recipe": recipe(run, snapshot.graph, snapshot.parents),
        "hardware": f"{machine['processor']}, CPU threads: {machine['threads']}",
        "train_s": round(sum(receipt["duration_s"] for receipt in receipts), 2),
    }


def _add_statistics(entries: dict[str, Entry]) -> None:
    """As the report has them: intervals, spread over seeds, and paired tests of the headline."""
    from pipeline.learning.matcher.params import RunParams
    from pipeline.stages.report.bootstrap import compare, interval, resample
    from pipeline.stages.report.runs import read_run
    from pipeline.stages.report.tables import headline

    params = read_yaml(Path("params.yaml"))["runs"]
    runs = {name: read_run(name, RunParams(**params[name])) for name in entries}
    draws = {name: resample(runs[name].test) for name in progress(runs, "resampling")}
    for name, entry in entries.items():
        scored = [score for score in draws[name].scores if score in entry["test"]]
        entry["intervals"] = {
            score: [round(end, 5) for end in interval(draws[name].scores[score])]
            for score in scored
        }
        if len(entry["seeds"]) > 1:
            entry["spread"] = {score: runs[name].spread(score) for score in scored}
        entry["p"] = {}
    for a, b in progress(list(combinations(entries, 2)), "paired tests"):
        if entries[a]["dataset"] == entries[b]["dataset"]:
            p = compare(draws[a], draws[b], headline(runs[a])).p
            entries[a]["p"][b] = entries[b]["p"][a] = round(p, 4)
