"""Runs each stage as a Prefect task, with its logs and its assets, and publishes the results."""

from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any

from prefect import get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.futures import PrefectFuture
from prefect.tasks import MaterializingTask

from flows.checks import Checks
from flows.dispatch import RETRY_WAITS_S, Summary, Work
from flows.outcomes import publish_scores
from flows.pages import assets_of
from lineage.status import Plan
from pipeline.core.hashing import Hasher

_MOST_UPSTREAM = 80  # Prefect drops an asset's event if that names over 100 other resources


class PrefectTasks:
    """Make it inside a flow, before any stage runs."""

    def __init__(self, root: Path, at_night: bool = False) -> None:
        self._checks = Checks(root, at_night)
        self._futures: dict[str, PrefectFuture[bool]] = {}

    def start(self, plan: Plan, work: Work, ended: Callable[[], None]) -> None:
        stage = plan.graph[name := work.stage]
        assets = assets_of(stage)

        def run() -> bool:
            logger = get_run_logger()
            ran = work.run(lambda line: logger.info("%s", line))
            self._checks.compare(stage)
            hash_of = Hasher(plan.root)
            for path, asset in assets.items():
                asset.add_metadata({"md5": hash_of(path), "from_cache": not ran})
            return ran

        def passing(task: Any, run: Any, state: State[Any]) -> bool:
            return work.may_retry(state.data)

        task = MaterializingTask(
            run,
            assets=list(assets.values()),
            materialized_by="dvc",
            name=name.partition("@")[0],
            task_run_name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_WAITS_S),
            retry_delay_seconds=RETRY_WAITS_S,
            retry_condition_fn=passing,
        )
        parents = sorted(plan.parents[name] & self._futures.keys())
        upstream = accumulate(len(plan.graph[parent].outs) for parent in parents)
        shown = sum(count <= _MOST_UPSTREAM for count in upstream)
        sources = [self._futures[parent] for parent in parents[:shown]]
        self._futures[name] = task.submit(wait_for=sources, return_state=False)
        self._futures[name].add_done_callback(lambda _: ended())

    def result(self, stage: str) -> object:
        return self._futures[stage].result(raise_on_failure=False)

    def log(self, line: str) -> None:
        get_run_logger().info("%s", line)

    def publish(self, plan: Plan, summary: Summary) -> None:
        sure = [*summary.ran, *summary.restored, *summary.current]
        self._checks.publish([plan.graph[name] for name in sorted([*sure, *summary.failed])])
        publish_scores(plan.root, leave_out=plan.graph.keys() - {*sure})
