"""Adds a project's scores to a file of results/."""

import re
from itertools import combinations
from pathlib import Path

from lineage.checks.finding import OTHER_CODE, UNCHECKED
from lineage.checks.result import refuse, require_sound
from lineage.kinds.find import runs_of
from lineage.published import Published, keeps_figures
from lineage.recorded import Recorded
from lineage.results import LABELER, current_runs, entry_of, is_checkout, labeler_entry
from lineage.status import with_ancestors
from lineage.tools import git
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json, write_json
from pipeline.core.params import NAME_PATTERN
from pipeline.core.progress import progress, say


def publish(root: Path, name: str) -> Path:
    """Adds the up-to-date runs to the file. The commit that an entry names has their code."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise UserError("A results file's name is made of ASCII letters, digits, _ and -.")
    if git(root, "status", "--porcelain", "--", "dvc.yaml", "dictionaries", "models", "pipeline"):
        raise UserError("The code has uncommitted changes. Commit them, then publish.")
    runs = runs_of(recorded := Recorded(root))
    if not (current := current_runs(runs)):
        raise UserError("The scores are missing or out of date. Run `dvc repro`, then publish.")
    if left_out := [run.name for run in runs if run not in current]:
        say(f"Left out, since they are missing or out of date: {', '.join(left_out)}.")
    for run in current:
        require_sound(run)
    fresh = {run.name: entry_of(run) for run in progress(current, "resampling")}
    if "srl_train" in with_ancestors([run.scoring for run in current], recorded.snapshot.parents):
        fresh[LABELER] = labeler_entry(recorded)
    for first, second in progress(list(combinations(current, 2)), "paired tests"):
        if first.dataset == second.dataset and (p := first.p_against(second)) is not None:
            fresh[first.name]["p"][second.name] = fresh[second.name]["p"][first.name] = p

    path, head = root / "results" / f"{name}.json", git(root, "rev-parse", "HEAD")
    entries = {entry["run"]: entry for entry in (read_json(path) if path.exists() else [])}
    published, changed = Published(root), set()
    for run_name, entry in fresh.items():
        old = entries.get(run_name, {})
        same_record = old.get("sha256") == entry["sha256"]
        kept = same_record and not published.commit_fault(old, recorded)
        entry["commit"] = old["commit"] if kept else head
        if old.get("recipe") != entry["recipe"] or not keeps_figures(entry, old):
            changed.add(run_name)
        elif "p" in entry:
            entry["p"] = old.get("p", {}) | entry["p"]
    others = [run_name for run_name in entries if run_name not in fresh]
    entries |= fresh
    for run_name, entry in entries.items():  # tests against earlier predictions no longer hold
        for rival in list(entry.get("p", {})):
            if rival not in entries or (rival in changed and run_name in others):
                del entry["p"][rival]
    if others and not is_checkout(root):
        findings = published.check(f"results/{name}.json", entries, others)
        refuse(f"results/{name}.json", findings, tolerated=(UNCHECKED, OTHER_CODE))
    order = dict.fromkeys([*(run.name for run in runs), *entries])
    write_json(path, [entries[run_name] for run_name in order if run_name in entries])
    return path
