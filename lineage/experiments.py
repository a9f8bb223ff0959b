"""DVC's experiments as a short table: what differs, and then the headline score."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lineage.checks.result import check_result
from lineage.kinds.find import runs_of
from lineage.recorded import Recorded
from lineage.results import scores_path
from lineage.tools import DVC, call
from pipeline.core.progress import progress
from pipeline.learning.differences import flattened

Row = dict[str, Any]


def experiments(root: Path, options: Sequence[str] = ()) -> list[Row]:
    """Gives a row for each run of each version that `dvc exp show` lists with these options.

    Where the scores of only some runs differ between the versions, it leaves the others out.
    """
    table = call(root, *DVC, "exp", "show", "--csv", *options).decode()
    listed = list(csv.DictReader(io.StringIO(table)))
    versions = [Recorded(root, None if row["rev"] == "workspace" else row["rev"]) for row in listed]
    params = _varying([_entries(version.snapshot.params) for version in versions])
    scored = [{run.name: run for run in runs_of(version) if run.is_scored} for version in versions]
    hashes = [
        {n: {n: v.hash_of(scores_path(n))} for n in runs}
        for v, runs in zip(versions, scored, strict=True)
    ]
    changed = _varying(hashes)[0].keys()
    rows, base = [], dict[str, str]()
    for n, (row, version) in enumerate(zip(listed, progress(versions, "reading"), strict=True)):
        sources = _sources(version)
        base = base if row["Experiment"] else sources
        files = [path for path, md5 in sources.items() if base.get(path, md5) != md5]
        opening = {"experiment": row["Experiment"] or row["rev"], **params[n], "files": files}
        runs = [run for name, run in scored[n].items() if name in changed or not changed]
        if (state := row.get("State", "")) not in ("", "Success") or not runs:
            rows.append(opening | {"note": state.lower() or "not scored"})
            continue
        for run in runs:
            if findings := check_result(run):
                rows.append(opening | {"run": run.name, "note": findings[0].cause})
            else:
                rows.append(opening | {"run": run.name} | run.headline())
    return rows


def _entries(params: dict[str, Any]) -> dict[str, Row]:
    """Groups the params by the entry that they belong to, such as one run or one dataset."""
    entries: dict[str, Row] = defaultdict(dict)
    for key, value in flattened(params):
        entries[".".join(key.split(".")[:2])][key] = value
    return entries


def _varying(versions: list[dict[str, Row]]) -> list[Row]:
    """Gives each version's values of the keys that differ between those that have their entry."""
    keys: dict[str, str] = {}
    for name in dict.fromkeys(name for version in versions for name in version):
        first, *others = entries = [version[name] for version in versions if name in version]
        for key in (key for entry in entries for key in entry):
            keys |= {key: name} if any(o.get(key) != first.get(key) for o in others) else {}
    return [{key: v.get(name, {}).get(key) for key, name in keys.items()} for v in versions]


def _sources(version: Recorded) -> dict[str, str]:
    """Gives the hashes of the data and code that the recorded stages read, and none wrote."""
    snapshot = version.snapshot
    read = {path: md5 for record in snapshot.records.values() for path, md5 in record.deps.items()}
    return {path: md5 for path, md5 in read.items() if not snapshot.makers(path)}
