"""One Prefect task for each stale stage, started when its inputs and its cores are there."""

import queue
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Protocol

from prefect import get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.futures import PrefectFuture
from prefect.tasks import MaterializingTask

from flows.checks import Checks
from flows.outcomes import Summary, publish_scores
from flows.pages import assets_of
from flows.processes import Children
from flows.resources import Resources, Share, visible_gpus
from lineage.sources import record_edits
from lineage.status import Status, dvc_repo, with_ancestors
from pipeline.core.declarations import Declaration
from pipeline.core.errors import PassingError
from pipeline.core.formats import read_json
from pipeline.core.hashing import Hasher
from pipeline.core.machine import cores

RETRY_WAITS_S = [5.0, 20.0, 60.0]
_MOST_UPSTREAM = 80  # Prefect drops an asset's event if that names over 100 other resources
_GUESSED_S = {"srl_train": 600, "train": 300, "srl": 120, "word2vec": 30}


class Executor(Protocol):
    resources: Resources
    children: Children

    def run(
        self, stage: Declaration, share: Share, force: bool, log: Callable[[str], None]
    ) -> bool:
        """Returns whether the stage's command had to run."""


class ThisMachine:
    def __init__(self, root: Path, jobs: int | None) -> None:
        self.root = root
        self.resources = Resources(jobs or cores(), cores(), visible_gpus())
        self.children = Children()

    def run(
        self, stage: Declaration, share: Share, force: bool, log: Callable[[str], None]
    ) -> bool:
        return self.children.repro(self.root, stage.name, share.environment(), log, force)


def bring_up_to_date(
    root: Path,
    targets: Sequence[str],
    executor: Executor,
    force: bool = False,
    at_night: bool = False,
) -> Summary:
    """Call it inside a flow. With `force`, every stage that leads to the targets runs."""
    record_edits(root)
    checks = Checks(root, at_night)
    with dvc_repo(root) as repo:
        dispatcher = _Dispatcher(Status(repo, targets), executor, force, checks)
        try:
            dispatcher.run()
        finally:
            executor.children.stop()
    summary, graph = dispatcher.summary, dispatcher.status.graph
    sure = [*summary.ran, *summary.restored, *summary.current]
    checks.publish([graph[name] for name in sorted([*sure, *summary.failed])])
    publish_scores(root, leave_out=graph.keys() - {*sure})
    return summary


class _Dispatcher:
    def __init__(self, status: Status, executor: Executor, force: bool, checks: Checks) -> None:
        self.status = status
        self.checks = checks
        self.executor = executor
        self.force = force
        self.reasons = {name: ["forced"] for name in status.order} if force else status.to_run()
        self.summary = Summary(current=[name for name in status.order if name not in self.reasons])
        self.ancestors = {
            name: set(with_ancestors([name], status.parents)) for name in self.reasons
        }
        self.waiting = self._by_urgency()
        self.running: dict[str, Share] = {}
        self.crowded_out: set[str] = set()
        self.futures: dict[str, PrefectFuture[bool]] = {}
        self.ended: queue.Queue[str] = queue.Queue()

    def run(self) -> None:
        while self.waiting or self.running:
            if not self._start_one():
                self._collect(self.ended.get())

    def _start_one(self) -> bool:
        unfinished = {*self.waiting, *self.running}
        for name in self.waiting:
            if self.status.parents[name] & unfinished:
                continue
            if self.ancestors[name] & self.summary.failed.keys():
                self.summary.blocked.append(name)
            elif not self.force and not self.status.is_stale(name):
                self.summary.current.append(name)
            else:
                rivals = sum(name not in self.ancestors[other] for other in unfinished)
                stage, alone = self.status.graph[name], name in self.crowded_out
                if (share := self.executor.resources.take(stage, rivals, alone)) is None:
                    continue
                self._submit(name, share)
            self.waiting.remove(name)
            return True
        return False

    def _submit(self, name: str, share: Share) -> None:
        stage = self.status.graph[name]
        assets = assets_of(stage)

        def work() -> bool:
            logger = get_run_logger()
            usual = "it is forced" if self.force else "its inputs changed"
            logger.info("Why: %s.", "; ".join(self.status.stale.get(name, [usual])))
            ran = self.executor.run(stage, share, self.force, lambda line: logger.info("%s", line))
            self.checks.compare(stage)
            hash_of = Hasher(self.status.root)
            for path, asset in assets.items():
                asset.add_metadata({"md5": hash_of(path), "from_cache": not ran})
            return ran

        def passing(task: Any, run: Any, state: State[Any]) -> bool:
            return (
                isinstance(state.data, PassingError)
                and not self.executor.children.stopping.is_set()
            )

        task = MaterializingTask(
            work,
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
        self.running[name] = share
        parents = sorted(self.status.parents[name] & self.futures.keys())
        upstream = accumulate(len(self.status.graph[parent].outs) for parent in parents)
        shown = sum(count <= _MOST_UPSTREAM for count in upstream)
        sources = [self.futures[parent] for parent in parents[:shown]]
        self.futures[name] = task.submit(wait_for=sources, return_state=False)
        self.futures[name].add_done_callback(lambda _: self.ended.put(name))

    def _collect(self, name: str) -> None:
        self.executor.resources.give_back(share := self.running.pop(name))
        result = self.futures[name].result(raise_on_failure=False)
        if isinstance(result, bool):
            (self.summary.ran if result else self.summary.restored).append(name)
        elif share.may_fit_alone(str(result)):
            get_run_logger().info("%s ran out of memory, and will have a card to itself.", name)
            self.crowded_out.add(name)
            self.waiting.insert(0, name)
        else:
            self.summary.failed[name] = str(result)

    def _by_urgency(self) -> list[str]:
        """First the stage with the longest chain of work from it to the end."""
        chain: dict[str, float] = {}
        for name in reversed(self.reasons):
            after = _after(name, chain, self.status.parents)
            chain[name] = self._duration(name) + max((chain[child] for child in after), default=0)
        return sorted(self.reasons, key=lambda name: -chain[name])

    def _duration(self, name: str) -> float:
        stage = self.status.graph[name]
        changed = any(reason.startswith("output") for reason in self.reasons[name])
        kept = stage.has_receipt and (self.status.root / stage.receipt).exists()
        if kept and not changed and self.reasons[name] != ["has not run yet"]:
            return float(read_json(self.status.root / stage.receipt)["duration_s"])
        return _GUESSED_S.get(name.partition("@")[0], 5)


def _after(name: str, among: Collection[str], parents: dict[str, set[str]]) -> list[str]:
    return [other for other in among if name in parents[other]]
