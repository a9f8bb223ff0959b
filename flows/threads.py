"""Runs each stage from a thread and logs to the terminal, where no Prefect server would listen."""

import sys
import threading
import time
from collections.abc import Callable

from flows.dispatch import RETRY_WAITS_S, Summary, Work
from lineage.status import Plan
from pipeline.core.errors import UserError


class Threads:
    def __init__(self) -> None:
        self._results: dict[str, object] = {}

    def start(self, plan: Plan, work: Work, ended: Callable[[], None]) -> None:
        def run() -> None:
            try:
                self._results[work.stage] = self._with_retries(work)
            except Exception as error:
                self._results[work.stage] = error
                if not isinstance(error, UserError):
                    raise
            finally:
                ended()

        threading.Thread(target=run, daemon=True).start()

    def _with_retries(self, work: Work) -> bool:
        def log(line: str) -> None:
            self.log(f"{work.stage} | {line}")

        for wait in RETRY_WAITS_S:
            try:
                return work.run(log)
            except UserError as error:
                if not work.may_retry(error):
                    raise
            log(f"Trying again in {wait:g} s.")
            time.sleep(wait)
        return work.run(log)

    def result(self, stage: str) -> object:
        return self._results[stage]

    def log(self, line: str) -> None:
        sys.stderr.write(f"{time.strftime('%H:%M:%S')} | {line}\n")

    def publish(self, plan: Plan, summary: Summary) -> None:
        """The scores and the checks are in the report."""
