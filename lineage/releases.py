"""Which commit's model is in production. GTO keeps that in git, as annotated tags.

`RUN@v0.0.1` names a version, and `RUN#production#1` puts it in production. They are read with git
alone, which is quick enough for a service to do every second.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from lineage.recorded import Recorded
from lineage.tools import git
from pipeline.core.errors import UserError

PRODUCTION, ROLLBACK = "production", "Roll back"
_FIELDS = ("refname:strip=2", "*objectname", "taggerdate:unix", "contents:subject")
_TAG = re.compile(rf"([^@#]+)(?:@(deprecated)|@(v[^#!]+)|#({PRODUCTION}))(!?)(?:#(\d+))?")


@dataclass(frozen=True, order=True)
class Tag:
    """One of GTO's events. They sort as they happened; within a second, withdrawals come last."""

    time: datetime
    withdraws: bool
    counter: int
    name: str
    run: str
    version: str | None
    assigns: bool
    """Whether it is about the production stage. With no version either, it is about the run."""
    commit: str
    subject: str


@dataclass(frozen=True)
class Release:
    run: str
    version: str
    commit: str
    time: datetime
    rollback: bool
    """Whether it is a rollback, and no promotion."""
    reason: str
    withdrawn: bool = False
    """Whether `gto deprecate` has since taken it out."""


def tags(root: Path) -> list[Tag]:
    form, parsed = "%00".join(f"%({field})" for field in _FIELDS), []
    for line in git(root, "for-each-ref", f"--format={form}", "refs/tags").split("\n"):
        name, commit, seconds, subject = [*line.split("\0"), "", "", ""][:4]
        if commit and (parts := _TAG.fullmatch(name)):
            run, deprecated, version, stage, cancels, counter = parts.groups()
            when = datetime.fromtimestamp(int(seconds), UTC), bool(deprecated or cancels)
            parsed.append(
                Tag(*when, int(counter or 0), name, run, version, bool(stage), commit, subject)
            )
    return sorted(parsed)


def releases(root: Path) -> list[Release]:
    """Lists every promotion and rollback, the oldest first."""
    every, history = tags(root), list[Release]()
    versions = {(tag.run, tag.commit): tag.version for tag in every if tag.version}
    for tag in every:
        if tag.withdraws:
            whole = not (tag.version or tag.assigns)
            hit = [
                release.run == tag.run and (whole or release.commit == tag.commit)
                for release in history
            ]
            history = [
                replace(release, withdrawn=True) if out else release
                for release, out in zip(history, hit, strict=True)
            ]
        elif tag.assigns:
            version, back = versions.get((tag.run, tag.commit)), tag.subject.startswith(ROLLBACK)
            history.append(
                Release(tag.run, version or tag.commit[:7], tag.commit, tag.time, back, tag.subject)
            )
    return history


def standing(root: Path) -> dict[str, list[Release]]:
    """Gives each run's versions that are neither rolled back nor withdrawn; production last."""
    held: dict[str, list[Release]] = defaultdict(list)
    for release in releases(root):
        stack = held[release.run]
        if release.rollback:
            commits = [earlier.commit for earlier in stack[:-1]]
            del stack[max((n for n, c in enumerate(commits) if c == release.commit), default=-1) :]
        stack.append(release)
    return {
        run: [release for release in stack if not release.withdrawn] for run, stack in held.items()
    }


def production(root: Path, run: str) -> Release | None:
    return next(reversed(standing(root).get(run, [])), None)


def taken_back(root: Path, run: str) -> list[Release]:
    """Lists the promotions that were rolled back or withdrawn."""
    held = {release.commit for release in standing(root).get(run, [])}
    return [
        release for release in releases(root) if release.run == run and release.commit not in held
    ]


def recorded_at(root: Path, run: str | None, revision: str | None) -> Recorded:
    """Opens a git revision, `production`, or a version such as `v0.0.2`.

    With no `run`, all the runs that have such a version must have it in one commit.
    `RUN@production` and `RUN@v0.0.2` name the run.
    """
    if not revision:
        return Recorded(root)
    released = releases(root)
    owner, _, name = revision.rpartition("@")
    if owner in {release.run for release in released}:
        run = owner
    else:
        name = revision
    if name == PRODUCTION:
        released = [release for stack in standing(root).values() for release in stack[-1:]]
    named = {r.run: r for r in released if run in (None, r.run) and name in (PRODUCTION, r.version)}
    if name == PRODUCTION and not named:
        who, name = run or "This project", run or "RUN"
        raise UserError(f"{who} has no production version. `pairflow promote {name}` makes one.")
    if len({release.commit for release in named.values()}) > 1:
        choices = " or ".join(f"{other}@{name}" for other in named)
        raise UserError(f"The runs have {name} in different commits. Name {choices}.")
    for release in named.values():
        if release.withdrawn:
            raise UserError(
                f"{release.run} {name} is withdrawn. To use it even so, name {release.commit[:10]}."
            )
        revision = release.commit
    return Recorded(root, revision)
