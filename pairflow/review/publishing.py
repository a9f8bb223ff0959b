"""The review page's jobs: to apply the steps, set the threshold, calibrate, promote or go back."""

import threading
from collections.abc import Callable
from typing import Any

from lineage.promotion import promote, rollback
from lineage.releases import standing
from lineage.status import with_ancestors
from pairflow.projects.repro import repair_rwlock, repro
from pairflow.projects.wiring.lock import editing, require_no_run
from pairflow.releases.calibration import keep_share, read_questions
from pairflow.releases.threshold import write_cut
from pairflow.review.commit import commit_run, targets_of
from pairflow.review.desk import Desk
from pairflow.review.status import Status, can_report, is_built
from pipeline.core.errors import UserError
from pipeline.core.events import last_event
from pipeline.features.faq.params import FEWEST_REAL_QUESTIONS
from pipeline.readers.table.params import Layout

_WIND_UP_S = 60


class Publisher:
    """One job runs at a time. Steps that are taken meanwhile wait for the next."""

    def __init__(self, desk: Desk) -> None:
        self.desk, self._status = desk, Status(desk)
        self._busy, self._stopping = threading.Lock(), threading.Event()
        self._error: str | None = None
        self._status_at_error: object = None
        self._stages, self._events = list[str](), desk.root.resolve() / ".pairflow/review.events"
        self._events.write_text("")
        repair_rwlock(desk.root)

    def state(self) -> dict[str, Any]:
        """Gives the progress of a job, here or elsewhere, or else the project's state."""
        if self._busy.locked() or self._runs_elsewhere():
            progress = {"busy": True, "doing": "", "done": 0, "of": len(self._stages) or 1}
            if (event := last_event(self._events)) and event.stage in self._stages:
                done = self._stages.index(event.stage) + (event.state == "done")
                progress |= {"doing": event.stage.partition("@")[0], "done": done}
            return progress | {"elsewhere": not self._busy.locked()}
        status = self._status()
        if self._error and status is not (self._status_at_error or status):
            self._error = None  # the project has changed since, so it may be mended
        self._status_at_error = status if self._error else None
        return {"busy": False, "error": self._error} | status

    def start(self, job: Callable[[], None]) -> None:
        if not self._busy.acquire(blocking=False):
            raise UserError("It is at work already. Wait until it has finished.")
        self._error = self._status_at_error = None
        self._events.write_text("")
        threading.Thread(target=self._guarded, args=[job], daemon=True).start()

    def stop(self) -> None:
        """Ends a build at its present stage, and waits until DVC has written its record."""
        self._stopping.set()
        self._busy.acquire(timeout=_WIND_UP_S)

    def apply(self) -> None:
        repair_rwlock(self.desk.root)
        self.desk.apply()
        self._build()

    def set_threshold(self, threshold: float, by: str | None = None) -> None:
        write_cut(self.desk.run(), "threshold", threshold)
        if by:
            self.desk.steps.note(by, f"set the threshold to {threshold:g}")
        self._build()

    def calibrate(self, by: str | None = None) -> None:
        """Fits the confidence to the logged questions. Uploads are left out, being selections."""
        questions = read_questions(self.desk.log.folder, Layout()) if self.desk.log else []
        if (share := keep_share(self.desk.run(), questions)) is None:
            raise UserError(
                f"Calibration takes {FEWEST_REAL_QUESTIONS} logged questions, and there are "
                f"{len(questions)}."
            )
        if by:
            self.desk.steps.note(by, f"calibrated on the log: {share:.0%} have no answer")
        self._build()

    def promote(self, by: str | None = None) -> None:
        run, root = self.desk.run(), self.desk.root
        with editing(root):
            if not is_built(run):
                raise UserError("The model lacks the latest changes. Apply them first.")
            with self.desk.steps.committing() as changes:
                commit_run(run, "\n".join([f"Review {run.name}", "", *changes]))
            promote(root, run.name, "HEAD", _reason(by))

    def go_to(self, version: str, by: str | None = None) -> None:
        """Makes an earlier version live, or one that was rolled back. The sources stay."""
        root, name = self.desk.root, self.desk.name
        if version not in (known["version"] for known in self._status()["versions"]):
            raise UserError(f"{name} has no version {version[:40]}, or that is withdrawn.")
        if version in (release.version for release in standing(root).get(name, [])[:-1]):
            rollback(root, name, version, _reason(by))
        else:
            promote(root, name, version, _reason(by))

    def _runs_elsewhere(self) -> bool:
        try:
            require_no_run(self.desk.root)
        except UserError:
            return True
        return False

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:  # whatever it is, the page must hear of it
            self._error = str(error) if isinstance(error, UserError) else repr(error)
        finally:
            self._events.write_text("")
            self._busy.release()

    def _build(self) -> None:
        """Builds this run alone. The report would train the others, so it waits for them."""
        targets = targets_of(run := self.desk.run())
        self._stages = [*with_ancestors(targets, run.recorded.snapshot.parents), "report"]
        self._repro("The changes are saved, but the model was not built.", *targets)
        if can_report(self.desk.run()):
            self._repro("The model is built, but the report is not.", "--single-item", "report")

    def _repro(self, failure: str, *arguments: str) -> None:
        try:
            repro(self.desk.root, *arguments, events=self._events, stop=self._stopping)
        except UserError as error:
            cause = (event := last_event(self._events)) and event.error
            raise UserError(f"{failure} {cause or error}") from None


def _reason(by: str | None) -> str:
    return f"on the review page, by {by}" if by else "on the review page"
