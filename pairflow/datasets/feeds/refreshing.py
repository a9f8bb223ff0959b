"""Reads all of a dataset's feeds again."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.git_files import is_ancestor
from lineage.tools import git
from pairflow.datasets.append import Batch, append
from pairflow.datasets.batches import Outcome
from pairflow.datasets.faq import open_faq
from pairflow.datasets.feeds.carrying import Unmerged, lay_out
from pairflow.datasets.feeds.recording import feeds_of
from pairflow.datasets.feeds.snapshots import as_file
from pairflow.datasets.splits import require_own
from pairflow.datasets.storage import store
from pairflow.datasets.sync import SyncOptions, SyncReport, sync
from pairflow.datasets.sync_pairs import sync_pairs
from pairflow.projects.wiring.lock import editing
from pipeline.core.errors import UserError
from pipeline.readers.params import IngestParams


@dataclass
class Refreshed:
    synced: SyncReport | None = None
    appended: list[Outcome] = field(default_factory=list)


def sync_file(
    root: Path, name: str, file: Path, options: SyncOptions, unmerged: Unmerged | None = None
) -> SyncReport:
    """Takes up a new version of a dataset's training file, of either kind."""
    if not _is_faq(require_own(root, name)):
        return sync_pairs(root, name, file, options)
    return sync(root, name, file, options, unmerged.with_new_entries if unmerged else None)


def refresh(root: Path, name: str, options: SyncOptions, after: str | None = None) -> Refreshed:
    """Takes every snapshot before it changes anything. `after` is the last scheduled result."""
    ingest, done = require_own(root, name), Refreshed()
    if not (feeds := feeds_of(root, name)):
        raise UserError(f"{name} is read from no database or address. Name a file.")
    if options.dry_run and any(feed.append for feed in feeds):
        raise UserError(f"{name} has a feed that appends, which --dry-run cannot show.")
    with ExitStack() as stack:
        files = [stack.enter_context(as_file(root, feed.address, feed.query)) for feed in feeds]
        stack.enter_context(editing(root))
        unmerged = None
        if after and not is_ancestor(root, after, "HEAD"):
            scratch = Path(stack.enter_context(TemporaryDirectory(dir=root / ".pairflow")))
            fork = git(root, "merge-base", after, "HEAD")
            result = lay_out(root, after, ingest.path, scratch / "result")
            unmerged = Unmerged(root, result, lay_out(root, fork, ingest.path, scratch / "fork"))
            unmerged.carry_files(ingest)
        for feed, file in zip(feeds, files, strict=True):
            if feed.append is None:
                done.synced = sync_file(root, name, file, options, unmerged)
                continue
            if unmerged and _is_faq(ingest) and not done.appended:
                with open_faq(root, name) as dataset:
                    dataset.save(unmerged.with_appended(dataset.faq.store))
            is_traffic = feed.append == "traffic"
            batch = Batch(file, feed.layout, "train" if is_traffic else feed.append, is_traffic)
            done.appended.append(append(root, name, batch))
        if unmerged:
            store(root, root / ingest.path)
    return done


def _is_faq(ingest: IngestParams) -> bool:
    return ingest.table is not None and ingest.table.task == "faq"
