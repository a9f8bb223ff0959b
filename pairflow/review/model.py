"""The model that the review page asks: the latest one that is wholly built."""

from contextlib import ExitStack, suppress
from pathlib import Path

from lineage.kinds.faq import FaqRun
from lineage.kinds.find import find_run, require_kind
from lineage.recorded import Recorded
from lineage.releases import PRODUCTION, recorded_at
from pairflow.review.inbox import Inbox
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table
from pipeline.learning.faq.confusions import confusions


def faq_run(name: str, recorded: Recorded) -> FaqRun:
    run = find_run(name, recorded)
    return require_kind(run, FaqRun, "{} is no FAQ, and only a FAQ has entries to review.")


def file_stamp(*paths: Path) -> list[object]:
    """Gives a value that changes whenever one of the files does."""
    stamps = list[object]()
    for path in paths:
        with suppress(FileNotFoundError):
            stamps.append((path, (about := path.stat()).st_mtime_ns, about.st_size))
    return stamps


class LatestModel:
    def __init__(self, root: Path, name: str) -> None:
        """A build that was cut short may have left no model. Then a committed one stands in."""
        self._root, self._name, self._held = root, name, ExitStack()
        self._hashes: dict[str, str] | None = None
        self._stamp = file_stamp(root / "dvc.lock")
        try:
            self._open(None)
        except UserError:
            for revision in (PRODUCTION, "HEAD"):
                with suppress(UserError):
                    self._open(revision)
                    return
            raise

    def refresh(self) -> None:
        """Takes up a newer model, whoever built it. Half-way through a build, the old one stays."""
        if (stamp := file_stamp(self._root / "dvc.lock")) != self._stamp:
            with suppress(UserError, OSError):
                self._stamp = stamp
                self._open(None)

    def _open(self, revision: str | None) -> None:
        run = faq_run(self._name, recorded_at(self._root, self._name, revision))
        if (hashes := run.recorded.model(run.name)) == self._hashes:
            return
        with ExitStack() as stack:
            inbox = Inbox(stack.enter_context(run.asker("local")))
            path = run.recorded.path(f"runs/{run.name}/predictions.parquet")
            self.confused = confusions(read_table(path, "faq_predictions"))
            self._held.close()
            self.inbox, self._hashes, self._held = inbox, hashes, stack.pop_all()
