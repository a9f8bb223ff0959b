"""`python -m benchmarks.pairs DIR`: what `add --task pairs` gives with no flag.

The figures go to pairs.json. Names after DIR limit it to those datasets.
"""

import csv
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.faqs import write
from pipeline.core.formats import read_json, write_json
from pipeline.core.machine import cores, processor
from pipeline.core.tables import read_about
from pipeline.learning.untrained import untrained_path
from pipeline.readers.records import lines_of

RESULTS = Path(__file__).with_suffix(".json")


def datasets(data):
    """Gives each one's rows by split, and the seed by which the other splits are cut."""

    def tabbed(*place):
        return [row for line in lines_of(*place) if len(row := line.text.split("\t")) == 3]

    with (data / "curai/mqp.csv").open(encoding="utf-8", newline="") as file:
        curai = [row[1:] for row in csv.reader(file)]
    for seed in (1, 2, 3):
        yield f"curai_{seed}", {"train": curai}, seed
    bq = {
        part: tabbed(data / "bq/bq_corpus.zip", f"bq_corpus/{part}.tsv")
        for part in ("train", "dev")
    }
    draw = random.Random(1).sample
    yield "bq_3000", {"train": draw(bq["train"], 3000), "test": draw(bq["dev"], 2000)}, 1
    yield (
        "afqmc",
        {"train": tabbed(data / "afqmc/train.txt"), "test": tabbed(data / "afqmc/dev.txt")},
        1,
    )


def measure(name, splits, seed, root):
    subprocess.run(["pairflow", "init", root], check=True)
    command = ["pairflow", "add", name, "--task", "pairs", "--only", "--seed", str(seed)]
    for split, rows in splits.items():
        write(
            file := root.with_name(f"{name}-{split}.csv"), ["question1", "question2", "label"], rows
        )
        command += [f"--{split}", file]
    started = time.perf_counter()
    for words in (command, ["dvc", "repro"]):
        subprocess.run(words, cwd=root, check=True)
    minutes = round((time.perf_counter() - started) / 60, 1)
    scores = {
        p.parent.name.partition("-")[2]: read_json(p) for p in root.glob("runs/*/metrics.json")
    }
    best = max(scores, key=lambda model: scores[model]["dev"]["accuracy"])
    scores["untrained"] = read_about(root / untrained_path(name), "untrained")["scores"]
    found = {
        model: {split: {s: own[split][s] for s in ("accuracy", "auc")} for split in ("dev", "test")}
        for model, own in sorted(scores.items())
    }
    hardware = f"{processor()}, CPU threads: {cores()}"
    return {"scores": found, "best_on_dev": best, "minutes": minutes, "hardware": hardware}


if __name__ == "__main__":
    for name, splits, seed in datasets(Path(os.environ["PAIRFLOW_DATA"]).resolve()):
        if name in sys.argv[2:] or not sys.argv[2:]:
            figures = measure(name, splits, seed, Path(sys.argv[1], name).resolve())
            write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {name: figures})
