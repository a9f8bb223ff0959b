"""`python -m benchmarks.faqs DIR`: a project with the FAQs of results/faq.json, ready to run.

It turns the corpora of PAIRFLOW_DATA into files such as a user has, and adds them as a user does.
"""

import csv
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pairflow.projects.wiring.draft import Draft
from pipeline.readers.records import lines_of

OUT_OF_SCOPE = "sources/clinc150-oos-test.csv"


def write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def ten_examples(data, target):
    """Three draws, each by a hash, which unlike a shuffle is the same in every version."""
    with (data / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    for draw in (1, 2, 3):
        by_intent = defaultdict(list)
        for row in sorted(
            rows, key=lambda row: hashlib.sha256(f"{draw}{row[0]}".encode()).digest()
        ):
            by_intent[row[1]].append(row)
        drawn = [row for own in by_intent.values() for row in own[:10]]
        write(target / f"banking77_10shot/train-{draw}.csv", header, drawn)


def clinc(data, target):
    parts = json.loads((data / "clinc150/data_full.json").read_bytes())
    for split, part in (("train", "train"), ("dev", "val"), ("test", "test")):
        write(target / f"clinc150/{split}.csv", ["text", "intent"], parts[part])
    for split, part in (("dev", "oos_val"), ("test", "oos_test")):
        write(target / f"clinc150/oos-{split}.csv", ["text"], [row[:1] for row in parts[part]])


def bq_rows(data):
    """Questions that BQ's training pairs call equal are a group. Its first stands for the answer.

    Small groups are left out. Most are splinters of a large one, whose answer would count as wrong.
    """
    lines = lines_of(data / "bq/bq_corpus.zip", "bq_corpus/train.tsv")
    pairs = [row[:2] for row in (line.text.split("\t") for line in lines) if row[2].strip() == "1"]
    numbers = {}
    ends = [[numbers.setdefault(text.strip(), len(numbers)) for text in pair] for pair in pairs]
    links = coo_array(([1] * len(ends), tuple(zip(*ends, strict=True))), shape=[len(numbers)] * 2)
    groups = defaultdict(list)
    for text, group in zip(numbers, connected_components(links, directed=False)[1], strict=True):
        groups[group].append(text)
    large = (group for group in groups.values() if len(group) >= 10)
    return [(text, first) for first, *others in large for text in others]


def bq_groups(data, target):
    write(target / "bq_faq/train.csv", ["question", "answer"], bq_rows(data))


def datasets(data, files):
    """The files that `add` is given for each."""
    banking, clinc = {"test": data / "banking77/test.csv"}, files / "clinc150"
    splits = {split: clinc / f"{split}.csv" for split in ("train", "dev", "test")}
    draws = {f"banking77_10shot{end}": n for n, end in enumerate(("", "_2", "_3"), 1)}
    return {
        "insuranceqa_faq": {
            "train": data / "insuranceqa_pairs/valid.jsonl",
            "test": data / "insuranceqa_pairs/test.jsonl",
        },
        "banking77": banking | {"train": data / "banking77/train.csv"},
        **{
            name: banking | {"train": files / f"banking77_10shot/train-{n}.csv"}
            for name, n in draws.items()
        },
        "clinc150": splits | {"unanswerable": clinc / "oos-dev.csv"},
        "bq_faq": {"train": files / "bq_faq/train.csv"},
    }


def make_project(data, root):
    subprocess.run(["pairflow", "init", root], check=True)
    with TemporaryDirectory() as scratch:
        for make in (ten_examples, clinc, bq_groups):
            make(data, files := Path(scratch))
        for name, given in datasets(data, files).items():
            flags = [word for role, path in given.items() for word in (f"--{role}", path)]
            command = ["pairflow", "add", name, "--task", "faq", "--only", *flags]
            subprocess.run(command, cwd=root, check=True)
        shutil.copy(files / "clinc150/oos-test.csv", root / OUT_OF_SCOPE)
    draft = Draft(root)
    draft.params["faqs"]["clinc150-faq"]["unanswerable"]["test"] = OUT_OF_SCOPE
    draft.fix(models=False)


if __name__ == "__main__":
    make_project(Path(os.environ["PAIRFLOW_DATA"]).resolve(), Path(sys.argv[1]).resolve())
