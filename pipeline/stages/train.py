import shutil
from pathlib import Path

from pipeline.compute.device import choose
from pipeline.core.hashing import Hasher
from pipeline.core.job import Job
from pipeline.core.machine import loaded_libraries
from pipeline.core.params import UNUSED
from pipeline.learning.matcher.params import RunParams, lessons_path
from pipeline.learning.matcher.store import save_weights
from pipeline.learning.training.checkpoints import Checkpoint, checkpoint_folder
from pipeline.learning.training.curves import live_curves
from pipeline.learning.training.setup import read_features, set_up
from pipeline.learning.training.trainer import train


def run(job: Job) -> None:
    params = job.params(RunParams, f"runs.{job.key}")
    # Unlike a feature, a teacher that is wired in vain would show in the lineage as if it taught.
    teacher = lessons_path(params.teacher) if params.teacher else f"{UNUSED}/teacher"
    job.require_wired([*read_features(params, f"runs.{job.key}").values(), teacher])
    compute = choose(params.device, params.precision)
    folder = Path(f"runs/{job.key}")
    setup = set_up(params, f"runs.{job.key}", folder / "model", compute.device)
    job.note(seeds=params.seeds, **setup.facts, **compute.describe())
    inputs = list(map(Hasher(), job.declaration.deps))
    # Not the number of threads, which differs between `pairflow run` and `dvc repro`.
    checkpoints = checkpoint_folder(job.key, [job.facts, inputs, loaded_libraries()])
    if any(checkpoints.glob("*.safetensors")):
        job.note(resumed=True)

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
