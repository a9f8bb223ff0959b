"""`python -m pipeline STAGE`: the command behind each of pairflow's stages in dvc.yaml."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from pipeline.core.errors import UserError, reporting_errors
from pipeline.core.events import announced


def module_of(kind: str, root: Path = Path(__file__).parent.parent) -> str:
    """Names the module whose `run(job)` does the stage's work."""
    for name in (f"stages.{kind}", f"stages.{kind}.stage"):
        if root.joinpath("pipeline", *name.split(".")).with_suffix(".py").is_file():
            return f"pipeline.{name}"
    raise UserError(f"The stage {kind} needs a file pipeline/stages/{kind}.py with `run(job)`.")


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise UserError("Usage: python -m pipeline STAGE, such as ingest@bq. See `dvc stage list`.")
    from pipeline.core.job import running

    with announced(arguments[0]), running(arguments[0]) as job:
        import_module(module_of(job.kind)).run(job)


if __name__ == "__main__":
    # Torch and the tables make millions of objects that live to the end. Looking through them for
    # cycles, every 700 allocations and again at exit, would be wasted work.
    gc.set_threshold(200_000)
    with reporting_errors():
        main(sys.argv[1:])
    gc.freeze()
