"""What one check found. It names rows by their file and line, since logs leave the machine."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from pipeline.core.errors import UserError


@dataclass(frozen=True)
class Outcome:
    check: str
    """The key of its limit in params.yaml."""
    status: Literal["passed", "warning", "error"]
    finding: str
    rows: list[str] = field(default_factory=list)
    """The first of the rows concerned."""

    def __str__(self) -> str:
        return self.finding + (f" ({'; '.join(self.rows)})" if self.rows else "")


def require_passed(dataset: str, outcomes: Iterable[Outcome], advice: str) -> None:
    if errors := [outcome for outcome in outcomes if outcome.status == "error"]:
        findings = " ".join(f"{outcome.check}: {outcome}." for outcome in errors)
        raise UserError(
            f"{dataset} fails its checks, so nothing is trained on it. {findings} {advice}, or set "
            f"another limit under checks.{dataset} in params.yaml."
        )
