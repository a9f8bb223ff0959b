"""What an unattended run builds: one commit, and the listed changes on top of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lineage import journal
from lineage.git_files import Files, files_at, listed, tip_of, working_files
from lineage.nights import FETCHED, Branches
from lineage.sharing import unprompted
from lineage.sources import require_all_pulled
from lineage.tools import git
from pipeline.core.errors import UserError

_CODE = ("flows", "lineage", "models", "pairflow", "pipeline")
_NEW_FILES = (*(f"{package}/*.py" for package in _CODE), "*dvc.yaml", "*dvc.lock", "runs/*.json")
"""The untracked files that are part of a project as it stands."""
_NAMED = 5


@dataclass(frozen=True)
class Start:
    commit: str
    files: Files
    """The commit's files, with the changes that the run takes up."""
    branch: str = "HEAD"
    changed: list[str] = field(default_factory=list)
    """The paths in which `files` differ from the commit."""
    with_edits: bool = False
    """Whether it is the user's folder as it stands. Such a result is never pushed."""
    remarks: list[str] = field(default_factory=list)
    """Sentences on what the run leaves out."""
    unpushed: list[str] = field(default_factory=list)
    """The commits of the local branch that it leaves out."""

    def __str__(self) -> str:
        how = "the uncommitted edits of" if self.with_edits else "the rows that commands put in"
        also = f", with {how} {_some(self.changed)}" if self.changed else ""
        return "\n".join([f"Built {self.branch} at {self.commit[:10]}{also}.", *self.remarks])


def current_branch(root: Path) -> str | None:
    return git(root, "branch", "--show-current") or None


def as_it_stands(root: Path, remarks: Iterable[str] = ()) -> Start:
    """Takes the last commit with the edits of tracked files, and new code."""
    commit = git(root, "rev-parse", "HEAD")
    new = listed(root, "ls-files", "--others", "--exclude-standard", "--", *_NEW_FILES)
    files = working_files(root, [*listed(root, "ls-files", "--cached"), *new])
    changed = _differences(files_at(root, commit), files)
    return Start(commit, files, current_branch(root) or "HEAD", changed, True, [*remarks])


def _fetch(root: Path, remote: str, branch: str | None, tags: bool) -> tuple[str, str]:
    """Fetches the remote's branches. Returns a branch's name there, and its tip."""
    if branch is None:
        raise UserError("No branch is checked out. Name the one to build with --branch.")
    options = ["--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules"]
    options += [] if tags else ["--no-tags"]  # tags say what is in production
    git(root, "fetch", *options, "--", remote, f"+refs/heads/*:{FETCHED}/*", env=unprompted())
    upstream_remote, upstream = _upstream(root, branch)
    name = upstream if upstream_remote == remote else branch
    if not (commit := tip_of(root, f"{FETCHED}/{name}")):
        raise UserError(
            f"{remote} has no branch {name}, and a run that pushes builds only pushed commits. "
            f"Run `git push {remote} {branch}`."
        )
    return f"{remote}/{name}", commit


def choose_start(root: Path, branch: str | None, remote: str | None) -> Start:
    """Starts from the remote's branch if the result is to be pushed, else from the local one."""
    branch = branch or current_branch(root)
    local = tip_of(root, f"refs/heads/{branch}") if branch else None
    if remote:
        name, commit = _fetch(root, remote, branch, tags=True)
        Branches(root).adopt_fetched()
        return _with_rows(root, name, commit, branch, local or commit, [])
    if branch == current_branch(root):
        require_all_pulled(root)
        return as_it_stands(root, _behind(root, branch) if branch else [])
    if not (branch and local):
        raise UserError(f"There is no branch {branch}. Name another with `serve --branch`.")
    return _with_rows(root, branch, local, branch, local, _behind(root, branch))


