"""The `reproduce` flow: the graph, in the user's folder or unattended."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow, get_client, get_run_logger, runtime
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.states import Cancelled
from prefect.task_runners import ThreadPoolTaskRunner

from flows.checkout import BRANCH, REJECTED, Checkout
from flows.dispatch import Executor, ThisMachine, bring_up_to_date
from flows.outcomes import as_state
from flows.processes import alone
from lineage.results import HEADLINE, run_scores
from pipeline.check import check
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml

ROOT = Path(__file__).resolve().parent.parent
"""A project runs its own copy of this code."""
MARGIN = 0.02
_MOST_JOBS = 256


def task_runner() -> ThreadPoolTaskRunner:  # type: ignore[type-arg]
    """Resources, not the number of threads, limit how many stages run."""
    return ThreadPoolTaskRunner(max_workers=_MOST_JOBS)


@flow(name="reproduce", task_runner=task_runner(), persist_result=False)
@as_state
def reproduce(
    stages: list[str] | None = None,
    jobs: int | None = None,
    workers: bool = False,
    unattended: bool = False,
    push: bool = False,
    margin: float = MARGIN,
) -> str:
    """Runs the stale stages. An unattended run works in a copy, and commits its result."""
    with workplace(unattended) as checkout:
        folder = checkout.folder if checkout else ROOT
        summary = bring_up_to_date(folder, stages or [], executor(folder, jobs, workers))
        summary.require_success()
        return f"{summary}\n{record(checkout, push, margin)}" if checkout else str(summary)


def executor(folder: Path, jobs: int | None, workers: bool) -> Executor:
    if jobs is not None and jobs < 1:
        raise UserError("`jobs` must be at least 1.")
    if not workers:
        return ThisMachine(folder, jobs)
    from flows.workers import Workers

    return Workers(ROOT, folder, min(jobs or _MOST_JOBS, _MOST_JOBS))


@contextmanager
def workplace(unattended: bool) -> Iterator[Checkout | None]:
    with alone(ROOT):
        check(read_yaml(ROOT / "params.yaml"), ROOT, models=False)
        checkout = Checkout(ROOT) if unattended else None
        if checkout:
            skip_overdue_runs()
            checkout.refresh()
        yield checkout


def skip_overdue_runs() -> None:
    """This run does the work of every scheduled run of its deployment that is already due."""
    if (deployment := runtime.deployment.id) is None:
        return
    due = filters.FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment]},
            "state": {"type": {"any_": [StateType.SCHEDULED]}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=due):
            if run.auto_scheduled:
                why = f"{runtime.flow_run.name} did its work."
                client.set_flow_run_state(run.id, Cancelled(name="Skipped", message=why))
                get_run_logger().info("Skipped the overdue run %s.", run.name)


def record(checkout: Checkout, push: bool, margin: float) -> str:
    """A result whose scores fell is kept on a branch of its own, and sets no new standard."""
    falls = [
        f"{run}'s {split} {name} fell from {before[split][name]:.4f} to {now[split][name]:.4f}"
        for run, now in run_scores(checkout.folder).items()
        if now and (before := checkout.accepted_scores(run))
        for split in ("dev", "test")
        for name in HEADLINE
        if name in now[split] and before[split].get(name, 0) - now[split][name] > margin
    ]
    branch = REJECTED if falls else BRANCH
    commit = checkout.commit(branch, f"Record the flow run {runtime.flow_run.name}")
    if falls:
        raise UserError(
            f"{'; '.join(falls)}: more than the margin of {margin}. `pairflow diff {REJECTED}` "
            f"shows why. To accept it, run `git branch --force {BRANCH} {REJECTED}`."
        )
    if push:
        checkout.push()
    return f"The result is {commit[:10]} on {BRANCH}{', and its data is pushed' if push else ''}."
