"""Runs a stage again in a scratch folder, and compares what it writes with the record."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.snapshot import CODE, Snapshot
from lineage.tools import stages_path
from pipeline.core.declarations import is_address
from pipeline.core.formats import read_json
from pipeline.core.hashing import IGNORE_FILE, Hasher
from pipeline.core.params import read_yaml
from pipeline.core.progress import say
from pipeline.core.tracking import TRACKERS
from pipeline.learning.differences import differences, flattened

_SETTING = ("libraries", "device_name", "precision", "machine")
_FACTS = ("settings", "seeds", "rows", "options", "epochs", "caveats", "pretrained")
"""The fields of a receipt that a replay must give again."""


def replay(snapshot: Snapshot, name: str) -> list[tuple[str, str]]:
    """Lists each output or receipt that differs, with what is known of the cause."""
    stage, receipt = snapshot.graph[name], snapshot.receipt(name) or {}
    (base := snapshot.root / ".pairflow").mkdir(exist_ok=True)
    say(f"Replaying {name}…")
    with TemporaryDirectory(prefix="replay-", dir=base) as scratch:
        folder = Path(scratch)
        for path in (*CODE, "dvc.yaml", "params.yaml", *_variable_files(snapshot)):
            _copy(snapshot.root / path, folder / path)
        (folder / stage.folder).mkdir(parents=True, exist_ok=True)
        for path in (*stage.deps, *stage.param_files):
            if ".." in Path(path).parts:
                return [(name, f"it cannot be replayed: give {path} as an absolute path")]
            if not (folder / path).exists() and not is_address(path):
                _copy(snapshot.root / path, folder / path)
        for above in {
            parent for path in (*stage.deps, *stage.outs) for parent in Path(path).parents
        }:
            rules = above / IGNORE_FILE
            if not rules.is_absolute() and (snapshot.root / rules).is_file():
                _copy(snapshot.root / rules, folder / rules)
        # Sums over threads round differently, so it gets as many as it had.
        threads = {"OMP_NUM_THREADS": str(receipt["machine"]["threads"])} if receipt else {}
        if subprocess.run(
            stage.command,
            shell=True,  # as DVC runs it
            cwd=folder / stage.folder,
            env=os.environ | dict.fromkeys(TRACKERS, "") | {"PATH": stages_path()} | threads,
            stdout=sys.stderr,
        ).returncode:
            return [(name, "its replay failed, as the lines above show")]
        hash_of, again = Hasher(folder), read_json(folder / stage.receipt) if receipt else {}
        then, now = (dict(flattened({k: r.get(k) for k in _SETTING})) for r in (receipt, again))
        changes = [
            f"{key} was {then.get(key)}, now {now[key]}" for key in now if now[key] != then.get(key)
        ]
        why = "; ".join(c for c in changes if not c.startswith("machine.host"))
        outputs = [
            (path, f"a replay of {name} wrote other bytes ({why or 'in the same environment'})")
            for path, md5 in snapshot.records[name].products.items()
            if hash_of(path) != md5
        ]
    # No two kinds of device train to the very same weights.
    facts = (*_FACTS, "device") if "epochs" in again else _FACTS
    stated, replayed = ({key: r.get(key) for key in facts} for r in (receipt, again))
    return outputs or [(stage.receipt, f"{d}, by a replay") for d in differences(stated, replayed)]


def _variable_files(snapshot: Snapshot) -> list[str]:
    listed = read_yaml(snapshot.root / "dvc.yaml").get("vars", [])
    return [entry.partition(":")[0] for entry in listed if isinstance(entry, str)]


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copyfile(source, target)