def _with_rows(
    root: Path, name: str, commit: str, branch: str | None, local: str, remarks: list[str]
) -> Start:
    """Adds the rows that pairflow's commands wrote to a commit, and says what is left out."""
    committed, fork = files_at(root, commit), git(root, "merge-base", commit, local)
    working, files = journal.working_sources(root), dict(committed)
    # On another branch, the folder may lack rows that were committed on this one.
    on_branch = {} if branch == current_branch(root) else journal.by_source(files_at(root, local))
    for source, forked in journal.by_source(files_at(root, fork)).items():
        versions = journal.versions(root, source, fork, forked)
        present = [side[source] for side in (working, on_branch) if source in side]
        for path, entry in _rows(source, versions, present, committed, name).items():
            if entry is None:
                del files[path]
            else:
                files[path] = entry
    changed = _differences(committed, files)
    taken = {p for side in working.values() for p, entry in side.items() if files.get(p) == entry}
    working_files(root, taken.intersection(changed))  # git may not have their content yet

    left_out = []
    if unpushed := git(root, "rev-list", f"{commit}..{local}").split():
        left_out.append(f"{_commits(len(unpushed))} of {branch} that {name} lacks")
    status = ("status", "--porcelain", "--no-renames", "--untracked-files=all")
    if edited := sorted({line[3:] for line in listed(root, *status)} - taken):
        left_out.append(f"the uncommitted {_some(edited)}")
    if left_out:
        remarks = [*remarks, f"Left out: {'; '.join(left_out)}."]
    return Start(commit, files, name, changed, remarks=remarks, unpushed=unpushed)


def _rows(
    source: str, versions: list[Files], present: list[Files], committed: Files, branch: str
) -> dict[str, str | None]:
    """Gives the changes that bring a commit to the last of the versions that is still present.

    To leave out rows that an earlier run had would take them out of production, so whatever
    cannot be merged is an error.
    """
    written = {path for version in versions for path in _differences(versions[0], version)}
    matches = [
        number
        for number, version in enumerate(versions)
        if any(all(files.get(path) == version.get(path) for path in written) for files in present)
    ]
    if present and not matches:
        raise UserError(
            f"{source} has edits by hand among the rows that pairflow's commands added, so those "
            f"cannot go alone. Commit it, and bring that commit into {branch}."
        )
    line = versions[: max(matches, default=0) + 1]
    changes = {path: line[-1].get(path) for path in _differences(line[0], line[-1])}
    for path in changes:
        if committed.get(path) not in [version.get(path) for version in line]:
            raise UserError(
                f"{path} has changed both here and in {branch}. Commit your rows, merge {branch}, "
                "and push."
            )
    return {path: entry for path, entry in changes.items() if committed.get(path) != entry}


def _behind(root: Path, branch: str) -> list[str]:
    """Says so if colleagues have pushed commits that the local branch lacks."""
    if (remote := _upstream(root, branch)[0]) in ("", "."):
        return []
    try:
        name, commit = _fetch(root, remote, branch, tags=False)
    except UserError as error:
        return [f"It is not known whether {remote} has newer commits. {error}"]
    if not (count := int(git(root, "rev-list", "--count", f"refs/heads/{branch}..{commit}"))):
        return []
    commits = f"{_commits(count)} of {name} that {branch} lacks"
    return [f"Left out: {commits}. Pull, or serve with `--git-remote {remote}`."]


def _upstream(root: Path, branch: str) -> tuple[str, str]:
    form = "--format=%(upstream:remotename) %(upstream:remoteref)"
    remote, _, name = git(root, "for-each-ref", form, f"refs/heads/{branch}").partition(" ")
    return remote, name.removeprefix("refs/heads/")


def _differences(old: Files, new: Files) -> list[str]:
    return sorted(path for path in old | new if old.get(path) != new.get(path))


def _commits(count: int) -> str:
    return f"{count} commit{'s' * (count > 1)}"


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - _NAMED} more" if paths[_NAMED:] else ""
    return ", ".join(paths[:_NAMED]) + more
