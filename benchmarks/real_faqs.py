"""`python -m benchmarks.real_faqs DIR`: small FAQs, scored on questions that they have never seen.

It does as a user does: `add`, `append --traffic`, `dvc repro`, `ask`, `calibrate` and `threshold`.
The figures go to real_faqs.json. Names after DIR limit it to those FAQs.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks import faq_corpora as corpora
from benchmarks.faq_corpora import NO_ANSWER, Faq
from benchmarks.faqs import write
from pairflow.projects.repro import repro
from pipeline.core.formats import read_json, write_json
from pipeline.core.machine import describe
from pipeline.learning.faq.scoring import declining

RESULTS = Path(__file__).with_suffix(".json")
HEADER = ["question", "answer"]
UNCALIBRATED = ("curai", "clinc30")


def faqs(data):
    for name in ("covid_faq", "vira"):
        yield name, corpora.with_ids(data / name)
    yield "curai", corpora.curai(data)
    for bot in ("sofmattress", "curekart"):
        yield bot, (faq := corpora.hint3(data, bot))
        yield f"{bot}_traffic", Faq(faq.rows, faq.asked[1::2], faq.asked[::2])
    for code in ("de", "it", "tr", "ar", "ja"):
        yield f"xsid_{code}", corpora.xsid(data, code)
    yield "aia_bde", corpora.aia_bde(data)
    yield "localgov", corpora.localgov(data)
    yield "clinc30", corpora.clinc30(data)


def scored(asked, replies):
    """Counts each row, as published figures do. `evaluate` counts a repeated question once."""
    marks = [
        (reply["answers"][0]["answer"].split() in [a.split() for a in right], bool(right))
        for (_, right), reply in zip(asked, replies, strict=True)
    ]
    hit, inside = np.array(marks).T
    sure, confidence = (np.array([r[key] for r in replies]) for key in ("confident", "confidence"))
    figures = declining(hit, inside, confidence, confidence[sure].min(initial=1))
    counts = {"rows": len(hit), "inside": int(inside.sum())}
    return counts | figures | {"p_at_1": hit[inside].mean(), "recall": (hit & sure)[inside].mean()}


def measure(name, faq, root):
    def pairflow(*words):
        command = ["pairflow", *map(str, words)]
        return subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE).stdout

    def saved(part, rows):
        path = root.parent / f"{root.name}-files/{name}/{part}.csv"
        write(path, HEADER[: len(rows[0])], rows)
        return path

    def replies(asked):
        file = saved("asked", [row[:1] for row in asked])
        return json.loads(pairflow("ask", run, "--file", file, "--top", 1, "--json"))

    run = f"{name}-faq"
    pairflow("add", name, "--task", "faq", "--only", "--train", saved("rows", faq.rows))
    if faq.traffic:
        labelled = saved(
            "traffic", [(text, *(right or [NO_ANSWER])) for text, right in faq.traffic]
        )
        pairflow("append", name, labelled, "--traffic", "--out-of-scope", NO_ANSWER)
    repro(root, f"faq_evaluate@{run}")
    figures = scored(faq.asked, first := replies(faq.asked))
    if faq.traffic:
        pairflow("threshold", run, "--precision", 0.9)
        figures["at_precision_0.9"] = scored(faq.asked, replies(faq.asked))
    elif name not in UNCALIBRATED:
        unlabelled, rest = saved("unlabelled", [row[:1] for row in faq.asked[::2]]), faq.asked[1::2]
        command = ["pairflow", "calibrate", run, unlabelled, "--json"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        assert done.stdout or "nothing has changed" in done.stderr, done.stderr
        share = json.loads(done.stdout)["share"] if done.stdout else None
        figures["uncalibrated"] = scored(rest, first[1::2])
        figures["calibrated"] = scored(rest, replies(rest)) | {"estimated_share": share}
    return figures | {"hardware": describe()["processor"]}


if __name__ == "__main__":
    if not (project := Path(sys.argv[1]).resolve()).exists():
        subprocess.run(["pairflow", "init", project], check=True)
    for name, faq in faqs(Path(os.environ["PAIRFLOW_DATA"]).resolve()):
        if name in sys.argv[2:] or not sys.argv[2:]:
            figures = measure(name, faq, project)
            write_json(RESULTS, (read_json(RESULTS) if RESULTS.exists() else {}) | {name: figures})
