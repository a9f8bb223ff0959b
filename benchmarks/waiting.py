"""What a user waits for on the sample, against another checkout.

    python -m benchmarks.waiting CHECKOUT

It times each side's first `dvc repro` and `pairflow rebuild`, and then this side's `pairflow run`
against its `dvc repro` after one changed param. No Prefect server is configured. The encoders
should be downloaded already, and the machine idle.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from ruamel.yaml import YAML

from pipeline.core.hashing import file_digest
from pipeline.core.machine import cores, processor

ROOT = Path(__file__).resolve().parent.parent
DERIVED, RUN = "sample_wikiqa_3", "sample_bq-mriim"
PAIRFLOW, DVC = [sys.executable, "-m", "pairflow"], [sys.executable, "-m", "dvc"]
ROUNDS = 2
UNSET = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PREFECT_API_URL")


def timed(command, folder):
    """Runs a command with the code that is in its folder."""
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    wall, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    return {"wall_s": wall, "cpu_s": sum(after[:2]) - sum(before[:2])}


def medians(rounds):
    return {key: round(statistics.median(r[key] for r in rounds), 2) for key in rounds[0]}


def compared(**sides):
    """Gives each side's median times, and how many times as long the first takes as the second."""
    first, second = (figures := {name: medians(rounds) for name, rounds in sides.items()}).values()
    return figures | {"ratio": round(first["wall_s"] / second["wall_s"], 2)}


def same_rows(path, *folders):
    first, second = (pq.read_table(folder / path) for folder in folders)
    shared = [name for name in first.column_names if name in second.column_names]
    return first.select(shared).equals(second.select(shared))


def probability_gaps(old, new):
    """Gives the largest difference between the two sides' answers, for each run and baseline."""
    paths = [*new.glob("runs/*/predictions.parquet"), *new.glob("data/cards/*_untrained.parquet")]
    gaps = {}
    for path in sorted(path.relative_to(new) for path in paths):
        a, b = (pq.read_table(side / path)["probabilities"].to_pylist() for side in (old, new))
        gaps[str(path)] = float(np.abs(np.subtract(a, b)).max())
    return gaps


def after_an_edit(project):
    """Each command gets a copy of the project in which DVC has seen every file."""
    rounds, equal = {"run": [], "dvc_repro": []}, True
    for number in range(ROUNDS):
        weights = set()
        for name, command in (("run", [*PAIRFLOW, "run"]), ("dvc_repro", [*DVC, "repro"])):
            copy = shutil.copytree(project, project.with_name(f"{name}-{number}"))
            timed([*DVC, "status"], copy)
            params = YAML().load(copy / "params.yaml")
            params["runs"][RUN]["learning_rate"] = 0.004
            YAML().dump(params, copy / "params.yaml")
            rounds[name].append(timed(command, copy))
            weights.add(file_digest(copy / f"runs/{RUN}/predictions.parquet"))
            shutil.rmtree(copy)
        equal &= len(weights) == 1
    return compared(**rounds) | {"equal": equal}


def main(checkout):
    results = {"hardware": f"{processor()}, {cores()} threads"}

    def note(name, figures):
        results[name] = figures
        print(name, json.dumps(figures), flush=True)

    with TemporaryDirectory() as scratch:
        sides = {"before": Path(scratch, "before"), "now": Path(scratch, "now")}
        for code, project in zip((checkout, ROOT), sides.values(), strict=True):
            timed([*PAIRFLOW, "init", project], code)
        first = {name: [timed([*DVC, "repro"], project)] for name, project in sides.items()}
        note("first_repro", compared(**first) | {"gaps": probability_gaps(*sides.values())})
        note("run_after_an_edit", after_an_edit(sides["now"]))

        # A project's first temporary Prefect server also makes its database.
        for title, count in (("first_rebuild", 1), ("rebuild", ROUNDS)):
            rounds = {name: [] for name in sides}
            for _ in range(count):
                for name, project in sides.items():
                    rounds[name].append(timed([*PAIRFLOW, "rebuild", DERIVED], project))
            equal = same_rows(f"data/pairs/{DERIVED}.parquet", *sides.values())
            note(title, compared(**rounds) | {"equal": equal})
    Path(ROOT, "benchmarks/waiting.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
