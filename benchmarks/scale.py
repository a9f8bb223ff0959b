"""`python -m benchmarks.scale`: each data stage at the usual size and at ten times it.

The larger sets are BQ's and WikiQA's rows ten times over. Each copy of a text has two words
replaced, so that the distinct texts and the word pairs grow too. Times are CPU seconds.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.inputs import BQ, WIKIQA, need
from benchmarks.runner import ROOT, WORK, lay_out
from pipeline.core.machine import processor
from pipeline.features.tokens.words import read_words
from tests.support import Project

STAGES = {
    "bq": ["ingest@{}", "segment@{}", "word2vec@{}", "card@{}"],
    "wikiqa": ["ingest@{}", "segment@{}", "three_class@{}_3", "wordnet@{}_3", "derived_card@{}_3"],
}


def measured(stage):
    process = subprocess.Popen([sys.executable, "-m", "pipeline", stage])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{stage} failed.")
    receipt = json.loads(Path(f"receipts/{stage}.json").read_text())
    cpu = round(usage.ru_utime + usage.ru_stime, 1)
    return {"cpu_s": cpu, "peak_mb": receipt["peak_memory_mb"], "rows": receipt["rows"]["in"]}


def write_copies(source, copies, folder):
    words, space = read_words(source), " " if source == "wikiqa" else ""
    vocabulary = sorted({word for row in words.values() for word in row})
    rows = pq.read_table(f"data/pairs/{source}.parquet").to_pylist()
    rows = [row for row in rows if source == "wikiqa" or row["split"] == "train"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "train.jsonl").open("w") as file:
        for copy in range(copies):
            draw, changed = random.Random(copy), {}
            for text, row in words.items():
                row = list(row) or ["0"]
                for _ in range(2 if copy else 0):
                    row[draw.randrange(len(row))] = draw.choice(vocabulary)
                changed[text] = space.join(row)
            for row in rows:
                sides = {side: changed[row[side]] for side in ("left", "right")}
                print(json.dumps(sides | {"label": row["label"]}), file=file)


def add_dataset(project, source, name):
    english = source == "wikiqa"
    table = {"task": "qa" if english else "pairs", "language": "en" if english else "zh"}
    ingest = {"reader": "table", "path": f"sources/{name}", "table": table}
    segment = {"tokenizer": "english" if english else "jieba"}
    resplit = {"resplit": {"dev": 0.1, "test": 0.1}}
    project.set(f"datasets.{name}", {"ingest": ingest | resplit, "segment": segment})
    if english:
        project.set(f"three_class.{name}_3", {"dataset": name})
        project.set(f"wordnet.{name}_3", {"combine": "max"})
    else:
        vectors = {"dataset": name, "source": "skipgram", "size": 128, "epochs": 5}
        project.set(f"vectors.{name}", vectors)


def glove(project):
    """A 5 GB file in GloVe's format, with WikiQA's words among made-up ones."""
    draw = random.Random(1)
    numbers = " ".join(f"{draw.gauss(0, 0.4):.5f}" for _ in range(300))
    known = sorted({word for row in read_words("wikiqa").values() for word in row})
    with Path("glove.txt").open("w") as file:
        for line in range(5 * 10**9 // len(numbers)):
            real = line % 40 == 0 and line // 40 < len(known)
            file.write(f"{known[line // 40] if real else f'word{line}'} {numbers}\n")
    project.set("vectors.glove", {"dataset": "wikiqa", "source": "file", "path": "glove.txt"})
    try:
        return measured("word2vec@glove")
    finally:
        Path("glove.txt").unlink()


def main():
    lay_out()
    os.chdir(WORK)
    need(*BQ, *WIKIQA, "three_class@wikiqa_3", "wordnet@wikiqa_3")  # which compiles the kernels
    project, results = Project(WORK), {"hardware": processor()}
    for source, stages in STAGES.items():
        for copies in (1, 10):
            name = f"{source}_x{copies}"
            write_copies(source, copies, Path("sources", name))
            add_dataset(project, source, name)
            for stage in stages:
                found = results.setdefault(stage.format(source), {})
                found[f"x{copies}"] = measured(stage.format(name))
                print(stage.format(name), found[f"x{copies}"], flush=True)
    results["word2vec, from a 5 GB file"] = glove(project)
    (ROOT / "benchmarks/scale.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
