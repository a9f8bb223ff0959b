"""One unattended run, from its start to its commit, its verdict and what it pushes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock
from prefect import get_run_logger, runtime

from flows import ROOT, gate, pages
from flows.checkout import Checkout
from flows.feeds import read_feeds
from flows.notify import send
from flows.outcomes import RejectedError
from flows.remote import Remotes
from flows.start import Start, choose_start
from lineage.git_files import is_ancestor
from lineage.nights import BASE, BRANCH, REJECTED, SHAREABLE, SUBJECT, Branches
from lineage.recorded import Recorded
from lineage.releases import production, tags
from lineage.sharing import push_references, remote_references, send_released
from lineage.snapshot import CODE, Snapshot
from lineage.status import dvc_repo
from lineage.storage import output_remotes, pointers
from lineage.tools import git
from pipeline.check import check
from pipeline.core.declarations import PARAMS
from pipeline.core.errors import UserError
from pipeline.core.hashing import Hasher

_BRANCHES = Branches(ROOT)


@dataclass(frozen=True)
class Night:
    start: Start
    checkout: Checkout
    push: bool
    git_remote: str | None
    fed: Sequence[str] = ()
    """The sources that have taken a snapshot of their feeds."""

    def conclude(
        self,
        margin: float,
        promote: Sequence[str] = (),
        gain: float = 0,
        notify: Sequence[str] = (),
    ) -> str:
        """Commits the result, and judges each run. One objection keeps it from being accepted."""
        # Read now, since a person may have accepted an earlier result while the stages ran.
        previous, base = _BRANCHES.accepted, self.start.commit
        predecessors = _BRANCHES.predecessors(base, shared=bool(self.git_remote))
        tree = self.checkout.tree(also=[PARAMS] if self.fed else [])  # how a snapshot was read
        commit = _BRANCHES.commit(tree, base, predecessors, self._message())
        self.checkout.settle(commit)
        before, now = Recorded(ROOT, previous or base), Recorded(ROOT, commit)
        pages.show_result(before, now)

        objections, lines = gate.objections(ROOT, before, now, margin), []
        for run in promote:
            if run in objections or not (verdict := self._decide(run, commit, gain, margin)):
                continue
            # If the accepted result differs as much from production, a person has approved that.
            if verdict.spoilt and not (previous and gate.is_spoilt(ROOT, run, previous, margin)):
                objections[run] = verdict.reason
                continue
            lines.append(str(verdict))
            if _is_news(run, str(verdict)):
                outcome = "promoted" if verdict.promoted else "rejected"
                send(notify, f"{run} was {outcome}", str(verdict))
        if not objections:
            _BRANCHES.accept(commit, previous)
            lines = [f"The result is {commit[:10]} on {BRANCH}.", *lines, *self._send(commit)]
            return "\n".join([str(self.start), *lines])

        _BRANCHES.reject(commit)
        try:
            lines += self._send(None)
        except UserError as error:
            lines.append(str(error))
        advice = (
            f"The result is on {REJECTED}, and `pairflow diff {REJECTED}` shows why. To accept it, "
            f"run `git branch --force {BRANCH} {REJECTED}`."
        )
        reasons = [f"{run}: {reason}" for run, reason in objections.items()]
        raise RejectedError("\n".join([advice, *reasons, *lines, str(self.start)]))

    def _decide(self, run: str, commit: str, gain: float, margin: float) -> gate.Verdict | None:
        """A result must not replace a version whose changes it was built without."""
        live = production(ROOT, run)
        unpushed = live and live.commit in self.start.unpushed
        if live and unpushed and not is_ancestor(ROOT, live.commit, commit):
            reason = f"{live.version} is of a commit that {self.start.branch} lacks, so push that"
            return gate.Verdict(run, False, reason)
        return gate.decide(ROOT, run, commit, gain, margin)

    def _message(self) -> str:
        trailers = {BASE: self.start.commit, SHAREABLE: "yes" if self.git_remote else "no"}
        listed = "\n".join(f"{key}: {value}" for key, value in trailers.items())
        return f"{SUBJECT} {runtime.flow_run.name}\n\n{listed}"

    def _send(self, accepted: str | None) -> list[str]:
        """Pushes the accepted result, if any, and production. Files go before what names them."""
        lines = []
        if self.push and accepted:
            self._send_files()
            lines.append("Its data is pushed.")
        if self.push:  # a version that was promoted by hand is not among tonight's outputs
            lines += [f"{v.run} {v.version} is on the DVC remote." for v in send_released(ROOT)]
        if not self.git_remote:
            return lines
        there = remote_references(ROOT, self.git_remote)
        new = [tag for tag in tags(ROOT) if f"refs/tags/{tag.name}" not in there]
        held = [tag.name for tag in new if _BRANCHES.unshared(tag.commit)]
        names = [f"refs/tags/{tag.name}" for tag in tags(ROOT) if tag.name not in held]
        references = {name: name for name in names}
        if accepted:
            references[f"refs/heads/{BRANCH}"] = accepted
        push_references(ROOT, self.git_remote, references)
        if accepted:
            lines.append(f"{BRANCH} and the production tags are pushed.")
        if held:
            lines.append(
                f"Not pushed, as they name commits that {self.git_remote} lacks: "
                f"{', '.join(held)}. `pairflow share` sends them."
            )
        return lines

    def _send_files(self) -> None:
        """Sends the outputs, and the sources in DVC to which commands have added rows."""
        folder = self.checkout.folder
        allowed = output_remotes(Snapshot(folder))
        for pointer in pointers(folder) if self.git_remote else ():
            has_rows = pointer.file in self.start.changed or pointer.path in self.fed
            if has_rows and pointer.remote is not None:
                allowed[pointer.path] = pointer.remote
        with dvc_repo(folder) as repo:
            remotes = Remotes(repo, folder)
            for path, remote in allowed.items():
                if (folder / path).exists():
                    remotes.send(path, remote)


@contextmanager
def begin_night(branch: str | None, push: bool, git_remote: str | None) -> Iterator[Night]:
    """Lays the start out in the copy. The caller holds the project's run lock."""
    with FileLock(ROOT / ".pairflow" / "copied.lock"):  # which tells commands that they may edit
        with FileLock(ROOT / ".pairflow" / "edit.lock"):  # but not halfway through the copying
            start = choose_start(ROOT, branch, git_remote)
            pages.tag(f"commit:{start.commit[:7]}")
            get_run_logger().info("%s", start)
            _BRANCHES.predecessors(start.commit, shared=bool(git_remote))
            (checkout := Checkout(ROOT)).refresh(start, _latest_results(start.commit))
        pages.tag_contents(Recorded(checkout.folder))
        _check_params(checkout)
        fed = read_feeds(checkout.folder, _BRANCHES.accepted)
        yield Night(start, checkout, push, git_remote, fed)


def _latest_results(base: str) -> str | None:
    """Names the accepted result, unless someone has committed other results since its start."""
    if not (accepted := _BRANCHES.accepted):
        return None
    fork = git(ROOT, "merge-base", accepted, base)
    return None if git(ROOT, "diff", "--name-only", fork, base, "--", "*dvc.lock") else accepted


def _check_params(checkout: Checkout) -> None:
    try:
        check(checkout.folder, models=False)
    except UserError as error:
        if all(Hasher(ROOT)(path) == Hasher(checkout.folder)(path) for path in CODE):
            raise
        get_run_logger().warning(
            "The commit has other code than this folder, so its own stages judge its params. "
            "This folder's code says: %s",
            error,
        )


def _is_news(subject: str, said: str) -> bool:
    """Says whether this differs from what the last run said of the subject."""
    record = ROOT / ".pairflow" / "told" / subject
    if record.exists() and record.read_text(encoding="utf-8") == said:
        return False
    record.parent.mkdir(exist_ok=True)
    record.write_text(said, encoding="utf-8")
    return True
