"""`python -m benchmarks.upkeep DIR`: how long it takes to keep a FAQ up to date.

Names after DIR choose some of PARTS. The figures, in seconds, go to upkeep.json.
"""

import json
import os
import random
import shutil
import statistics
import sys
import time
from pathlib import Path

import requests

from benchmarks.faq_corpora import rows_of
from benchmarks.faqs import write
from benchmarks.inputs import timed
from benchmarks.runner import ROOT
from benchmarks.service import serving
from pairflow.logs.writing import Log, LogSettings
from pipeline.core.formats import read_json, write_json
from pipeline.core.machine import cores, processor
from tests.support import MINILM, Project

RESULTS, MANY = Path(__file__).with_suffix(".json"), 100_000


def project(folder, file):
    Project(ROOT).call(sys.executable, "-m", "pairflow", "init", folder)
    (made := Project(folder)).call(
        "pairflow", "add", "help", "--task=faq", "--only", "--train", file, "--encoder", MINILM
    )
    made.set("faqs.help-faq.select.check", False)
    return made


def seconds(made, *command):
    return round(timed(lambda: made.call(*command))[0], 1)


def reruns(folder, data):
    """The first build of covid_faq, whose encoder is cached; then from an edit to a new model."""
    made = project(folder / "project", data / "covid_faq/faq.csv")
    first_build = seconds(made, "dvc", "repro")
    entry = json.loads(made.call("pairflow", "entry", "list", "help", "--json").stdout)[0]["id"]
    rounds = [
        seconds(made, "pairflow", "entry", "edit", "help", entry, "--answer", f"Call {number}.")
        + seconds(made, "pairflow", "reindex", "help-faq")
        for number in range(3)
    ]
    return {"first_build": first_build, "edit_to_model": round(statistics.median(rounds), 1)}


def sync(folder, data):
    """One changed answer among 100,000, with ids and without."""
    texts, found = [text for text, _ in rows_of(data / "banking77/train.csv")], {}
    rows = [
        [
            f"kb-{n}",
            f"{texts[n % len(texts)]} (form {n})",
            f"See page {n}. {texts[-n % 9973]}",
            n % 100,
        ]
        for n in range(MANY)
    ]
    for name, start in (("with_ids", 0), ("without_ids", 1)):
        head, file = ["id", "question", "answer", "product"][start:], folder / f"{name}.csv"
        write(file, head, [row[start:] for row in rows])
        made = project(folder / name, file)
        rows[MANY // 2][2] += " It costs 4 euros."
        write(file, head, [row[start:] for row in rows])
        found[name] = seconds(made, "pairflow", "sync", "help", file)
    return found


def inbox(folder, data):
    """The first look at an inbox of 100,000 different logged questions, and the next."""
    made, draw = project(folder / "project", data / "hint3/curekart_train.csv"), random.Random(1)
    made.repro("faq_evaluate@help-faq")
    texts, log = (
        [t for t, _ in rows_of(data / "banking77/train.csv")],
        Log(LogSettings(folder / "log")),
    )
    for n in range(MANY):
        reply = {"question": f"{draw.choice(texts)} {n}", "answers": [{"id": "a"}] * 3}
        log.record(reply | {"confident": (sure := draw.random()) > 0.5, "confidence": sure}, "v1")
    log.close()
    started, command = time.perf_counter(), ("pairflow", "review")
    with serving(made.root, "help-faq", "--log", folder / "log", program=command) as (url, _):
        found = {"start": time.perf_counter() - started}
        for name in ("first", "next"):
            found[name], reply = timed(lambda: requests.post(f"{url}/inbox", json={}).json())
    return {name: round(one, 1) for name, one in found.items()} | {"waiting": reply["waiting"]}


PARTS = {part.__name__: part for part in (reruns, sync, inbox)}

if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for part in sys.argv[2:] or PARTS:
        shutil.rmtree(place := Path(sys.argv[1], f"upkeep-{part}").resolve(), ignore_errors=True)
        place.mkdir(parents=True)
        figures = PARTS[part](place, Path(os.environ["PAIRFLOW_DATA"]).resolve())
        figures["hardware"] = f"{processor()}, {cores()} threads"
        write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {part: figures})
