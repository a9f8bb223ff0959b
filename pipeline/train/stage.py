import shutil
from pathlib import Path

from pipeline.compute.device import choose
from pipeline.core.hashing import Hasher
from pipeline.core.job import Job
from pipeline.core.machine import cores, loaded_libraries
from pipeline.matcher.params import RunParams
from pipeline.matcher.store import save_weights
from pipeline.train.checkpoints import Checkpoint, checkpoint_folder
from pipeline.train.curves import live_curves
from pipeline.train.setup import set_up
from pipeline.train.trainer import train


def run(job: Job) -> None:
    params = job.params(RunParams, f"runs.{job.key}")
    compute = choose(params.device, params.precision)
    folder = Path(f"runs/{job.key}")
    setup = set_up(params, f"runs.{job.key}", folder / "model", compute.device)
    job.note(seeds=params.seeds, **setup.facts, **compute.describe())
    inputs = list(map(Hasher(), job.declaration.deps))
    checkpoints = checkpoint_folder(job.key, [job.facts, inputs, loaded_libraries(), cores()])

    epochs = {}
    for seed in params.seeds:
        checkpoint = Checkpoint(checkpoints / f"seed-{seed}.safetensors")
        with live_curves(folder / "curves" / f"seed-{seed}") as listener:
            trained = train(setup, params, seed, compute, listener, checkpoint)
        save_weights(trained.model, folder / "model", seed)
        epochs[str(seed)] = {"best": trained.best_epoch, "run": trained.epochs}
    shutil.rmtree(checkpoints.parent, ignore_errors=True)

    dataset = setup.dataset
    held_out = {f"{split} split": len(dataset.rows(split)) for split in ("dev", "test")}
    job.count_rows(len(dataset.pairs), len(dataset.rows("train")), held_out)
    job.note(epochs=epochs)
