"""The branches that hold the results of scheduled runs, and the rules of their history.

A result descends from the commit that it was built from and from the last accepted result. So
merging it drops no commit, and pushing it is always a fast-forward.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lineage.git_files import is_ancestor, tip_of
from lineage.tools import call, git, identity, signs
from pipeline.core.errors import UserError

BRANCH = "pairflow/scheduled"
REJECTED = "pairflow/rejected"
FETCHED = "refs/pairflow/fetched"
"""Where the remote's branches lie, exactly as the last fetch found them."""
SUBJECT = "Record the flow run"
BASE, SHAREABLE = "Pairflow-Base", "Pairflow-Shareable"
"""The trailers that name a result's base, and say that it holds only what may be pushed."""

_START_ANEW = f"or set the results aside with `git branch --move {BRANCH} NAME`"


@dataclass(frozen=True)
class Branches:
    root: Path

    @property
    def accepted(self) -> str | None:
        """Gives the last result that passed, or that a person accepted."""
        return tip_of(self.root, f"refs/heads/{BRANCH}")

    @property
    def rejected(self) -> str | None:
        return tip_of(self.root, f"refs/heads/{REJECTED}")

    def adopt_fetched(self) -> None:
        """Has a new clone go on from the results that were pushed before."""
        if not self.accepted and (pushed := tip_of(self.root, f"{FETCHED}/{BRANCH}")):
            git(self.root, "update-ref", f"refs/heads/{BRANCH}", pushed, "")

    def predecessors(self, base: str, shared: bool) -> list[str]:
        """Gives the results that a new one must descend from, the accepted one first.

        It is an error if one holds a change that a result built on `base` would undo, or, for a
        `shared` result, a commit that may not be pushed.
        """
        worktrees = git(self.root, "worktree", "list", "--porcelain").splitlines()
        for branch in (BRANCH, REJECTED):
            if f"branch refs/heads/{branch}" in worktrees:
                raise UserError(f"The branch {branch} is checked out. Switch to another.")
        tips = [*filter(None, [self.accepted])]
        pushed = tip_of(self.root, f"{FETCHED}/{BRANCH}") if shared else None
        if pushed and not any(is_ancestor(self.root, pushed, tip) for tip in tips):
            tips.append(pushed)
        for tip in tips:
            self._require_nothing_undone(tip, base)
            if shared and (private := self.unshared(tip)):
                raise UserError(
                    f"{BRANCH} holds commits that the remote lacks, such as "
                    f"{private[0][:10]}, and they may hold what you never shared. Push that "
                    f"branch yourself, {_START_ANEW}."
                )
        return tips

    def commit(self, tree: str, base: str, predecessors: Sequence[str], message: str) -> str:
        """Makes a result's commit, which no branch holds yet, unless an equal one is at hand."""
        parents = list(predecessors)
        if not any(is_ancestor(self.root, base, parent) for parent in parents):
            parents.append(base)
        elif len(parents) == 1 and self._show(parents[0], "%T") == tree:
            return parents[0]
        if (again := self.rejected) and self._show(again, "%T %P") == " ".join([tree, *parents]):
            return again
        return commit_tree(self.root, tree, parents, message, signs(self.root, "commit.gpgSign"))

    def accept(self, commit: str, previous: str | None) -> None:
        """Moves the branch, and drops a rejected result, since to accept it now would go back."""
        moves = f"update refs/heads/{BRANCH} {commit} {previous or '0' * len(commit)}\n"
        moves += f"delete refs/heads/{REJECTED}\n"
        call(self.root, "git", "update-ref", "--stdin", stdin=moves.encode())

    def reject(self, commit: str) -> None:
        git(self.root, "update-ref", f"refs/heads/{REJECTED}", commit)

    def unshared(self, commit: str) -> list[str]:
        """Lists what a push of the commit would send, apart from results made to be shared."""
        form = f"--format=%H %(trailers:key={SHAREABLE},valueonly,separator=%x20)"
        log = git(self.root, "log", form, commit, "--not", f"--glob={FETCHED}", "--")
        return [row[0] for row in map(str.split, log.splitlines()) if row[1:] != ["yes"]]

    def base_of(self, result: str) -> str:
        """Names the commit that a result was built from; empty if it does not say."""
        return self._show(result, f"%(trailers:key={BASE},valueonly)")

    def _require_nothing_undone(self, tip: str, base: str) -> None:
        if is_ancestor(self.root, tip, base):
            return
        if not self._show(tip, "%s").startswith(SUBJECT):
            raise UserError(
                f"Someone has committed {tip[:10]} on {BRANCH}, and a new result would undo it. "
                f"Merge it into the branch that the runs build, {_START_ANEW}."
            )
        if (before := self.base_of(tip)) and not is_ancestor(self.root, before, base):
            # A commit that was amended or dropped is on no branch, and is meant to be undone.
            form = "--format=%(refname:strip=2)"
            holders = git(self.root, "branch", form, "--contains", before).splitlines()
            for name in holders:
                if name not in (BRANCH, REJECTED):
                    raise UserError(
                        f"{BRANCH} holds commits of {name}, which a result of {base[:10]} would "
                        f"undo. Merge {name} into the branch that the runs build, {_START_ANEW}."
                    )

    def _show(self, commit: str, form: str) -> str:
        return git(self.root, "log", "-1", "--no-show-signature", f"--format={form}", commit, "--")


def commit_tree(
    root: Path, tree: str, parents: Sequence[str], message: str, sign: bool = False
) -> str:
    """Makes a commit that no branch holds."""
    options = [
        *(part for parent in parents for part in ("-p", parent)),
        "-m",
        message,
        *["-S"] * sign,
    ]
    return git(root, *identity(root), "commit-tree", tree, *options)
