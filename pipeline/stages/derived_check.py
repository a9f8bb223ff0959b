from pipeline.core.job import Job
from pipeline.learning.checks.stage import check_dataset


def run(job: Job) -> None:
    check_dataset(job)
