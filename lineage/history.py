"""A run's scores from commit to commit. Scores lie in git, so this needs no pull."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from lineage.recorded import Recorded
from lineage.releases import production
from lineage.snapshot import Snapshot
from lineage.tools import git
from pipeline.core.errors import UserError

_MOST_COMMITS = 30
_at = lru_cache(4 * _MOST_COMMITS)(Recorded)  # runs share commits, and reading one takes a second


@dataclass(frozen=True)
class Version:
    commit: str | None
    """None for scores that are not committed yet."""
    time: datetime | None
    subject: str
    scores: dict[str, Any]
    data: str
    """The hash of the dataset that it was scored on."""


def versions(now: Recorded, run: str) -> list[Version]:
    """The latest commits that changed its scores, the oldest first; then the workspace, if new."""
    path = f"runs/{run}/metrics.json"
    log = git(now.root, "log", f"-{_MOST_COMMITS}", "--format=%H %ct %s", "--", path).splitlines()
    history = []
    for commit, seconds, *subject in (line.split(" ", 2) for line in reversed(log)):
        when = datetime.fromtimestamp(int(seconds), UTC)
        history += _version(_at(now.root, commit).snapshot, path, when, "".join(subject))
    last = _version(now.snapshot, path, None, "not committed yet")
    return history + [
        version for version in last if not history or version.scores != history[-1].scores
    ]


def predecessor(now: Recorded, run: str, history: list[Version]) -> tuple[str, Recorded] | None:
    """The model to hold today's against, with its name: production, or else the one before."""
    shipped = production(now.root, run)
    rivals = [(f"production ({shipped.version})", shipped.commit)] if shipped else []
    rivals += [
        (f"commit {version.commit[:7]}", version.commit)
        for version in history[::-1]
        if version.commit
    ]
    path = f"runs/{run}/predictions.parquet"
    for name, commit in rivals:
        if (then := _at(now.root, commit)).hash_of(path) not in (None, now.hash_of(path)):
            return name, then
    return None


def _version(side: Snapshot, path: str, time: datetime | None, subject: str) -> list[Version]:
    """Empty where that commit deleted the scores, or holds them damaged or without a record."""
    try:
        scores = json.loads(side.read(path) or b"")
        [record] = (record for record in side.records.values() if path in record.outs)
    except (ValueError, UserError):
        return []
    data = record.file_under("data/pairs/")[1]
    return [Version(side.commit, time, subject, scores, data)]
