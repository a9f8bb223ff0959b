"""Learns when a FAQ should say that nothing fits."""

from pathlib import Path

from pipeline.core.job import Job
from pipeline.core.tables import read_about, read_table
from pipeline.features.faq.confidence import DEFAULT_CUT
from pipeline.features.faq.params import DeclineParams
from pipeline.learning.faq.calibration import evidence_of


def run(job: Job) -> None:
    params = job.params(DeclineParams, f"faqs.{job.key}.decline")
    source = Path("data/faq", job.key, "outcomes.parquet")
    rows = read_table(source, "faq_outcomes").to_pylist()
    evidence = evidence_of(rows, read_about(source, "faq_outcomes"), params.share)
    found, cut = (
        evidence.calibration(),
        DEFAULT_CUT if params.threshold is None else params.threshold,
    )
    if params.precision is not None:
        # The rows of a later night may show less than they did. faq_evaluate then warns of it.
        cut, most = (graded := evidence.graded(found)).surest(DEFAULT_CUT)
        cut = graded.cut_for(params.precision, DEFAULT_CUT) if most >= params.precision else cut
    found.model_copy(update={"threshold": cut}).write(Path("runs", job.key, "calibration.json"))
    tests = sum(row["split"] == "test" for row in rows)
    job.count_rows(len(rows), len(rows) - tests, {"test split": tests})
