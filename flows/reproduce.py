"""The `reproduce` flow: the graph, in the user's folder or unattended."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from prefect import flow, get_client, get_run_logger, runtime
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.states import Cancelled
from prefect.task_runners import ThreadPoolTaskRunner

from flows import ROOT, gate
from flows.checkout import BRANCH, REJECTED, Checkout
from flows.dispatch import Executor, ThisMachine, bring_up_to_date
from flows.notify import on_failure, send
from flows.outcomes import RejectedError, as_state
from flows.processes import alone
from lineage.recorded import Recorded
from lineage.sharing import push_tags, send_released
from lineage.sources import require_all_pulled
from pipeline.check import check
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml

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
) -> str:
    """Runs the stale stages. An unattended run works in a copy, and commits its result.

    It then offers the runs in `promote` for production, and pushes to `git_remote`. `notify` names
    the Prefect blocks that hear of a failure, a rejection or a promotion.
    """
    if not unattended and (promote or git_remote):
        raise UserError("Only an unattended run promotes and pushes.")
    with workplace(unattended) as checkout:
        folder = checkout.folder if checkout else ROOT
        summary = bring_up_to_date(folder, stages or [], executor(folder, jobs, workers))
        summary.require_success()
        if not checkout:
            return str(summary)
        lines = [str(summary), record(checkout, push, margin)]
        for run in promote or []:
            if verdict := gate.decide(ROOT, run, checkout.accepted(), gain, margin):
                lines.append(str(verdict))
                if checkout.is_news(run, str(verdict)):
                    outcome = "promoted" if verdict.promoted else "rejected"
                    send(notify or [], f"{run} was {outcome}", str(verdict))
        if push:  # a version that was promoted by hand is not among tonight's outputs
            lines += [
                f"{one.run} {one.version} is on the DVC remote." for one in send_released(ROOT)
            ]
        if git_remote:
            push_tags(ROOT, git_remote, [BRANCH])
            lines.append(f"{BRANCH} and the production tags are pushed.")
        return "\n".join(lines)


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
        require_all_pulled(ROOT)
        if not unattended:
            yield None
            return
        skip_overdue_runs()
        (checkout := Checkout(ROOT)).refresh()
        with FileLock(ROOT / ".pairflow" / "copied.lock"):  # the project may now be edited again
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
    objection = _objection(checkout, margin)
    message = f"Record the flow run {runtime.flow_run.name}"
    commit = checkout.commit(REJECTED if objection else BRANCH, message)
    if objection:
        raise RejectedError(
            f"The result is on {REJECTED}, and `pairflow diff {REJECTED}` shows why. To accept it, "
            f"run `git branch --force {BRANCH} {REJECTED}`.\n{objection}"
        )
    if push:
        checkout.push()
    return f"The result is {commit[:10]} on {BRANCH}{', and its data is pushed' if push else ''}."


def _objection(checkout: Checkout, margin: float) -> str | None:
    accepted, now = Recorded(ROOT, checkout.accepted()), Recorded(checkout.folder)
    try:
        falls = gate.falls(accepted, now, margin)
    except UserError as error:
        return f"The result cannot be compared with the last accepted one. {error}"
    return (
        f"Scores fell by more than the margin of {margin}:\n" + "\n".join(falls) if falls else None
    )
