from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pipeline.compute.buckets import Rows
from pipeline.compute.device import choose
from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.progress import say
from pipeline.core.tables import write_table
from pipeline.learning.caveats import still_improving
from pipeline.learning.curves import read_curves
from pipeline.learning.matcher.dataset import load_dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import Predictions, predict
from pipeline.learning.matcher.store import SavedRun
from pipeline.learning.scores import score
from pipeline.learning.seeds import mean_scores
from pipeline.learning.workplace import workplace
from pipeline.stages.evaluate.examples import pick_examples
from pipeline.stages.evaluate.judge import Judge

_SPLITS = ("dev", "test")


def run(job: Job) -> None:
    params = job.params(RunParams, f"runs.{job.key}")
    compute = choose(params.device, params.scoring_precision)
    folder = Path(f"runs/{job.key}")
    saved = SavedRun.load(folder / "model")
    dataset = load_dataset(params.dataset, saved.needs, saved.characters)
    examples = saved.examples(dataset, folder / "model", compute.device)
    labels, judge = dataset.column("label"), Judge(params.dataset, dataset)

    by_seed: dict[str, dict[str, Any]] = {}
    tables, tested = {}, []
    for seed in saved.seeds:
        model = saved.load_model(folder / "model", seed, compute.device)
        scores = by_seed[str(seed)] = {}
        for split in _SPLITS:
            rows = dataset.rows(split)
            predictions = predict(model, examples, rows, compute)
            scores[split] = score(labels[rows], predictions.probabilities, judge.groups(split))
            if predictions.stage is not None:
                scores[split]["first_stage_share"] = float((predictions.stage == 1).mean())
            tables[seed, split] = _table(seed, split, rows, judge, predictions)
            if split == "test":
                tested.append(predictions.probabilities)
            if (seed, split) == (saved.seeds[0], "test"):
                shown = pick_examples(model, dataset, examples, rows, predictions)
                write_json(folder / "examples.json", stamped("examples", shown))

    metrics = mean_scores(list(by_seed.values()))
    write_json(folder / "metrics.json", metrics | ({"seeds": by_seed} if len(by_seed) > 1 else {}))
    every = pa.concat_tables(tables.values())
    about = {"dataset": params.dataset, "model": params.model, "classes": saved.classes}
    write_table(folder / "predictions.parquet", "predictions", every, **about)
    plotted = tables[saved.seeds[0], "test"].select(["label", "predicted"])
    pyarrow.csv.write_csv(plotted, folder / "confusion.csv")
    trained_on = len(dataset.rows("train"))
    job.count_rows(len(labels), len(labels) - trained_on, {"train split": trained_on})
    caveats = judge.caveats(np.stack(tested)) + still_improving(_dev_scores(folder, params))
    if seen := " and ".join(split for split in _SPLITS if split in params.idf_splits):
        caveats.append(f"Its IDF was counted on {seen} too, and new text gets no such help.")
    for sentence in caveats:
        say(f"warning: {job.key}: {sentence}")
    job.note(seeds=saved.seeds, caveats=caveats, **compute.describe(), **workplace())


def _dev_scores(folder: Path, params: RunParams) -> list[list[float]]:
    """Reads each seed's deciding score after each epoch, so that higher is better."""
    sign = -1 if params.select_by == "loss" else 1
    curves = (read_curves(folder / f"curves/seed-{seed}") for seed in params.seeds)
    return [[sign * value for _, value in curve[f"dev_{params.select_by}"]] for curve in curves]


def _table(seed: int, split: str, rows: Rows, judge: Judge, predictions: Predictions) -> pa.Table:
    groups, clusters, nothing = judge.groups(split), judge.clusters[split], [None] * len(rows)
    baseline = judge.baseline[split].tolist() if judge.baseline else nothing
    stage = pa.nulls(len(rows), pa.int64()) if predictions.stage is None else predictions.stage
    return pa.table(
        {
            "row": rows,
            "split": [split] * len(rows),
            "seed": [seed] * len(rows),
            "group": pa.array(nothing if groups is None else groups, pa.string()),
            "label": judge.column("label", split),
            "predicted": predictions.probabilities.argmax(1),
            "probabilities": predictions.probabilities.tolist(),
            "stage": stage,
            "cluster": pa.array(nothing if clusters is None else clusters, pa.int64()),
            "baseline": pa.array(baseline, pa.list_(pa.float64())),
        }
    )
