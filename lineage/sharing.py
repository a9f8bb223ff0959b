"""Sends what is in production to the remotes, and checks that it has arrived."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from lineage.releases import Release, production, tags
from lineage.safekeeping import needed, objects_of
from lineage.tools import git
from pipeline.core.dvc_adapter import RemoteStore, dvc_repo
from pipeline.core.errors import PassingError, UserError
from pipeline.core.hashing import file_digest
from pipeline.core.progress import progress, say


def send_released(root: Path) -> Iterator[Release]:
    """Sends the files by their hashes, to the remote that the workspace names.

    `dvc push --all-tags` asks each tag's own config, which may name no remote or a relative one.
    """
    for one in needed(root):
        try:
            objects = objects_of(find_run(one.run, Recorded(root, one.commit)))
        except UserError as error:
            if one == production(root, one.run):
                raise
            say(f"warning: {one.run} {one.version} is lost, so no rollback can reach it. {error}")
            continue
        with dvc_repo(root) as repo, reaching_the_remote(), TemporaryDirectory() as scratch:
            store, copy = RemoteStore(repo), Path(scratch, "copy")
            for md5, file in progress(objects.items(), f"sending {one.run} {one.version}"):
                store.put(file.resolve(), md5)
                store.get(md5, copy)
                if file_digest(copy) != md5.removesuffix(".dir"):
                    raise UserError(f"The DVC remote's object {md5} is corrupt. Remove it there.")
                copy.unlink()
        yield one


def push_tags(root: Path, remote: str, branches: list[str]) -> None:
    """Pushes GTO's tags and the branches, all or none. Nothing is ever forced."""
    names = [*(f"refs/heads/{b}" for b in branches), *(f"refs/tags/{t.name}" for t in tags(root))]
    git(root, "push", "--atomic", "--", remote, *names, env=_unprompted())
    there = remote_references(root, remote)
    for name, ours in zip(names, git(root, "rev-parse", *names).split(), strict=True):
        if there.get(name) != ours:
            raise UserError(f"{remote} does not show {name} after the push. Check its address.")


def remote_references(root: Path, remote: str) -> dict[str, str]:
    listed = git(root, "ls-remote", "--", remote, env=_unprompted())
    return {name: target for target, name in map(str.split, listed.splitlines())}


@contextmanager
def reaching_the_remote() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # each kind of remote has its own library, and errors
        kind = UserError if isinstance(error, PermissionError) else PassingError
        raise kind(f"The DVC remote failed ({type(error).__name__}: {error}).") from None


def _unprompted() -> dict[str, str]:
    return os.environ | {"GIT_TERMINAL_PROMPT": "0"}
