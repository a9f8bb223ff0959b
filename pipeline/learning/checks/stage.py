"""Checks a dataset, whether it was ingested or derived."""

from dataclasses import asdict
from pathlib import Path

from pipeline.core.formats import stamped, write_json
from pipeline.core.job import Job
from pipeline.core.progress import say
from pipeline.learning.checks.contents import check_contents
from pipeline.learning.checks.outcome import require_passed
from pipeline.learning.checks.params import Limits
from pipeline.learning.checks.rows import Rows


def check_dataset(job: Job) -> None:
    limits = job.params(dict[str, Limits], "checks").get(job.key, Limits())
    rows = Rows(Path(f"data/pairs/{job.key}.parquet"))
    outcomes = check_contents(rows, limits)
    for outcome in outcomes:
        if outcome.status == "warning":
            say(f"warning: {job.key}: {outcome}.")
    require_passed(job.key, outcomes, "Correct the rows")
    # Training depends on this file. It holds no finding, so that a new limit trains nothing again.
    write_json(Path(f"data/checks/{job.key}.json"), stamped("checks", {"passed": True}))
    job.count_rows(len(rows), len(rows))
    job.note(checks=[*map(asdict, outcomes)])
