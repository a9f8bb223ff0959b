"""The `tune` flow: Optuna proposes settings for a run, and its trials train side by side."""

import queue
import shutil
import statistics
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import optuna
from filelock import FileLock
from prefect import Task, flow, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from flows import ROOT
from flows.abandoned import watched
from flows.dispatch import ThisMachine, bring_up_to_date
from flows.reproduce import task_runner, workplace
from flows.resources import Share
from flows.search_space import Settings, changes, present_settings, suggest
from flows.tasks import PrefectTasks
from flows.trials import Bench
from lineage.status import parents_of
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from pipeline.core.formats import read_json
from pipeline.core.params import read_yaml
from pipeline.learning.matcher.params import RunParams

_FOLDER = "tuning"
_RANDOM_TRIALS = 4  # before Optuna's model of the scores takes over


@dataclass
class Tried:
    experiment: str
    changes: Settings
    score: float | None = None
    """On dev, of the run's `select_by`."""
    fault: str | None = None


@dataclass
class Tuning:
    params: RunParams
    tried: list[Tried] = field(default_factory=list)
    """The first has the run's present settings."""

    @property
    def best(self) -> Tried:
        """The best trial; of equals the first, so the present settings stay unless beaten."""
        scores = {n: trial.score for n, trial in enumerate(self.tried) if trial.score is not None}
        choose = min if self.params.select_by == "loss" else max
        return self.tried[choose(scores, key=scores.__getitem__)]


@flow(name="tune", task_runner=task_runner(), persist_result=False)
@watched()
def tune(run: str, minutes: float, trials: int | None = None, jobs: int | None = None) -> Tuning:
    """The minutes count from when the run's inputs are up to date."""
    with workplace(unattended=False):
        inputs = sorted(parents_of(read_graph(ROOT))[f"train@{run}"])
        with ThisMachine(ROOT, jobs) as machine:
            bring_up_to_date(ROOT, inputs, machine, PrefectTasks(ROOT)).require_success()
        shutil.rmtree(ROOT / ".pairflow" / _FOLDER, ignore_errors=True)
        search = _Search(run, minutes, trials, jobs)
        try:
            with FileLock(ROOT / ".pairflow" / "copied.lock"):  # the project may be edited again
                search.run()
        finally:
            search.machine.children.stop()
            shutil.rmtree(ROOT / ".pairflow" / _FOLDER, ignore_errors=True)
    if (first := search.tuning.tried[0]).score is None:
        raise UserError(f"{run} was not trained with its present settings: {first.fault}")
    return search.tuning


class _Search:
    def __init__(self, run: str, minutes: float, trials: int | None, jobs: int | None) -> None:
        self.name, self.most = run, trials
        self.deadline = time.monotonic() + 60 * minutes
        self.stamp = f"{datetime.now(UTC):%m%d-%H%M%S}"
        self.tuning = Tuning(RunParams(**read_yaml(ROOT / "params.yaml")["runs"][run]))
        self.present = present_settings(self.tuning.params)
        self.stage = read_graph(ROOT)[f"train@{run}"]
        self.machine = ThisMachine(ROOT, jobs)
        count = min(self.machine.resources.jobs, trials or self.machine.resources.jobs)
        self.free = [Bench(ROOT, f"{_FOLDER}/{number}", run) for number in range(count)]
        self.rivals = count - 1
        self.running: dict[int, tuple[optuna.Trial, Bench, Share, PrefectFuture[float]]] = {}
        self.ended: queue.Queue[int] = queue.Queue()
        self.epoch_s: list[float] = []

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.study = optuna.create_study(
            direction="minimize" if self.tuning.params.select_by == "loss" else "maximize",
            sampler=optuna.samplers.TPESampler(seed=1, n_startup_trials=_RANDOM_TRIALS),
        )
        self.study.enqueue_trial(self.present)

    def run(self) -> None:
        while self._start_one() or self.running:
            while self._start_one():
                pass
            try:
                number = self.ended.get(timeout=max(0, self.deadline - time.monotonic()))
            except queue.Empty:
                self.machine.children.stop()
                number = self.ended.get()
            self._collect(number)

    def _start_one(self) -> bool:
        tried, left = self.tuning.tried, self.deadline - time.monotonic()
        usual = statistics.median(self.epoch_s or [0]) * self.present["epochs"]
        over = tried and (len(tried) == self.most or left <= usual or tried[0].fault)
        if over or not self.free:
            return False
        if (share := self.machine.resources.take(self.stage, self.rivals, True)) is None:
            return False
        trial, bench, number = self.study.ask(), self.free.pop(), len(tried)
        settings = suggest(trial, self.present)
        name = f"{self.name}-tune-{self.stamp}-{number}"
        tried.append(entry := Tried(name, changes(settings, self.present)))

        def work() -> float:
            logger = get_run_logger()
            logger.info("Trying %s.", entry.changes or "the present settings")
            children = self.machine.children
            dev = bench.train(entry.changes, children, share, lambda line: logger.info("%s", line))
            bench.keep(name, dev)
            took = read_json(bench.checkout.folder / self.stage.receipt)["duration_s"]
            self.epoch_s.append(took / settings["epochs"])
            return dev[self.tuning.params.select_by]

        task = Task(work, name="trial", task_run_name=name, cache_policy=NO_CACHE)
        future = task.submit(return_state=False)
        self.running[number] = trial, bench, share, future
        future.add_done_callback(lambda _: self.ended.put(number))
        return True

    def _collect(self, number: int) -> None:
        trial, bench, share, future = self.running.pop(number)
        self.machine.resources.give_back(share)
        self.free.append(bench)
        result, entry = future.result(raise_on_failure=False), self.tuning.tried[number]
        if isinstance(result, float):
            entry.score = result
            self.study.tell(trial, result)
        else:
            late = self.machine.children.stopping.is_set()
            entry.fault = "the time ran out; give more --minutes." if late else str(result)
            self.study.tell(trial, state=optuna.trial.TrialState.FAIL)
