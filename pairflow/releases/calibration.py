"""Fits a FAQ's confidence to real questions that have no labels."""

from collections.abc import Sequence
from pathlib import Path

from lineage.kinds.faq import FaqRun
from pairflow.logs.reading import LogReader
from pairflow.projects.wiring.draft import Draft
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.features.faq.params import FEWEST_REAL_QUESTIONS
from pipeline.readers.table.column import read_column
from pipeline.readers.table.params import Layout

MOST_QUESTIONS = 2000
"""More would move the estimate by less than a point."""


def read_questions(path: Path, layout: Layout) -> list[str]:
    """Reads a file's column of questions, or a log's folder from its oldest question on."""
    if path.is_dir():
        replies = sorted(LogReader(path).replies(), key=lambda reply: reply["time"])
        return [reply["question"] for reply in replies]
    return [cell.text for cell in read_column(path, layout)]


def keep_share(run: FaqRun, questions: Sequence[str]) -> float | None:
    """Estimates how many of the last questions have no answer, and makes that `decline.share`.

    It keeps that number alone, and builds nothing. With too few questions it gives None, and
    changes nothing.
    """
    if run.exported:
        raise UserError(f"{run.name} is an exported folder. Calibrate its run, and export again.")
    if len(questions) < FEWEST_REAL_QUESTIONS:
        return None
    share = run.unanswerable_share(questions[-MOST_QUESTIONS:])
    with editing(root := run.recorded.root):
        (draft := Draft(root)).params[run.SECTION][run.name]["decline"]["share"] = share
        draft.fix(models=False)
    return share
