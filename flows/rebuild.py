"""The `rebuild` flow: a dataset from its sources, past every cache."""

from prefect import flow

from flows import ROOT
from flows.abandoned import watched
from flows.dispatch import ThisMachine
from flows.notify import on_failure
from flows.outcomes import as_state
from flows.rebuilding import rebuild_dataset
from flows.reproduce import MARGIN, task_runner, workplace
from flows.tasks import PrefectTasks


@flow(
    name="rebuild",
    task_runner=task_runner(),
    persist_result=False,
    on_failure=[on_failure],
    on_crashed=[on_failure],
)
@as_state
@watched()
def rebuild(
    dataset: str,
    unattended: bool = False,
    push: bool = False,
    notify: list[str] | None = None,
    branch: str | None = None,
    git_remote: str | None = None,
) -> str:
    """Rebuilds a dataset, and says which rows changed and which runs are now stale."""
    with workplace(unattended, branch, push, git_remote) as night:
        folder = night.checkout.folder if night else ROOT
        with ThisMachine(folder, None) as machine:
            said = rebuild_dataset(machine, dataset, PrefectTasks(folder))
        return f"{said}\n{night.conclude(MARGIN)}" if night else said
