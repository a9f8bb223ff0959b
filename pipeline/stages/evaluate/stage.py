from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from pipeline.compute.device import choose
from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.progress import say
from pipeline.core.tables import write_table
from pipeline.features.tokens.words import read_words
from pipeline.learning.cards.facts import as_rows
from pipeline.learning.cards.overlap import fitting_libraries, overlap_probabilities
from pipeline.learning.matcher.dataset import load_dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import Predictions, predict
from pipeline.learning.matcher.store import SavedRun
from pipeline.learning.predictions import metrics_of
from pipeline.learning.workplace import workplace
from pipeline.stages.evaluate.examples import pick_examples
from pipeline.stages.evaluate.judge import SPLITS, Judge

_COLUMNS = "row split seed group label predicted probabilities stage cluster baseline"


def run(job: Job) -> None:
    params = job.params(RunParams, f"runs.{job.key}")
    compute = choose(params.device, params.scoring_precision)
    folder = Path(f"runs/{job.key}")
    saved = SavedRun.load(folder / "model")
    dataset = load_dataset(params.dataset, saved.needs, saved.characters)
    examples, judge = saved.examples(dataset, folder / "model", compute.device), Judge(dataset)
    # The card fits it too; fitting it again is cheap, and lets a run be scored with no card.
    worded = as_rows(dataset.pairs, read_words(params.dataset))
    baseline = overlap_probabilities(worded, len(judge.classes)) or {}

    tables = {}
    for seed in saved.seeds:
        model = saved.load_model(folder / "model", seed, compute.device)
        for split in SPLITS:
            predictions = predict(model, examples, rows := dataset.rows(split), compute)
            tables[seed, split] = _table(
                judge.columns[split], seed, predictions, baseline.get(split)
            )
            if (seed, split) == (saved.seeds[0], "test"):
                shown = pick_examples(model, dataset, examples, rows, predictions)
                write_json(folder / "examples.json", stamped("examples", shown))

    every = pa.concat_tables(tables.values())
    write_json(folder / "metrics.json", metrics_of(every))
    about = {"dataset": params.dataset, "model": params.model, "classes": saved.classes}
    write_table(folder / "predictions.parquet", "predictions", every, **about)
    plotted = tables[saved.seeds[0], "test"].select(["label", "predicted"])
    pyarrow.csv.write_csv(plotted, folder / "confusion.csv")
    total, trained_on = len(dataset.pairs), len(dataset.rows("train"))
    job.count_rows(total, total - trained_on, {"train split": trained_on})
    caveats = judge.caveats(every, params, folder / "curves")
    for sentence in caveats:
        say(f"warning: {job.key}: {sentence}")
    job.note(seeds=saved.seeds, caveats=caveats, libraries=fitting_libraries())
    job.note(**compute.describe(), **workplace())


def _table(columns: dict[str, Any], seed: int, predictions: Predictions, baseline: Any) -> pa.Table:
    chances, nothing = predictions.probabilities, [None] * len(predictions.probabilities)
    answers = {
        "seed": [seed] * len(chances),
        "predicted": chances.argmax(1),
        "probabilities": chances.tolist(),
        "stage": pa.array(nothing, pa.int64()) if predictions.stage is None else predictions.stage,
        "baseline": pa.array(
            nothing if baseline is None else baseline.tolist(), pa.list_(pa.float64())
        ),
    }
    return pa.table(columns | answers).select(_COLUMNS.split())
