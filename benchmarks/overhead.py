"""A small project after an append, against the first release, which is commit 2f986d3.

Each side is a project of its own release, made by its `add` from AFQMC's first 5,000 pairs, with
ESIM. It is built, gets 250 more pairs, and is then timed as it is brought up to date.
The first release has no `append`, so its file is replaced. `overhead` times `dvc repro`, and
`overhead_run` times `pairflow run`, with the start of its Prefect server.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.runner import ROOT
from pipeline.core.formats import read_json
from pipeline.core.hashing import Hasher
from pipeline.core.params import read_yaml
from tests.support import Project, released_code

FOLDER, PAIRS, MORE, RUN = Path("overhead").resolve(), 5000, 250, "mine-esim"
COMMANDS = {"overhead": ["dvc", "repro"], "overhead_run": ["pairflow", "run"]}
ADD = ["pairflow", "add", "mine", "--task", "pairs", "--model", "esim", "--train"]


def prepare(name):
    """A project is made again only when its code has changed."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    lines = Path(os.environ["PAIRFLOW_DATA"], "afqmc/train.txt").read_bytes().splitlines(True)
    FOLDER.mkdir(exist_ok=True)
    parts = {
        "first": lines[:PAIRS],
        "more": lines[PAIRS : PAIRS + MORE],
        "all": lines[: PAIRS + MORE],
    }
    for part, rows in parts.items():
        (FOLDER / f"{part}.tsv").write_bytes(b"".join(rows))
    release = FOLDER / "release"
    for side, code in (("peer", release), ("ours", ROOT)):
        project, stamp = Project(FOLDER / side), FOLDER / f"{side}.stamp"
        state = "" if side == "peer" else code_state()
        if stamp.exists() and stamp.read_text() == state:
            continue
        shutil.rmtree(project.root, ignore_errors=True)
        if not code.exists():
            released_code(release)
        Project(code).call(sys.executable, "-m", "pairflow", "init", project.root)
        project.call(*ADD, FOLDER / "first.tsv", "--only")
        if side == "ours":
            project.set("untrained", None)  # the first release has no such baseline
        project.call("pairflow", "run")  # which also makes Prefect's database
        project.commit()
        if side == "ours":
            project.call("pairflow", "append", "mine", FOLDER / "more.tsv")
        else:
            project.call(*ADD, FOLDER / "all.tsv", "--replace")
        stamp.write_text(state)


def code_state():
    hash_of = Hasher(ROOT)
    return " ".join(
        map(hash_of, ("dvc.yaml", "flows", "lineage", "models", "pairflow", "pipeline"))
    )


def measure(name, side):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    folder = FOLDER / "timed"
    shutil.rmtree(folder, ignore_errors=True)
    project = Project(FOLDER / side).copy(folder)
    project.call("dvc", "status")  # DVC hashes a copy's files anew, which the user's would not need
    started = time.perf_counter()
    subprocess.run(COMMANDS[name], cwd=folder, check=True, capture_output=True)
    seconds = time.perf_counter() - started
    return seconds, {
        "train_s": read_json(folder / f"receipts/train@{RUN}.json")["duration_s"],
        "rows": len(project.rows("data/pairs/mine.parquet")),
        "params": read_yaml(folder / "params.yaml")["runs"][RUN],
    }


def ours(name):
    return measure(name, "ours")


def peer(name):
    return measure(name, "peer")


def compare(name, ours, peer):
    """Both must have trained the same model, for as long, on as many rows."""
    agree = ours["params"] == peer["params"] and abs(ours["rows"] - peer["rows"]) < MORE / 10
    return agree, {
        "rows": ours["rows"],
        "train_s": ours["train_s"],
        "peer_train_s": peer["train_s"],
    }
