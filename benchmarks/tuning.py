"""Trains the trials of tuning.json, by which the presets' settings were chosen. None reads test.

    python -m benchmarks.tuning [--jobs N] [--again] [PREFIX ...]

Run it in a project whose vectors, roles and matrices are built. A trial is a run's params with one
seed, and its name starts with its dataset and model.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from pipeline.compute.device import choose
from pipeline.core.formats import read_json, write_json
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.training.setup import set_up
from pipeline.learning.training.trainer import train

TRIALS = Path(__file__).resolve().with_suffix(".json")


def outcome(name, run):
    params, curves = RunParams(**run), []
    compute = choose(params.device, params.precision)
    with TemporaryDirectory() as folder:
        setup = set_up(params, name, Path(folder), compute.device)
        trained = train(setup, params, params.seeds[0], compute, lambda _, s: curves.append(s))
    return {
        "best_epoch": trained.best_epoch,
        "epochs": trained.epochs,
        **{key: round(value, 4) for key, value in curves[trained.best_epoch - 1].items()},
        "device": compute.describe()["device_name"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the trials to train")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--again", action="store_true", help="also those that have an outcome")
    given = parser.parse_args()
    with ProcessPoolExecutor(given.jobs, multiprocessing.get_context("fork")) as pool:
        pending = {
            pool.submit(outcome, name, trial["run"]): name
            for name, trial in read_json(TRIALS).items()
            if name.startswith(tuple(given.prefixes)) and (given.again or "outcome" not in trial)
        }
        for future in as_completed(pending):
            print(name := pending[future], future.exception() or future.result(), flush=True)
            if not future.exception():
                with FileLock(TRIALS.with_suffix(".lock")):
                    trials = read_json(TRIALS)
                    trials[name]["outcome"] = future.result()
                    write_json(TRIALS, trials)


if __name__ == "__main__":
    main()
