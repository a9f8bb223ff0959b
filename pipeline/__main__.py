"""`python -m pipeline STAGE`: the command behind every stage of dvc.yaml."""

import sys
from importlib import import_module

from pipeline.core.errors import UserError, reporting_errors


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise UserError("Usage: python -m pipeline STAGE, such as ingest@bq. See `dvc stage list`.")
    from pipeline.core.job import running

    with running(arguments[0]) as job:
        import_module(f"pipeline.{job.kind}.stage").run(job)


if __name__ == "__main__":
    with reporting_errors():
        main(sys.argv[1:])
