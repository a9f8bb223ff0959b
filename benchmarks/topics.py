"""`python -m benchmarks.topics DIR [CORPUS]`: whether Problems shows the topics that a FAQ lacks.

Ten intents are taken out of a FAQ of 100, with ten wordings each. The log has 15 questions of each
of the ten among 500 others: those of the FAQ's own intents, or 250 of those and 250 stray ones.
An intent is found if most questions of one of the first twelve topics are its own.
The settings were chosen on `banking77`, of 77 intents. The built FAQs stay in DIR.
"""

import csv
import json
import os
import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.faqs import write
from pairflow.review.desk import Desk
from pairflow.review.problems import problems
from pipeline.core.formats import write_json
from pipeline.core.machine import processor

RESULTS = Path(__file__).with_suffix(".json")
INTENTS, MISSING, WORDINGS, ASKED, OTHERS, FIRST, DRAWS = 100, 10, 10, 15, 500, 12, 3


def corpus(name):
    """Gives each intent's questions for the FAQ and for the log, and questions of no intent."""
    folder, known, asked = Path(os.environ["PAIRFLOW_DATA"], name), *map(defaultdict, [list] * 2)
    if name == "clinc150":
        parts = json.loads((folder / "data_full.json").read_text())
        rows, strays = (parts["train"], parts["test"]), [text for text, _ in parts["oos_test"]]
    else:
        lines = (
            (folder / f"{part}.csv").read_text().splitlines(True) for part in ("train", "test")
        )
        rows = [[*csv.reader(part)][1:] for part in lines]
        parts = json.loads((folder.with_name("clinc150") / "data_full.json").read_text())
        strays = [text for part in ("oos_train", "oos_val") for text, _ in parts[part]]
    for by_intent, part in zip((known, asked), rows, strict=True):
        for text, intent in part:
            by_intent[intent].append(" ".join(text.split()))
    return known, asked, strays


def build(root, rows, *flags):
    subprocess.run(["pairflow", "init", root], check=True)
    write(file := root / ".pairflow/faq.csv", ["question", "intent"], rows)
    add = ["pairflow", "add", "help", "--task", "faq", "--only", "--train", file, *flags]
    for command in (add, ["dvc", "repro", "faq_evaluate"]):
        subprocess.run(command, cwd=root, check=True)


def draw_logs(folder, name, seed, *flags):
    """Builds one draw's FAQ. Gives its folder, and logs in which only missing intents are named."""
    (known, asked, strays), draw = corpus(name), random.Random(seed)
    intents = draw.sample(sorted(known), min(INTENTS, len(known)))
    missing, kept = intents[:MISSING], intents[MISSING:]
    rows = [[text, intent] for intent in kept for text in draw.sample(known[intent], WORDINGS)]
    if not (root := folder / f"{name}-{seed}").exists():
        build(root, rows, *flags)
    new = {text: intent for intent in missing for text in draw.sample(asked[intent], ASKED)}
    own = draw.sample([text for intent in kept for text in asked[intent]], OTHERS)
    strays = draw.sample(strays, min(len(strays), OTHERS // 2))
    others = {"own": own, "strays": own[len(strays) :] + strays}
    return root, {kind: dict.fromkeys(texts) | new for kind, texts in others.items()}


def intents_shown(topics, log):
    tallies = (Counter(map(log.get, topic)) for topic in topics[:FIRST])
    return len({i for t in tallies for i, count in t.items() if i and 2 * count > t.total()})


def measure(root, log):
    desk = Desk(root, "help-faq", None)
    batch = desk.steps.upload(sorted(log, key=lambda text: random.Random(text).random()))
    try:
        while (shown := problems(desk))["unread"]:
            pass
    finally:
        desk.steps.drop_upload(batch.number)
    return intents_shown([[q["text"] for q in t["questions"]] for t in shown["topics"]], log)


if __name__ == "__main__":
    name, figures = [*sys.argv[2:], "clinc150"][0], defaultdict(list)
    for seed in range(DRAWS):
        root, logs = draw_logs(Path(sys.argv[1]).resolve(), name, seed)
        for kind, log in logs.items():
            figures[kind].append(measure(root, log))
    if name == "clinc150":
        write_json(RESULTS, figures | {"hardware": processor()})
    print(dict(figures))
