"""One task for each stale stage, started when its inputs and its cores are there."""

import queue
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

from flows.processes import Children, Dvc
from flows.resources import Resources, Share, visible_gpus
from lineage.sources import record_edits
from lineage.status import Plan, Status, dvc_repo, with_ancestors
from pipeline.core.declarations import Declaration
from pipeline.core.errors import PassingError, UserError
from pipeline.core.formats import read_json
from pipeline.core.machine import cores

RETRY_WAITS_S = [5.0, 20.0, 60.0]
_GUESSED_S = {"srl_train": 600, "train": 300, "srl": 120, "word2vec": 30}

Log = Callable[[str], None]


@dataclass
class Summary:
    ran: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    """From DVC's run cache."""
    current: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    blocked: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [
            f"Ran {len(self.ran)} stages; {len(self.restored)} came from the cache, and "
            f"{len(self.current)} were up to date."
        ]
        lines += [f"{name} failed: {cause}" for name, cause in self.failed.items()]
        if self.blocked:
            lines.append(f"Not run, for want of their inputs: {', '.join(self.blocked)}.")
        return "\n".join(lines)

    def require_success(self) -> None:
        if self.failed:
            raise UserError(str(self))


class Executor(Protocol):
    resources: Resources
    children: Children

    def run(self, stage: Declaration, share: Share, force: bool, log: Log) -> bool:
        """Returns whether the stage's command had to run."""

    def record(self) -> None:
        """Waits until dvc.lock has each stage that ran."""


class ThisMachine:
    """Keeps one DVC process for each job. Entering it starts the first, so enter it early."""

    def __init__(self, root: Path, jobs: int | None) -> None:
        self.root = root
        self.resources = Resources(jobs or cores(), cores(), visible_gpus())
        self.children = Children()
        self._idle: list[Dvc] = []
        self._guard = threading.Lock()

    def __enter__(self) -> Self:
        self._idle.append(Dvc(self.children, self.root))
        return self

    def __exit__(self, *error: object) -> None:
        self.children.stop()
        while self._idle:
            self._idle.pop().close()

    def run(self, stage: Declaration, share: Share, force: bool, log: Log) -> bool:
        with self._guard:
            dvc = self._idle.pop() if self._idle else Dvc(self.children, self.root)
        try:
            ran = dvc.repro(stage.name, share.environment(), log, force)
        except BaseException:
            dvc.close()
            raise
        self._idle.append(dvc)
        return ran

    def record(self) -> None:
        for dvc in self._idle:
            dvc.record()

    def stale_among(self, stages: Iterable[str]) -> set[str]:
        """After a run without failures, asks DVC about stages that had no part in it."""
        return self._idle[0].stale_among(stages)


@dataclass(frozen=True)
class Work:
    stage: str
    run: Callable[[Log], bool]
    may_retry: Callable[[object], bool]
    """Says whether an error is worth another try."""


class Tasks(Protocol):
    """Runs stages in the background, retries them after `RETRY_WAITS_S`, and shows their logs."""

    def start(self, plan: Plan, work: Work, ended: Callable[[], None]) -> None: ...

    def result(self, stage: str) -> object:
        """Gives what the work returned, or its error."""

    def log(self, line: str) -> None: ...

    def publish(self, plan: Plan, summary: Summary) -> None: ...


def bring_up_to_date(
    root: Path, targets: Sequence[str], executor: Executor, tasks: Tasks
) -> Summary:
    with dvc_repo(root) as repo:
        return carry_out(Status(repo, targets), executor, tasks)


def carry_out(plan: Plan, executor: Executor, tasks: Tasks) -> Summary:
    """Call it inside the executor's `with` block, whose end stops whatever still runs."""
    record_edits(plan.root)
    dispatcher = _Dispatcher(plan, executor, tasks)
    dispatcher.run()
    executor.record()
    tasks.publish(plan, dispatcher.summary)
    return dispatcher.summary


class _Dispatcher:
    def __init__(self, status: Plan, executor: Executor, tasks: Tasks) -> None:
        self.status = status
        self.executor = executor
        self.tasks = tasks
        self.reasons = status.to_run()
        self.summary = Summary(current=[name for name in status.order if name not in self.reasons])
        self.ancestors = {
            name: set(with_ancestors([name], status.parents)) for name in self.reasons
        }
        self.waiting = self._by_urgency()
        self.running: dict[str, Share] = {}
        self.crowded_out: set[str] = set()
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
            elif not self.status.is_stale(name):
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
        def run(log: Log) -> bool:
            log(f"Why: {'; '.join(self.status.stale.get(name, ['its inputs changed']))}.")
            return self.executor.run(self.status.graph[name], share, self.status.forced, log)

        def may_retry(error: object) -> bool:
            return isinstance(error, PassingError) and not self.executor.children.stopping.is_set()

        self.running[name] = share
        self.tasks.start(self.status, Work(name, run, may_retry), lambda: self.ended.put(name))

    def _collect(self, name: str) -> None:
        self.executor.resources.give_back(share := self.running.pop(name))
        result = self.tasks.result(name)
        if isinstance(result, bool):
            (self.summary.ran if result else self.summary.restored).append(name)
        elif share.may_fit_alone(str(result)):
            self.tasks.log(f"{name} ran out of memory, and will have a card to itself.")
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
