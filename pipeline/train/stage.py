from dataclasses import asdict
from itertools import chain
from pathlib import Path

from pipeline.compute.device import choose
from pipeline.core.errors import UserError
from pipeline.core.job import Job
from pipeline.core.tables import read_about
from pipeline.matcher.dataset import Dataset, load_dataset
from pipeline.matcher.examples import Examples, Limits
from pipeline.matcher.params import RunParams
from pipeline.matcher.registry import checked_architecture
from pipeline.matcher.store import SavedRun, save_weights
from pipeline.matcher.vocabulary import build_vocabulary
from pipeline.tokens import tokens_path
from pipeline.train.curves import live_curves
from pipeline.train.trainer import train
from pipeline.vectors import Vectors


def run(job: Job) -> None:
    params = job.params(RunParams, f"runs.{job.key}")
    architecture = checked_architecture(params, f"runs.{job.key}")
    compute = choose(params.device, params.precision)
    dataset = load_dataset(params.dataset, params.needs)
    _require_something_to_learn(dataset, params)
    vectors = Vectors.load(Path(params.needs.vectors))
    vocabulary, table = build_vocabulary(
        vectors,
        chain.from_iterable(dataset.words.values()),
        _training_tags(dataset),
        params.unknown_words == "random",
    )
    saved = SavedRun(
        model=params.model,
        options=asdict(architecture.options),
        classes=dataset.about["classes"],
        seeds=params.seeds,
        limits=Limits(params.max_left, params.max_right, params.max_predicates),
        vocabulary=vocabulary,
        segmentation=read_about(tokens_path(params.dataset), "tokens"),
    )
    examples = Examples(dataset, vocabulary, saved.limits, compute.device)
    folder = Path(f"runs/{job.key}")
    saved.save(folder / "model")

    epochs = {}
    for seed in params.seeds:
        with live_curves(folder / "curves" / f"seed-{seed}") as listener:
            trained = train(
                lambda: architecture.build(saved.inputs(table)),
                dataset,
                examples,
                params,
                seed,
                compute,
                listener,
            )
        save_weights(trained.model, folder / "model", seed)
        epochs[str(seed)] = {"best": trained.best_epoch, "run": trained.epochs}

    held_out = {f"{split} split": len(dataset.rows(split)) for split in ("dev", "test")}
    job.count_rows(len(dataset.pairs), len(dataset.rows("train")), held_out)
    job.note(
        seeds=params.seeds,
        options=saved.options,
        epochs=epochs,
        truncated_rows=examples.truncated,
        unknown_words=len(vocabulary.words) - 1 - len(vectors.words),
        **compute.describe(),
    )


def _require_something_to_learn(dataset: Dataset, params: RunParams) -> None:
    if len(set(dataset.column("label")[dataset.rows("train")])) < 2:
        raise UserError(
            f"{params.dataset}'s training rows have only one label. For right answers alone, "
            "derive a set under `three_class` and train on that."
        )
    if params.swap_sides and dataset.about["task"] == "qa":
        raise UserError("`swap_sides` would exchange questions and answers. Remove it.")


def _training_tags(dataset: Dataset) -> set[str]:
    if dataset.frames is None:
        return set()
    rows = dataset.rows("train")
    texts = {*dataset.column("left")[rows], *dataset.column("right")[rows]}
    return {tag for text in texts for tags in dataset.frames[text] for tag in tags}
