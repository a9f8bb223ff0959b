"""Says what a run would do, and how long each stage would take."""

from collections.abc import Iterator

from lineage.estimates.stages import Estimate, Estimator
from lineage.status import Status
from pipeline.core.errors import UserError


def describe_plan(status: Status, planned: dict[str, list[str]]) -> Iterator[str]:
    """Gives a line for each stage as soon as it is timed, and then the total."""
    estimator, estimates = Estimator(status), []
    for stage, reasons in planned.items():
        try:
            estimates.append(estimator(stage))
            time = _in_words(estimates[-1])
        except UserError as error:
            time = f"no estimate: {error}"
        yield f"{stage}: {'; '.join(reasons)} ({time})"
    if estimates:
        total = Estimate(sum(e.seconds for e in estimates), any(e.at_most for e in estimates))
        unknown = len(planned) - len(estimates)
        but = f", and the {unknown} with no estimate" if unknown else ""
        yield f"In all, one stage at a time and without downloads: {_in_words(total)}{but}."


def _in_words(estimate: Estimate) -> str:
    seconds, bound = estimate.seconds, "up to" if estimate.at_most else "about"
    if seconds < 90:
        return f"{bound} {max(1, round(seconds))} s"
    return (
        f"{bound} {seconds / 60:.0f} min" if seconds < 5400 else f"{bound} {seconds / 3600:.1f} h"
    )
