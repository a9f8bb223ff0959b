"""A project's scores, and their published form."""

import hashlib
import json
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from lineage.checks.finding import OTHER_CODE, UNCHECKED
from lineage.checks.receipts import Receipts
from lineage.checks.result import refuse, require_sound, with_receipts
from lineage.freshness import is_stale
from lineage.kinds.find import runs_of
from lineage.kinds.pairs import training_facts
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.status import with_ancestors
from pipeline.core.declarations import Declaration
from pipeline.core.formats import damaged, read_json
from pipeline.features.pretrained.params import PINNED
from pipeline.migration import migrate_params
from pipeline.wiring import without_empty

LABELER, _LABELER_SCORES = "ewt-labeler", "runs/labeler.json"
REFERENCE = "pairflow/reference"
"""Holds the results that ship with pairflow, apart from the project's own in results/."""
SPLITS = ("dev", "test", "traffic")

Entry = dict[str, Any]


def run_scores(root: Path) -> dict[Run, dict[str, Any] | None]:
    """Reads and checks each run's metrics; None for one that has not been scored.

    Scores lie in git, so a clone that lacks the other files still gets them, with a warning.
    """
    scores: dict[Run, dict[str, Any] | None] = dict.fromkeys(runs_of(Recorded(root)))
    for run in scores:
        if (path := root / scores_path(run.name)).exists():
            scores[run] = read_scores(path)
            require_sound(run, tolerated=(UNCHECKED, OTHER_CODE))
            if (baseline := f"untrained@{run.dataset}") in run.recorded.snapshot.records:
                refuse(baseline, Receipts(run.recorded.snapshot).findings(baseline))
    return scores


def scores_path(run: str) -> str:
    return _LABELER_SCORES if run == LABELER else f"runs/{run}/metrics.json"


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
    scores = scores_path(run)
    stages = with_ancestors([name for name in graph if scores in graph[name].outs], parents)
    params = {key: value for name in stages for key, value in graph[name].params.items()}
    params.pop("retrieval", None)  # both search engines give the same rows
    params.pop("checks", None)
    return dict(_unpinned(params))


def digest(params: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(params, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _unpinned(params: Any) -> Any:
    """Drops each `revision` that names an encoder's usual commit, and so changes nothing."""
    if not isinstance(params, dict):
        return params
    usual = PINNED.get(str(params.get("name")), "")
    return {k: _unpinned(v) for k, v in params.items() if (k, v) != ("revision", usual)}


def current_runs(runs: list[Run]) -> list[Run]:
    """Chooses the runs whose score files are what today's data, params and code made."""

    def is_current(run: Run) -> bool:
        snapshot = run.recorded.snapshot
        if any(
            is_stale(snapshot, name) for name in with_ancestors([run.scoring], snapshot.parents)
        ):
            return False
        outputs = snapshot.records[run.scoring].outs
        return all(snapshot.hash_of(path) == md5 for path, md5 in outputs.items())

    return list(filter(is_current, runs))


def is_checkout(root: Path) -> bool:
    """Says whether this is pairflow's own repository, whose results/ are the reference results."""
    return (root / "results/claims.yaml").exists() and not (root / REFERENCE).exists()


def own_files(root: Path) -> list[str]:
    """Lists the files that the project has published."""
    return [] if is_checkout(root) else _files(root, "results")


def reference_files(root: Path) -> list[str]:
    """Lists the files of results that came with pairflow."""
    return _files(root, "results" if is_checkout(root) else REFERENCE)


def entry_of(run: Run) -> Entry:
    """Gives what results/ says of a run, but for its commit and its paired tests."""
    return _entry(run.recorded, run.name, run.published()) | run.statistics()


def labeler_entry(recorded: Recorded) -> Entry:
    about = {"dataset": "ewt", "model": "labeler"} | training_facts(recorded.receipt("srl_train"))
    return _entry(recorded, LABELER, about)


def _entry(recorded: Recorded, run: str, about: Entry) -> Entry:
    snapshot = recorded.snapshot
    scores = json.loads(snapshot.read(path := scores_path(run)) or b"")
    ran = {n: replace(snapshot.graph[n], params=r.params) for n, r in snapshot.records.items()}
    return {
        "run": run,
        **about,
        **{split: scores[split] for split in SPLITS if split in scores},
        "recipe": recipe(run, snapshot.graph | ran, snapshot.parents),
        "sha256": Receipts(snapshot).seal(with_receipts(recorded, snapshot.makers(path)[0])),
    }


def _files(root: Path, folder: str) -> list[str]:
    return [f"{folder}/{path.name}" for path in sorted((root / folder).glob("*.json"))]
