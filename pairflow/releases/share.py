"""`pairflow share`: after it, a fresh clone answers from production."""

from collections.abc import Iterator
from pathlib import Path

from configobj import ConfigObj

from lineage.releases import tags
from lineage.sharing import push_tags, remote_references, send_released
from lineage.snapshot import Snapshot
from lineage.tools import git
from pipeline.core.dvc_adapter import config_of
from pipeline.core.errors import UserError

_CONFIG = ".dvc/config"


def share(root: Path, remote: str | None) -> Iterator[str]:
    """Says each thing that has arrived. Files go first, so that no tag names what is not there."""
    remotes, committed = git(root, "remote").split(), Snapshot(root, "HEAD").read(_CONFIG) or b""
    remote = remote or ("origin" if "origin" in remotes or remotes[1:] else "".join(remotes))
    if remote and remote not in remotes:
        raise UserError(f"git has no remote {remote}. Name one with --git-remote.")
    if not tags(root):
        raise UserError("Nothing is in production. `pairflow promote RUN` puts a run there.")
    if not (store := config_of(root)["core"].get("remote")):
        raise UserError("Add a DVC remote, and commit it: dvc remote add --default store URL")
    shared = ConfigObj(committed.decode().splitlines()).get("core", {}).get("remote")
    if shared != store or committed != (root / _CONFIG).read_bytes():
        raise UserError(f"A clone would not find the DVC remote {store}. Commit it in {_CONFIG}.")
    for release in send_released(root):
        name = f"{release.run} {release.version}"
        yield f"{name} is on the DVC remote {store}, and was read back whole."
    if not remote:
        yield "git has no remote, so the tags stay here, for clones of this folder."
        return
    branch = git(root, "branch", "--show-current")
    branches = [branch] if branch and _config_at(root, remote, branch) != committed else []
    push_tags(root, remote, branches)
    also = "".join(
        f", and so is {name}, which tells a clone of the DVC remote" for name in branches
    )
    yield f"The version tags are on {remote}{also}."


def _config_at(root: Path, remote: str, branch: str) -> bytes | None:
    if not (tip := remote_references(root, remote).get(f"refs/heads/{branch}")):
        return None
    git(root, "fetch", "--quiet", "--no-tags", "--", remote, branch)
    return Snapshot(root, tip).read(_CONFIG)
