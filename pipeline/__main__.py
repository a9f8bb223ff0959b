"""`python -m pipeline STAGE`: the command behind every stage of dvc.yaml."""

import gc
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
    # Torch and the tables make millions of objects that live to the end. Looking through them for
    # cycles, every 700 allocations and again at exit, would be wasted work.
    gc.set_threshold(200_000)
    with reporting_errors():
        main(sys.argv[1:])
    gc.freeze()
