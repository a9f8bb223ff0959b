"""How a flow tells what happened."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec

from httpx import HTTPStatusError, TransportError
from prefect.artifacts import create_table_artifact
from prefect.client.schemas.objects import State
from prefect.exceptions import FailedRun
from prefect.states import Completed, Failed

from lineage.checks.result import check_result
from lineage.kinds.find import runs_of
from lineage.recorded import Recorded
from pipeline.core.errors import PassingError, UserError

P = ParamSpec("P")

REJECTED = "Rejected"
"""The name of the failed state of a run that worked, and whose scores fell."""


class RejectedError(UserError):
    pass


def as_state(work: Callable[P, str]) -> Callable[P, State[Any]]:
    """A flow's closing words, or its error's, become its state's message."""

    @functools.wraps(work)
    def wrapped(*arguments: P.args, **options: P.kwargs) -> State[Any]:
        try:
            return Completed(message=work(*arguments, **options))
        except UserError as error:
            name = REJECTED if isinstance(error, RejectedError) else "Failed"
            return Failed(name=name, message=str(error))

    return wrapped


@contextmanager
def server_faults() -> Iterator[None]:
    """A Prefect server on SQLite answers 503 whenever two of its own writes collide.

    On a busy machine that can outlast the retries of Prefect's client.
    """
    try:
        yield
    except HTTPStatusError as error:
        status = error.response.status_code
        if status < 500 and status not in (408, 429):
            raise
        raise PassingError(f"The Prefect server answered {status}.") from error
    except TransportError as error:
        raise PassingError("The Prefect server did not answer.") from error


def publish_scores(root: Path, leave_out: set[str]) -> None:
    runs = (r for r in runs_of(Recorded(root)) if r.is_scored and r.scoring not in leave_out)
    scored = {run: run.recorded.scores(run.name) for run in runs if not check_result(run)}
    names = dict.fromkeys(name for run in scored for name in run.SCORES)
    rows = [
        {"run": run.name, "split": split}
        | {n: round(scores[split][n], 4) if n in scores[split] else None for n in names}
        for run, scores in scored.items()
        for split in ("dev", "test", "traffic")
        if split in scores
    ]
    if rows:
        create_table_artifact(rows, key="scores", description="Each run's scores.")


def _without_traceback(record: logging.LogRecord) -> bool:
    """A served run that ends as failed has said why. Prefect then raises that as if it were new."""
    error = record.exc_info and record.exc_info[1]
    if isinstance(error, UserError | KeyboardInterrupt):
        record.exc_info = None
    return not isinstance(error, FailedRun)


for _name in ("prefect.task_runs", "prefect.flow_runs"):
    logging.getLogger(_name).addFilter(_without_traceback)
