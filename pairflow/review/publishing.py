"""Applies the reviewer's steps, builds the model, says what changed, and promotes it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lineage import rivalry
from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, require_kind
from lineage.promotion import promote
from lineage.recorded import Recorded
from lineage.releases import production
from lineage.status import with_ancestors
from pairflow.projects.repro import repro
from pairflow.projects.wiring.lock import editing
from pairflow.review.commit import commit_run
from pairflow.review.desk import Desk
from pipeline.core.errors import UserError
from pipeline.core.events import last_event

_SHOWN = 20


class Publisher:
    """One job runs at a time. Steps that are taken meanwhile wait for the next."""

    def __init__(self, desk: Desk) -> None:
        self.desk, self._busy = desk, threading.Lock()
        self._state: dict[str, Any] = {}
        self._stages, self._events = list[str](), desk.root.resolve() / ".pairflow/review.events"
        self._events.write_text("")
        self._compare(None)

    def state(self) -> dict[str, Any]:
        progress = {"doing": "Starting", "done": 0, "of": len(self._stages) or 1}
        if (event := last_event(self._events)) and event.stage in self._stages:
            done = self._stages.index(event.stage) + (event.state == "done")
            progress |= {"doing": event.stage.partition("@")[0], "done": done}
        return self._state | progress | {"busy": self._busy.locked()}

    def start(self, job: Callable[[], None]) -> None:
        if not self._busy.acquire(blocking=False):
            raise UserError("It is at work already. Wait until it has finished.")
        self._state["error"] = None
        self._events.write_text("")
        threading.Thread(target=self._guarded, args=[job], daemon=True).start()

    def apply(self) -> None:
        desk, before = self.desk, self.desk.run()
        with suppress(UserError):  # DVC is about to replace the record that this reads
            before.metrics()
        desk.apply()
        self._build(before)
        desk.open_model()
        self._compare(before)

    def promote(self) -> None:
        run, root = self.desk.run(), self.desk.root
        with editing(root):
            commit_run(run, f"Review {run.name}")
            promote(root, run.name, "HEAD", "on the review page")
        self._compare(None)

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:  # whatever it is, the page must hear of it
            self._state["error"] = str(error) if isinstance(error, UserError) else repr(error)
        finally:
            self._busy.release()

    def _build(self, run: FaqRun) -> None:
        self._stages = with_ancestors([run.scoring], run.recorded.snapshot.parents)
        try:
            repro(self.desk.root, run.scoring, events=self._events)
        except UserError as error:
            cause = (event := last_event(self._events)) and event.error
            raise UserError(
                f"The changes are saved, but the model was not built. {cause or error}"
            ) from None

    def _compare(self, before: FaqRun | None) -> None:
        """Holds the present model against production, or else against the one before the build."""
        root, now = self.desk.root, self.desk.run()
        if live := production(root, now.name):
            before = require_kind(find_run(now.name, Recorded(root, live.commit)), FaqRun)
        is_live = bool(
            live and before and before.recorded.model(now.name) == now.recorded.model(now.name)
        )
        state: dict[str, Any] = {"live": live and live.version, "is_live": is_live, "flips": None}
        flips = before and not is_live and rivalry.flipped(before, now, ("dev", "test", "traffic"))
        if before and flips:
            rows = {
                way: [r for r in flips["rows"] if r["change"] == way][:_SHOWN]
                for way in ("fixed", "broken")
            }
            state["flips"] = flips | {"rows": rows, "objection": now.objection(before)}
        self._state |= state
