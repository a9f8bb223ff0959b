"""The `reproduce` flow: the graph, in the user's folder or unattended."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from prefect import flow, get_client, get_run_logger, runtime
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.states import Cancelled
from prefect.task_runners import ThreadPoolTaskRunner

from flows import ROOT
from flows.abandoned import watched
from flows.dispatch import Executor, ThisMachine, bring_up_to_date
from flows.night import Night, begin_night
from flows.notify import on_failure
from flows.outcomes import as_state
from flows.processes import alone
from flows.tasks import PrefectTasks
from lineage.sources import require_all_pulled
from pipeline.check import check
from pipeline.core.errors import UserError

MARGIN = 0.02
_MOST_JOBS = 256


def task_runner() -> ThreadPoolTaskRunner:  # type: ignore[type-arg]
    """Resources, not the number of threads, limit how many stages run."""
    return ThreadPoolTaskRunner(max_workers=_MOST_JOBS)


@flow(
    name="reproduce",
    task_runner=task_runner(),
    persist_result=False,
    on_failure=[on_failure],
    on_crashed=[on_failure],
)
@as_state
@watched()
def reproduce(
    stages: list[str] | None = None,
    jobs: int | None = None,
    workers: bool = False,
    unattended: bool = False,
    push: bool = False,
    margin: float = MARGIN,
    promote: list[str] | None = None,
    gain: float = 0,
    git_remote: str | None = None,
    notify: list[str] | None = None,
    branch: str | None = None,
) -> str:
    """Runs the stale stages. An unattended run builds `branch` in a copy, and commits its result.

    It then offers the runs in `promote` for production, and pushes to `git_remote`. `notify` names
    the Prefect blocks that hear of a failure, a rejection or a promotion.
    """
    if not unattended and (promote or git_remote):
        raise UserError("Only an unattended run promotes and pushes.")
    with workplace(unattended, branch, push, git_remote) as night:
        folder = night.checkout.folder if night else ROOT
        with executor(folder, jobs, workers) as runner:
            tasks = PrefectTasks(folder, at_night=bool(night))
            summary = bring_up_to_date(folder, stages or [], runner, tasks)
        summary.require_success()
        if not night:
            return str(summary)
        return f"{summary}\n{night.conclude(margin, promote or [], gain, notify or [])}"


def executor(folder: Path, jobs: int | None, workers: bool) -> AbstractContextManager[Executor]:
    if jobs is not None and jobs < 1:
        raise UserError("`jobs` must be at least 1.")
    if not workers:
        return ThisMachine(folder, jobs)
    from flows.workers import Workers

    return Workers(folder, min(jobs or _MOST_JOBS, _MOST_JOBS))


@contextmanager
def workplace(
    unattended: bool, branch: str | None = None, push: bool = False, git_remote: str | None = None
) -> Iterator[Night | None]:
    """Takes the project's turn. An attended run works in the user's folder, and gets None."""
    with alone(ROOT):
        if unattended:
            skip_overdue_runs()
            with begin_night(branch, push, git_remote) as night:
                yield night
        else:
            check(ROOT, models=False)
            require_all_pulled(ROOT)
            yield None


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
