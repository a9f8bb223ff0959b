"""A project's scores, and their published form."""

import hashlib
import json
import re
from functools import reduce
from itertools import groupby
from pathlib import Path
from typing import Any

from lineage.audit import staleness
from lineage.kinds.find import runs_of
from lineage.kinds.pairs import training_facts
from lineage.kinds.run import Run
from lineage.published import keeps_figures
from lineage.recorded import Recorded
from lineage.status import with_ancestors
from lineage.tools import git
from pipeline.core.declarations import Declaration
from pipeline.core.errors import UserError
from pipeline.core.formats import damaged, read_json, write_json
from pipeline.core.params import NAME_PATTERN
from pipeline.core.progress import say
from pipeline.features.pretrained.params import PINNED
from pipeline.migration import migrate_params
from pipeline.wiring import without_empty

LABELER, _LABELER_SCORES = "ewt-labeler", "runs/labeler.json"

Entry = dict[str, Any]


def run_scores(root: Path) -> dict[Run, dict[str, Any] | None]:
    """Reads each run's metrics; None for one that has not been scored."""
    paths = {run: root / "runs" / run.name / "metrics.json" for run in runs_of(Recorded(root))}
    return {run: read_scores(path) if path.exists() else None for run, path in paths.items()}


def read_scores(path: Path) -> dict[str, Any]:
    scores = read_json(path)
    if isinstance(scores, dict) and all(isinstance(scores.get(s), dict) for s in ("dev", "test")):
        return scores
    raise damaged(path, "it has no dev and test scores")


def recipe(run: str, graph: dict[str, Declaration], parents: dict[str, set[str]]) -> str:
    """Hashes every choice behind a run's scores. Any release's graph gives the same hash."""
    choices: dict[str, Any] = {}
    for path, value in sorted(params_behind(run, graph, parents).items()):
        *sections, key = path.split(".")
        reduce(lambda outer, name: outer.setdefault(name, {}), sections, choices)[key] = value
    choices = migrate_params(choices)
    for entry in choices.get("runs", {}).values():
        entry.pop("vectors", None)  # the entry under `vectors` tells, whether named or by default
    return digest(without_empty(choices))


def params_behind(
    run: str, graph: dict[str, Declaration], parents: dict[str, set[str]]
) -> dict[str, Any]:
    """Gives the params of a run's stages by dotted path, less those that change no score."""
    scores = _LABELER_SCORES if run == LABELER else f"runs/{run}/metrics.json"
    stages = with_ancestors([name for name in graph if scores in graph[name].outs], parents)
    params = {key: value for name in stages for key, value in graph[name].params.items()}
    params.pop("retrieval", None)  # both search engines give the same rows
    return dict(_unpinned(params))


def digest(params: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(params, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _unpinned(params: Any) -> Any:
    """Drops each `revision` that names an encoder's usual commit, and so changes nothing."""
    if not isinstance(params, dict):
        return params
    usual = PINNED.get(str(params.get("name")), "")
    return {k: _unpinned(v) for k, v in params.items() if (k, v) != ("revision", usual)}


def is_current(run: Run) -> bool:
    """Whether the run's score file is what today's data, params and code made."""
    snapshot, stage = run.recorded.snapshot, run.scoring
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
    scores = run_scores(root)
    if not (current := [run for run in scores if is_current(run)]):
        raise UserError("The scores are missing or out of date. Run `dvc repro`, then publish.")
    if left_out := [run.name for run in scores if run not in current]:
        say(f"Left out, since they are missing or out of date: {', '.join(left_out)}.")
    recorded = current[0].recorded
    fresh = {run.name: _entry(recorded, run.name, run.published(), scores[run]) for run in current}
    if "srl_train" in with_ancestors([run.scoring for run in current], recorded.snapshot.parents):
        about = {"dataset": "ewt", "model": "labeler"} | training_facts(
            recorded.receipt("srl_train")
        )
        fresh[LABELER] = _entry(recorded, LABELER, about, read_json(root / _LABELER_SCORES))
    for kind, runs in groupby(current, lambda run: type(run)):
        for run, statistics in kind.statistics(root, [one.name for one in runs]).items():
            fresh[run] |= statistics

    path = root / "results" / f"{name}.json"
    merged = {entry["run"]: entry for entry in (read_json(path) if path.exists() else [])}
    for run, entry in fresh.items():
        old = merged.get(run, {})
        if old.get("recipe") == entry["recipe"] and keeps_figures(entry, old):
            entry["commit"] = old["commit"]
            if "p" in entry:
                entry["p"] = old.get("p", {}) | entry["p"]
        else:  # tests against its earlier predictions no longer hold
            for other in merged.values():
                other.get("p", {}).pop(run, None)
    merged |= fresh
    order = dict.fromkeys([*(run.name for run in scores), *merged])
    write_json(path, [merged[run] for run in order if run in merged])
    return path


def _entry(recorded: Recorded, run: str, about: Entry, scores: Any) -> Entry:
    made = recipe(run, recorded.snapshot.graph, recorded.snapshot.parents)
    origin = {"commit": git(recorded.root, "rev-parse", "HEAD"), "recipe": made}
    splits = {split: scores[split] for split in ("dev", "test", "traffic") if split in scores}
    return {"run": run, **about, **splits, **origin}
