"""`pairflow run --jobs 2` against `dvc repro`, on a graph with four training runs.

Needs PREFECT_API_URL to name a running server, and an idle machine. Each side starts from its own
copy of one project, in which the data stages have run and the four runs have not.
"""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from ruamel.yaml import YAML

from pipeline.core.params import read_yaml
from pipeline.wiring import write_wiring

COMMANDS = (["dvc", "repro"], ["pairflow", "run", "--jobs", "2"])
ROUNDS = 3


def seconds(command: list[str], folder: Path) -> float:
    started = time.monotonic()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch, "base")
        seconds(["pairflow", "init", str(base)], Path(scratch))
        params = read_yaml(base / "params.yaml")
        runs = {
            f"{name}-{seed}": run | {"seeds": [seed]}
            for name, run in params["runs"].items()
            if run["dataset"] == "sample_bq"
            for seed in (1, 2)
        }
        params["srl_train"]["epochs"] = 1
        unused = {"three_class": {}, "srl": {}, "wordnet": {}}
        vectors = {"sample_bq": params["vectors"]["sample_bq"]}
        YAML().dump(params | unused | {"runs": runs, "vectors": vectors}, base / "params.yaml")
        write_wiring(base)
        seconds(["dvc", "repro", "word2vec", "card", "srl_train"], base)
        ratios = []
        for number in range(ROUNDS):
            serial, parallel = (
                seconds(command, shutil.copytree(base, Path(scratch, f"{command[0]}-{number}")))
                for command in COMMANDS
            )
            ratios.append(serial / parallel)
            print(f"dvc repro {serial:.1f} s, pairflow run {parallel:.1f} s: {ratios[-1]:.2f}")
    print(f"median ratio: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
