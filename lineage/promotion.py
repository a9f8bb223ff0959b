"""Puts a version into production, or back out of it."""

import re
import time
from pathlib import Path

from filelock import FileLock

from lineage.checks.receipts import Receipts
from lineage.checks.result import require_sound, with_receipts
from lineage.freshness import outdated_in_commit
from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from lineage.releases import PRODUCTION, ROLLBACK, Release, production, recorded_at, standing, tags
from lineage.safekeeping import keep, keep_released
from lineage.tools import git, identity, signs
from pipeline.core.errors import UserError

_GTO_NAME = r"[A-Za-z0-9]([\w-]*[A-Za-z0-9])?"


class OutdatedError(UserError):
    """The commit's model was not built from the commit's sources."""


def promote(root: Path, run: str, revision: str = "HEAD", reason: str = "by hand") -> Release:
    """Makes a commit's model the production version, unless it is that already."""
    recorded = recorded_at(root, run, revision)
    candidate = find_run(run, recorded)
    recorded.scores(run)
    if changed := outdated_in_commit(recorded, recorded.scoring_stage(run)):
        listed = ", ".join(changed[:3]) + (f" and {len(changed) - 3} more" if changed[3:] else "")
        raise OutdatedError(
            f"{run} is out of date in {revision[:40]}: {listed} changed after it was built. Run "
            "`dvc repro`, commit, and promote that."
        )
    require_sound(candidate)
    with _turn(root):
        current = production(root, run)
        if current and Recorded(root, current.commit).model(run) == recorded.model(run):
            return current
        return _assign(recorded, run, f"Promote {run}: {reason}")


def rollback(root: Path, run: str, to: str | None = None, why: str = "") -> Release:
    """Puts the version before in production, or the earlier version `to`.

    A second rollback goes further back.
    """
    with _turn(root):
        held = standing(root).get(run, [])
        if not (earlier := [release for release in held[:-1] if to in (None, release.version)]):
            raise UserError(f"{run} has no earlier production version to go back to.")
        reason = f"{ROLLBACK} {run} from {held[-1].version} to {earlier[-1].version} {why}"
        return _assign(Recorded(root, earlier[-1].commit), run, reason.strip())


def withdraw(root: Path, release: Release, reason: str) -> None:
    """Takes a version out as `gto deprecate` does, so that no rollback reaches it."""
    with _turn(root):
        counter = 1 + max(tag.counter for tag in tags(root) if tag.run == release.run)
        what = f"@{release.version}" if release.version.startswith("v") else f"#{PRODUCTION}"
        name, text = f"{release.run}{what}!#{counter}", f"Withdraw {release.run}: {reason}"
        _tag(root, name, text, release.commit)


def _tag(root: Path, name: str, text: str, commit: str) -> None:
    """Makes an annotated tag, which is signed if git is set up to sign."""
    form = "--sign" if signs(root, "tag.gpgSign", "commit.gpgSign") else "--annotate"
    git(root, *identity(root), "tag", form, "--message", text, "--", name, commit)


def _turn(root: Path) -> FileLock:
    return FileLock(root / ".pairflow" / "release.lock")


def _assign(recorded: Recorded, run: str, message: str) -> Release:
    """Tags the commit in GTO's form, once all that its model needs is safe. GTO cannot sign."""
    root, commit = recorded.root, str(recorded.snapshot.commit)
    if not re.fullmatch(_GTO_NAME, run):
        raise UserError(f"GTO cannot tag {run}: a name must begin and end with a letter or digit.")
    keep(find_run(run, recorded))
    earlier = [tag for tag in tags(root) if tag.run == run]
    if earlier:  # git keeps a tag's time to the second
        time.sleep(min(1, max(0, earlier[-1].time.timestamp() + 1 - time.time())))
    named = [tag for tag in earlier if tag.version and tag.commit == commit]
    if named and named[-1].withdraws:
        raise UserError(
            f"{run} {named[-1].version} is withdrawn, and GTO gives a commit only one version. "
            "Make a new commit of that model, and promote it."
        )
    seal = Receipts(recorded.snapshot).seal(with_receipts(recorded, recorded.scoring_stage(run)))
    version = _next([tag.version or "" for tag in earlier])
    counter = 1 + max((tag.counter for tag in earlier), default=0)
    subjects = {} if named else {f"{run}@{version}": f"Register {run} {version}"}
    for name, subject in (subjects | {f"{run}#{PRODUCTION}#{counter}": message}).items():
        _tag(root, name, f"{subject}\n\nPairflow-SHA256: {seal}", commit)
    made = production(root, run)
    if made is None or made.commit != commit:
        raise UserError(f"A tag of {run} is dated in the future, and so outranks the new one.")
    keep_released(root)
    return made


def _next(versions: list[str]) -> str:
    """Counts on from every version so far. GTO would give a withdrawn one's number again."""
    matches = filter(None, (re.match(r"v(\d+)\.(\d+)\.(\d+)", version) for version in versions))
    major, minor, patch = max((tuple(map(int, m.groups())) for m in matches), default=(0, 0, 0))
    return f"v{major}.{minor}.{patch + 1}"
