"""Which commit's model is in production. GTO keeps that in git, as annotated tags.

`RUN@v0.0.1` names a version, and `RUN#production#1` puts it in production. They are read with git
alone, which is quick enough for a service to do every second.
"""

import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from lineage.recorded import Recorded
from lineage.tools import git, identity
from pipeline.core.errors import UserError

PRODUCTION = "production"
_ROLLBACK = "Roll back"
_FIELDS = ("refname:strip=2", "*objectname", "taggerdate:unix", "contents:subject")


@dataclass(frozen=True)
class Release:
    run: str
    version: str
    commit: str
    time: datetime
    rollback: bool
    """Whether it is a rollback, and no promotion."""
    reason: str


def releases(root: Path) -> list[Release]:
    """Every promotion and rollback, the oldest first. `gto deprecate` takes a version's out."""
    form = "%00".join(f"%({field})" for field in _FIELDS)
    listed = git(root, "for-each-ref", f"--format={form}", "refs/tags").split("\n")
    tags = [fields for line in listed if len(fields := line.split("\0")) == 4 and fields[1]]
    versions = {
        (named[1], commit): named[2]
        for name, commit, *_ in tags
        if (named := re.fullmatch(r"(.+)@(v[^#!]+)(#\d+)?", name))
    }
    events = sorted(
        (int(seconds), int(named[3] or 0), named[1], bool(named[2]), commit, subject)
        for name, commit, seconds, subject in tags
        if (named := re.fullmatch(rf"(.+)#{PRODUCTION}(!?)(?:#(\d+))?", name))
    )
    found: list[Release] = []
    for seconds, _, run, withdrawn, commit, subject in events:
        if withdrawn:
            found = [one for one in found if (one.run, one.commit) != (run, commit)]
            continue
        version, when = (
            versions.get((run, commit), commit[:7]),
            datetime.fromtimestamp(seconds, UTC),
        )
        found.append(Release(run, version, commit, when, subject.startswith(_ROLLBACK), subject))
    return found


def production(root: Path, run: str) -> Release | None:
    return next((one for one in reversed(releases(root)) if one.run == run), None)


def recorded_at(root: Path, run: str | None, revision: str | None) -> Recorded:
    """Opens a git revision, `production`, or a version such as `v0.0.2`.

    With no `run`, all the runs that have such a version must have it in one commit.
    `RUN@production` and `RUN@v0.0.2` name the run.
    """
    if not revision:
        return Recorded(root)
    released = releases(root)
    if (owner := revision.partition("@")[0]) != revision and owner in {r.run for r in released}:
        run, revision = owner, revision.partition("@")[2]
    released = [one for one in released if run in (None, one.run)]
    named = {one.run: one.commit for one in released if revision in (PRODUCTION, one.version)}
    if revision == PRODUCTION and not named:
        who, name = run or "This project", run or "RUN"
        raise UserError(f"{who} has no production version. `pairflow promote {name}` makes one.")
    if len({*named.values()}) > 1:
        choices = " or ".join(f"{name}@{revision}" for name in named)
        raise UserError(f"The runs have {revision} in different commits. Name {choices}.")
    return Recorded(root, next(iter(named.values()), revision))


def promote(root: Path, run: str, revision: str = "HEAD", reason: str = "by hand") -> Release:
    """If that model is in production already, nothing changes."""
    recorded = recorded_at(root, run, revision)
    _require_whole(recorded, run)
    assert recorded.snapshot.commit
    with _turn(root):
        current = production(root, run)
        if current and Recorded(root, current.commit).model(run) == recorded.model(run):
            return current
        return _assign(root, run, recorded.snapshot.commit, f"Promote {run}: {reason}")


def rollback(root: Path, run: str) -> Release:
    """Puts the version before in production. A second rollback goes further back."""
    with _turn(root):
        if len(held := _standing(root, run)) < 2:
            raise UserError(f"{run} has no earlier production version to go back to.")
        _require_whole(Recorded(root, held[-2].commit), run)
        reason = f"{_ROLLBACK} {run} from {held[-1].version} to {held[-2].version}"
        return _assign(root, run, held[-2].commit, reason)


def rolled_back(root: Path, run: str) -> list[Release]:
    """The promotions that were taken back."""
    held = _standing(root, run)
    return [one for one in releases(root) if one.run == run and not (one.rollback or one in held)]


def _standing(root: Path, run: str) -> list[Release]:
    held: list[Release] = []
    for one in releases(root):
        if one.run == run:
            held = held[:-1] if one.rollback else [*held, one]
    return held


def _require_whole(recorded: Recorded, run: str) -> None:
    recorded.scores(run)
    for path, md5 in recorded.model(run).items():
        recorded.path(path, md5)


def _turn(root: Path) -> FileLock:
    return FileLock(root / ".pairflow" / "release.lock")


def _assign(root: Path, run: str, commit: str, message: str) -> Release:
    from gto import api
    from gto.exceptions import GTOException

    # GTO orders tags by their time, which git keeps to the second.
    if current := production(root, run):
        time.sleep(min(1, max(0, current.time.timestamp() + 1 - time.time())))
    author = {"author": "pairflow", "author_email": "pairflow@localhost"} if identity(root) else {}
    top = git(root, "rev-parse", "--show-toplevel")
    try:
        if not git(root, "tag", "--points-at", commit, "--list", f"{run}@v*"):
            api.register(top, run, commit, **author)
        api.assign(top, run, PRODUCTION, ref=commit, message=message, force=True, **author)
    except GTOException as error:
        raise UserError(f"GTO cannot tag {run}: {error}") from None
    made = production(root, run)
    if made is None or made.commit != commit:
        raise UserError(f"A tag of {run} is dated in the future, and so outranks the new one.")
    return made
