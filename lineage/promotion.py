"""Puts a version into production, or back out of it."""

import re
import time
from pathlib import Path

from filelock import FileLock

from lineage.freshness import outdated_in_commit
from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from lineage.releases import PRODUCTION, ROLLBACK, Release, production, recorded_at, standing, tags
from lineage.safekeeping import keep, keep_released
from lineage.tools import git, identity
from pipeline.core.errors import UserError


class OutdatedError(UserError):
    """The commit's model was not built from the commit's sources."""


def promote(root: Path, run: str, revision: str = "HEAD", reason: str = "by hand") -> Release:
    """Makes a commit's model the production version, unless it is that already."""
    recorded = recorded_at(root, run, revision)
    find_run(run, recorded)
    recorded.scores(run)
    if changed := outdated_in_commit(recorded, recorded.scoring_stage(run)):
        listed = ", ".join(changed[:3]) + (f" and {len(changed) - 3} more" if changed[3:] else "")
        raise OutdatedError(
            f"{run} is out of date in {revision[:40]}: {listed} changed after it was built. Run "
            "`dvc repro`, commit, and promote that."
        )
    with _turn(root):
        current = production(root, run)
        if current and Recorded(root, current.commit).model(run) == recorded.model(run):
            return current
        return _assign(recorded, run, f"Promote {run}: {reason}")


def rollback(root: Path, run: str) -> Release:
    """Puts the version before in production. A second rollback goes further back."""
    with _turn(root):
        if len(held := standing(root).get(run, [])) < 2:
            raise UserError(f"{run} has no earlier production version to go back to.")
        reason = f"{ROLLBACK} {run} from {held[-1].version} to {held[-2].version}"
        return _assign(Recorded(root, held[-2].commit), run, reason)


def _turn(root: Path) -> FileLock:
    return FileLock(root / ".pairflow" / "release.lock")


def _assign(recorded: Recorded, run: str, message: str) -> Release:
    """Tags the commit, once all that its model needs is safe."""
    from gto import api
    from gto.exceptions import GTOException
    from scmrepo.exceptions import SCMError

    root, commit = recorded.root, str(recorded.snapshot.commit)
    keep(find_run(run, recorded))
    if own := [tag for tag in tags(root) if tag.run == run]:  # git keeps a tag's time to the second
        time.sleep(min(1, max(0, own[-1].time.timestamp() + 1 - time.time())))
    author = {"author": "pairflow", "author_email": "pairflow@localhost"} if identity(root) else {}
    top = git(root, "rev-parse", "--show-toplevel")
    named = [tag for tag in own if tag.version and tag.commit == commit]
    if named and named[-1].withdraws:
        raise UserError(
            f"{run} {named[-1].version} is withdrawn, and GTO gives a commit only one version. "
            "Make a new commit of that model, and promote it."
        )
    try:
        if not named:
            api.register(top, run, commit, _next([t.version or "" for t in own]), **author)
        api.assign(top, run, PRODUCTION, ref=commit, message=message, force=True, **author)
    except GTOException as error:
        raise UserError(f"GTO cannot tag {run}: {error}") from None
    except SCMError as error:  # libgit2 does not say that a write found no room
        raise UserError(
            f"git could not write {run}'s tag ({error.__cause__ or error}). Free some space if the "
            "disk is full, and run this again."
        ) from None
    made = production(root, run)
    if made is None or made.commit != commit:
        raise UserError(f"A tag of {run} is dated in the future, and so outranks the new one.")
    keep_released(root)
    return made


def _next(versions: list[str]) -> str:
    """Counts on from every version so far. GTO would give a withdrawn one's number again."""
    found = (re.match(r"v(\d+)\.(\d+)\.(\d+)", version) for version in versions)
    major, minor, patch = max(
        (tuple(map(int, one.groups())) for one in found if one), default=(0, 0, 0)
    )
    return f"v{major}.{minor}.{patch + 1}"
