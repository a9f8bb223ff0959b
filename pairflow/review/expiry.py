"""Deletes a project's expired questions. Every command does, so that no service need be running."""

from contextlib import suppress
from pathlib import Path

from pairflow.logs.retention import expire, noted_logs, recorded_days
from pipeline.core.errors import UserError

STEPS = ".pairflow/review"


def expire_questions(root: Path) -> None:
    """Never fails a command that is about something else. `review` and `api` report such faults."""
    for folder in noted_logs(root):
        with suppress(OSError, UserError):
            expire(folder, recorded_days(folder))
    for path in (root / STEPS).glob("*.sqlite"):
        from pairflow.review.steps import Steps

        with suppress(OSError, UserError):
            Steps(path).expire()
