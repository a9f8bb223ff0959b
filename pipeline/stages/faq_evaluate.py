"""Fits a FAQ's confidence and threshold, and scores it beside the baselines."""

from pathlib import Path

from pipeline.core.formats import write_json
from pipeline.core.job import Job
from pipeline.core.progress import say
from pipeline.core.tables import read_about, write_table
from pipeline.features.faq.migration import read_outcomes
from pipeline.features.faq.params import DeclineParams
from pipeline.learning.faq.calibration import calibrate
from pipeline.learning.faq.scoring import score
from pipeline.learning.workplace import workplace


def run(job: Job) -> None:
    dataset, folder = job.params(str, f"faqs.{job.key}.dataset"), Path("runs", job.key)
    decline = job.params(DeclineParams, f"faqs.{job.key}.decline")
    outcomes, about = read_outcomes(Path("data/faq", job.key, "outcomes.parquet"))
    calibration = calibrate(outcomes.to_pylist(), about, decline)
    calibration.write(folder / "calibration.json")
    metrics, predictions, caveats = score(outcomes, about, calibration, dataset, decline)
    write_json(folder / "metrics.json", metrics)
    write_table(folder / "predictions.parquet", "faq_predictions", predictions, dataset=dataset)
    caveats += read_about(Path(f"data/pairs/{dataset}.parquet"), "pairs").get("caveats", [])
    for caveat in caveats:
        say(f"warning: {job.key}: {caveat}")
    job.note(caveats=caveats, **workplace())
    read, written = len(outcomes), len(predictions)
    job.count_rows(read, written, {"only calibrates": read - written})
