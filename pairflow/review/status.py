"""What is built and what is live. All of it is read from the project, and none is remembered."""

import threading
from contextlib import suppress
from typing import Any

from lineage.freshness import is_stale
from lineage.kinds.faq import FaqRun
from lineage.kinds.find import runs_of
from lineage.recorded import Recorded
from lineage.releases import Release, production, releases
from lineage.snapshot import Snapshot
from lineage.status import with_ancestors
from pairflow.releases.flips import served_flips
from pairflow.releases.threshold import trade_offs
from pairflow.review.commit import targets_of
from pairflow.review.desk import Desk
from pairflow.review.model import faq_run, file_stamp
from pipeline.core.errors import UserError

_SHOWN = 20
_THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_WATCHED = ("dvc.*", "*.yaml", "sources/{dataset}/**/*", "runs/{run}/*", "data/cards/*")


class Status:
    """It works the answer out again whenever a tag, a source or the record has changed."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._turn = desk, threading.Lock()
        self._stamp: object = None
        self._status: dict[str, Any] = {}

    def __call__(self) -> dict[str, Any]:
        desk = self._desk
        with self._turn:
            promoted = [release for release in releases(desk.root) if release.run == desk.name]
            patterns = (p.format(dataset=desk.dataset, run=desk.name) for p in _WATCHED)
            stamp = promoted, file_stamp(*(path for p in patterns for path in desk.root.glob(p)))
            if stamp != self._stamp:
                self._status, self._stamp = _status(desk.run(), promoted), stamp
            return self._status


def is_built(run: FaqRun) -> bool:
    """Says whether the model is that of the sources as they are now."""
    snapshot = run.recorded.snapshot
    return _are_current(snapshot, with_ancestors([run.scoring], snapshot.parents))


def can_report(run: FaqRun) -> bool:
    """The report shows every run, so it must wait until all are scored."""
    recorded = run.recorded
    return "report" in recorded.snapshot.graph and all(r.is_scored for r in runs_of(recorded))


def _are_current(snapshot: Snapshot, stages: list[str]) -> bool:
    return all(
        not is_stale(snapshot, name)
        and all((snapshot.root / out).exists() for out in snapshot.graph[name].outs)
        for name in stages
        if not snapshot.graph[name].frozen
    )


def _status(run: FaqRun, promoted: list[Release]) -> dict[str, Any]:
    live = production(root := run.recorded.root, run.name)
    latest = {release.version: release for release in promoted if not release.withdrawn}
    versions = [
        {"version": release.version, "time": release.time.timestamp(), "reason": release.reason}
        for release in sorted(latest.values(), key=lambda release: release.time, reverse=True)
    ]
    status: dict[str, Any] = {"live": live and live.version, "versions": versions}
    status["built"] = is_built(run)
    if not status["built"]:
        return status
    reporting = [*targets_of(run)[1:], *["report"] * can_report(run)]
    status["reported"] = _are_current(run.recorded.snapshot, reporting)
    thresholds = trade_offs(run, sorted({*_THRESHOLDS, run.threshold}))
    status |= {"threshold": run.threshold, "thresholds": thresholds, "basis": run.basis()}
    model = run.recorded.model(run.name)
    with suppress(UserError):  # with no live version, HEAD may have no model either
        before = faq_run(run.name, Recorded(root, live.commit if live else "HEAD"))
        if before.recorded.model(run.name) == model:
            return status | {"is_live": bool(live)}
        if flips := served_flips(before, run):
            rows = {"weaker": flips["weaker"][:_SHOWN]}
            for way in ("fixed", "broken"):
                rows[way] = [row for row in flips["rows"] if row["change"] == way][:_SHOWN]
            status["flips"] = flips | {"rows": rows, "weaker": len(flips["weaker"])}
            status["objection"] = run.objection(before)
    return status
