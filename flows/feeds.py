"""Has a night read each dataset's feeds, before anything is built."""

import shutil
from pathlib import Path
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from flows.dispatch import RETRY_WAITS_S
from flows.processes import Children
from pipeline.core.errors import PASSING_FAULT, PassingError, UserError
from pipeline.core.params import read_yaml


def read_feeds(folder: Path, after: str | None) -> list[str]:
    """Takes a snapshot of each feed into the night's copy. Returns the sources that have any."""
    datasets = read_yaml(folder / "params.yaml").get("datasets", {})
    fed = [name for name, dataset in datasets.items() if dataset.get("feeds")]
    for name in fed:
        waits = list(RETRY_WAITS_S)
        retrying = _sync.with_options(retries=len(waits), retry_delay_seconds=waits)
        retrying(folder, name, after)
    for kept in (*folder.glob(".pairflow/replaced-*"), *folder.glob(".pairflow/synced-*")):
        shutil.rmtree(kept)  # the files that `sync` set aside, which the user's own folder has
    return [datasets[name]["ingest"]["path"] for name in fed]


def _is_passing(task: Any, run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, PassingError)


@task(
    name="feeds",
    task_run_name="feeds@{name}",
    cache_policy=NO_CACHE,
    persist_result=False,
    retry_condition_fn=_is_passing,
)
def _sync(folder: Path, name: str, after: str | None) -> None:
    """Runs the copy's own code, as its stages do."""
    arguments, said = ["pairflow", "sync", name, f"--night-after={after or ''}"], ""
    with Children().start(folder, arguments, {}) as child:
        assert child.stdout
        for data in child.stdout:
            get_run_logger().info("%s", said := data.decode(errors="replace").strip())
        if code := child.wait():
            kind = PassingError if code == PASSING_FAULT else UserError
            cause = said.removeprefix("error: ")
            raise kind(f"{name} could not be read, so nothing was built. {cause}")
