"""What the benchmarks share. They run inside their own project."""

import os
import subprocess
import sys
import time
from pathlib import Path

BQ = ["ingest@bq", "segment@bq"]
WIKIQA = ["ingest@wikiqa", "segment@wikiqa"]
WIKIQA_3 = [*WIKIQA, "three_class@wikiqa_3"]


def run_stage(name):
    subprocess.run([sys.executable, "-m", "pipeline", name], check=True)


def need(*stages):
    for name in stages:
        if not Path(f"receipts/{name}.json").exists():
            run_stage(name)


def trained_project(*stages):
    """A project with the distilled preset. TRAINED may name one, which saves hours."""
    if given := os.environ.get("TRAINED"):
        return Path(given)
    if not (folder := Path("distilled").resolve()).exists():
        subprocess.run(["pairflow", "init", folder, "--preset", "distilled"], check=True)
    if stages:
        subprocess.run(["dvc", "repro", *stages], cwd=folder, check=True)
    return folder


def timed(work, rounds=1):
    """The median time, and the last result."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return sorted(times)[rounds // 2], result
