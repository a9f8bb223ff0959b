"""What the check of a result needs of each kind of run."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from lineage.checks.finding import Finding
from lineage.kinds.run import Run
from pipeline.learning.differences import ROUNDING, differences

T = TypeVar("T")


class Evidence(ABC):
    """Computes anew what a run's files state."""

    def __init__(self, run: Run) -> None:
        self.run, self.recorded = run, run.recorded
        self.metrics_path = f"runs/{run.name}/metrics.json"
        self.predictions_path = f"runs/{run.name}/predictions.parquet"

    @abstractmethod
    def rows_and_scores(self) -> Iterator[Finding]:
        """Compares the predictions with the dataset and the scores, as any release wrote them."""

    @abstractmethod
    def derived_facts(self) -> Iterator[Finding]:
        """Compares the rest, such as the warnings, which only the same code would give again."""

    @abstractmethod
    def model_answers(self) -> Iterator[Finding]:
        """Runs the stored model on a sample of the rows, and compares its answers."""


def compared(
    kind: str, artifact: str, stated: Any, expected: Any, gap: float = ROUNDING
) -> Iterator[Finding]:
    """Gives one finding for all the differences, and quotes the first few."""
    if listed := [*map(str, differences(stated, expected, gap=gap))]:
        yield Finding(
            kind, artifact, "; ".join(listed[:3]) + f"; {len(listed) - 3} more" * bool(listed[3:])
        )


def sample(rows: Sequence[T], most: int) -> list[T]:
    """Draws other rows each time, so that no forger can know which to leave alone."""
    return random.SystemRandom().sample(rows, min(most, len(rows)))
