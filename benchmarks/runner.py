"""Runs ours, then the peer, each in a new process on the same cores."""

import json
import multiprocessing
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from pipeline.core.machine import cores, peak_memory_mb, processor
from pipeline.wiring import write_wiring

ROOT = Path(__file__).resolve().parent.parent
RESULTS, WORK = ROOT / "benchmarks/results.json", ROOT / ".pairflow/bench"
MODULES = {
    **{name: name for name in ("wordnet", "retrieval", "srl", "segment", "predict")},
    "student": "student",
    "srl_single_pass": "single_pass",
    "segment_distinct": "segment",
    **{f"train_{model}": "training" for model in ("maii", "msmm", "esim")},
}


def call(name, function, *arguments):
    """In the new process."""
    os.chdir(WORK)
    result = getattr(import_module(f"benchmarks.{MODULES[name]}"), function)(name, *arguments)
    return result, peak_memory_mb()


def apart(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def lay_out():
    """A project with the tables preset. Its data stays from one call to the next."""
    for part in ("dictionaries", "models", "pipeline"):
        shutil.rmtree(WORK / part, ignore_errors=True)
        shutil.copytree(ROOT / part, WORK / part)
    for part in (".dvcignore", "dvc.yaml"):
        shutil.copy(ROOT / part, WORK)
    shutil.copy(ROOT / "presets/tables.yaml", WORK / "params.yaml")
    write_wiring(WORK)


def main(arguments):
    names = [name for name in arguments if name != "--prepare"] or list(MODULES)
    if unknown := set(names) - set(MODULES):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from {', '.join(MODULES)}.")
    lay_out()
    disagreeing = []
    for name in names:
        apart(name, "prepare")
        if "--prepare" in arguments:
            continue
        (ours_s, ours), peak = apart(name, "ours")
        (peer_s, peer), _ = apart(name, "peer")
        (agree, facts), _ = apart(name, "compare", ours, peer)
        figures = {"ours_s": ours_s, "peer_s": peer_s, "ratio": peer_s / ours_s, "peak_mb": peak}
        entry = {key: round(value, 3) for key, value in figures.items()} | {"agree": agree, **facts}
        entry["hardware"] = f"{processor()}, {cores()} threads"
        print(name, json.dumps(entry), flush=True)
        earlier = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        RESULTS.write_text(json.dumps(earlier | {name: entry}, indent=1) + "\n")
        disagreeing += [] if agree else [name]
    if disagreeing:
        sys.exit(f"The outputs disagree: {', '.join(disagreeing)}.")
