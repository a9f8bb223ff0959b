"""Sends what is in production to the remotes, and checks that it has arrived."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.kinds.find import find_run
from lineage.kinds.run import Run
from lineage.recorded import Recorded
from lineage.releases import Release, production, tags
from lineage.safekeeping import needed
from lineage.snapshot import Snapshot
from lineage.storage import enclosing, output_remotes
from lineage.tools import git
from pipeline.core.dvc_adapter import RemoteStore, dvc_repo
from pipeline.core.errors import PassingError, UserError
from pipeline.core.hashing import file_digest
from pipeline.core.progress import progress, say


def send_released(root: Path) -> Iterator[Release]:
    """Sends the files by their hashes, to the remotes as the workspace's config has them.

    `dvc push --all-tags` asks each tag's own config, which may name no remote or a relative one.
    """
    for release in needed(root):
        name = f"{release.run} {release.version}"
        try:
            files, withheld = _pushable(find_run(release.run, Recorded(root, release.commit)))
        except UserError as error:
            if release == production(root, release.run):
                raise
            say(f"warning: {name} is lost, so no rollback can reach it. {error}")
            continue
        if withheld:
            say(f"warning: {name} needs {', '.join(withheld)}, which `push: false` keeps here.")
        with dvc_repo(root) as repo, reaching_the_remote(), TemporaryDirectory() as scratch:
            store_of, copy = cache(partial(RemoteStore, repo)), Path(scratch, "copy")
            for (remote, md5), file in progress(files.items(), f"sending {name}"):
                store_of(remote).put(file.resolve(), md5)
                store_of(remote).get(md5, copy)
                if file_digest(copy) != md5.removesuffix(".dir"):
                    raise UserError(f"The DVC remote's object {md5} is corrupt. Remove it there.")
                copy.unlink()
        yield release


def _pushable(run: Run) -> tuple[dict[tuple[str, str], Path], list[str]]:
    """Finds a version's files by their remotes and hashes, and lists the outputs that must stay.

    Where today's dvc.yaml has an output too, it decides.
    """
    today = Snapshot(run.recorded.root)
    declared = {path for stage in today.graph.values() for path in stage.outs}
    then = output_remotes(run.recorded.snapshot)
    allowed = {path: name for path, name in then.items() if path not in declared}
    allowed |= output_remotes(today)
    files, withheld = dict[tuple[str, str], Path](), []
    for path, md5 in run.files().items():
        if (output := enclosing(path, allowed)) is None:
            withheld.append(path)
        else:
            parts = run.recorded.objects(path, md5)
            files |= {(allowed[output], part): file for part, file in parts.items()}
    return files, withheld


def push_tags(root: Path, remote: str, branches: list[str]) -> None:
    """Pushes GTO's tags and the branches."""
    names = [*(f"refs/heads/{b}" for b in branches), *(f"refs/tags/{t.name}" for t in tags(root))]
    push_references(root, remote, {name: name for name in names})


def push_references(root: Path, remote: str, references: dict[str, str]) -> None:
    """Sets each of the remote's references to a local revision, all or none, never by force."""
    if not references:  # git would then choose what to push
        return
    specs = (f"{revision}:{name}" for name, revision in references.items())
    options = ("--atomic", "--no-follow-tags", "--recurse-submodules=no")
    git(root, "push", *options, "--", remote, *specs, env=unprompted())
    there, wanted = remote_references(root, remote), git(root, "rev-parse", *references.values())
    for name, target in zip(references, wanted.split(), strict=True):
        if there.get(name) != target:
            raise UserError(f"{remote} does not show {name} after the push. Check its address.")


def remote_references(root: Path, remote: str) -> dict[str, str]:
    listed = git(root, "ls-remote", "--", remote, env=unprompted())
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


def unprompted() -> dict[str, str]:
    """Gives an environment in which git fails rather than asks for a password."""
    return os.environ | {"GIT_TERMINAL_PROMPT": "0"}
