"""Training at the papers' sizes: its speed against another checkout's, and where its time goes.

    python -m benchmarks.kernels CHECKOUT

It needs PAIRFLOW_DATA. The runs are the `paper` preset's, on BQ and WikiQA_3, for a fixed number of
an epoch's shuffled batches, in the machine's default precision. MSMM gets random role tags, and
skip-gram vectors of GloVe's size, which cost what the real ones do. The peak is the rate of a large
matrix product on the same cores.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
from ruamel.yaml import YAML

from benchmarks.inputs import BQ, WIKIQA_3, need
from pipeline.core.machine import cores, processor
from pipeline.core.params import read_yaml
from pipeline.core.tables import write_table
from pipeline.features.tokens.words import read_words
from pipeline.wiring import write_wiring

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / ".pairflow/bench-kernels"
STEPS = {"bq-maii": 20, "bq-mriim": 50, "wikiqa_3-msmm": 3}


def prepare():
    """Builds the runs' inputs. They stay from one call to the next."""
    for part in ("dictionaries", "models", "pipeline"):
        shutil.copytree(ROOT / part, WORK / part, dirs_exist_ok=True)
    for part in (".dvcignore", "dvc.yaml"):
        shutil.copy(ROOT / part, WORK)
    params = read_yaml(ROOT / "presets/paper.yaml")
    params["runs"] = {name: params["runs"][name] for name in STEPS}
    quick = {"source": "skipgram", "size": 300, "epochs": 1}
    params["vectors"] = {name: quick | {"dataset": name} for name in ("bq", "wikiqa")}
    YAML().dump(params, WORK / "params.yaml")
    write_wiring(WORK)
    os.chdir(WORK)
    need(*BQ, "word2vec@bq", *WIKIQA_3, "word2vec@wikiqa", "wordnet@wikiqa_3")
    words, draw = read_words("wikiqa_3"), random.Random(1)
    tags = [[draw.choices(["O", "B-V", "I-ARG1"], k=len(row))] * 3 for row in words.values()]
    table = pa.table({"text": list(words), "tags": tags})
    write_table(Path("data/srl/wikiqa_3.parquet"), "roles", table)


def measure(checkout, name):
    script = Path(__file__).with_name("kernels_steps.py")
    command = [sys.executable, "-P", script, checkout, name, str(STEPS[name])]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output(command, env=environment))


def main(checkout):
    prepare()
    results = {"hardware": f"{processor()}, {cores()} threads"}
    for name, steps in STEPS.items():
        before, now = measure(checkout, name), measure(ROOT, name)
        ratio = round(before["step_s"] / now["step_s"], 2)
        results[name] = {"steps": steps, "ratio": ratio, "now": now, "before": before}
        print(name, json.dumps(results[name]), flush=True)
    Path(ROOT, "benchmarks/kernels.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
