"""`python -m benchmarks.real_faqs DIR`: small FAQs, scored on questions that they have never seen.

It does as a user does: `add`, `append --traffic`, `dvc repro`, `evaluate` and `threshold`. The
figures go to real_faqs.json. Names after DIR limit it to those FAQs.
"""

import csv
import json
import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.faqs import write
from pairflow.projects.repro import repro
from pipeline.core.formats import read_json, write_json
from pipeline.core.machine import describe

RESULTS = Path(__file__).with_suffix(".json")
NO_ANSWER = "NO_NODES_DETECTED"
LARGER = ["--encoder", "sentence-transformers/all-mpnet-base-v2"]
HEADER = ["question", "answer"]


@dataclass
class Faq:
    rows: list
    asked: list
    traffic: list = field(default_factory=list)
    flags: list = field(default_factory=list)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def first_five(rows):
    found = defaultdict(list)
    for row in rows:
        found[row[1]].append(row)
    return [row for own in found.values() for row in own[:5]]


def faqs(data):
    entries = {row[0]: row[1:3] for row in rows_of(data / "covid_faq/faq.csv")}
    asked = [(text, entries[key][1]) for text, key in rows_of(data / "covid_faq/asked.csv")]
    yield "covid_faq", Faq(list(entries.values()), asked)
    for bot in ("sofmattress", "curekart"):
        rows, real = (rows_of(data / f"hint3/{bot}_{part}.csv") for part in ("train", "test"))
        yield bot, Faq(rows, real)
        yield f"{bot}_larger", Faq(rows, real, flags=LARGER)
        yield f"{bot}_traffic", Faq(rows, real[1::2], real[::2])
    for code in ("de", "it", "tr", "ar", "ja"):
        rows, asked = (rows_of(data / f"xsid/{code}_{part}.csv") for part in ("valid", "test"))
        yield f"xsid_{code}", Faq(first_five(rows), asked)
    clinc = json.loads((data / "clinc150/data_full.json").read_bytes())
    intents = sorted({intent for _, intent in clinc["train"]})[::5]
    rows, asked = ([row for row in clinc[part] if row[1] in intents] for part in ("train", "test"))
    asked += [(text, NO_ANSWER) for text, _ in clinc["oos_test"]]
    yield "clinc30", Faq(first_five(rows), asked)


def measure(name, faq, root):
    def pairflow(*words):
        command = ["pairflow", *map(str, words)]
        return subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE).stdout

    def saved(part):
        write(path := root.parent / f"{root.name}-files/{name}/{part}.csv", HEADER, vars(faq)[part])
        return path

    def scores():
        """`evaluate` counts a repeated question once. Published figures count each row."""
        found = json.loads(pairflow("evaluate", run, saved("asked"), *outside, "--json"))
        replies = json.loads(pairflow("ask", run, "--file", saved("asked"), "--top", 1, "--json"))
        marks = [
            (
                right != NO_ANSWER,
                one["answers"][0]["answer"].split() == right.split(),
                one["confident"],
            )
            for (_, right), one in zip(faq.asked, replies, strict=True)
        ]
        inside, hit, sure = np.array(marks).T
        by_row = {"p_at_1": hit[inside].mean(), "precision": hit[sure].mean()}
        by_row["decisions_right"] = np.where(inside, hit & sure, ~sure).mean()
        return found | {"by_row": by_row}

    run, outside = f"{name}-faq", ["--out-of-scope", NO_ANSWER]
    if not any(answer == NO_ANSWER for _, answer in faq.asked):
        outside = []
    pairflow("add", name, "--task", "faq", "--only", "--train", saved("rows"), *faq.flags)
    if faq.traffic:
        pairflow("append", name, saved("traffic"), "--traffic", *outside)
    repro(root, f"faq_evaluate@{run}")
    own = read_json(root / "runs" / run / "metrics.json")
    found = scores() | {"reported_p_at_1": own[own["headline"]].get("p_at_1")}
    if faq.traffic:
        pairflow("threshold", run, "--precision", 0.9)
        found["at_precision_0.9"] = scores()
    return found | {"hardware": describe()["processor"]}


if __name__ == "__main__":
    project = Path(sys.argv[1]).resolve()
    subprocess.run(["pairflow", "init", project], check=True)
    for name, faq in faqs(Path(os.environ["PAIRFLOW_DATA"]).resolve()):
        if name in sys.argv[2:] or not sys.argv[2:]:
            figures = measure(name, faq, project)
            write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {name: figures})
