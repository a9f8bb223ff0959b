"""Traces a served answer to its entry, the user's file, and the commit that last changed it."""

import io
import json
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineage.kinds.faq import FaqRun
from lineage.recorded import Recorded
from lineage.sources import pointed_to
from lineage.tools import call, git
from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.core.progress import progress, say
from pipeline.core.tables import read_table
from pipeline.readers.corpus import place_in
from pipeline.readers.params import IngestParams
from pipeline.readers.store.source import read_faq


def trace_entry(run: FaqRun, entry_id: str) -> dict[str, Any]:
    recorded, dataset = run.recorded, run.metrics()["dataset"]
    listed = read_table(run.input("data/answers/", run.training), "answers").to_pylist()
    if not (listed and "id" in listed[0]):
        raise UserError(
            f"{run.name} was built from a public corpus, or by an earlier release. `ask` gives "
            "each answer's file and line."
        )
    if (entry := next((e for e in listed if entry_id in (e["id"], *e["aliases"])), None)) is None:
        raise UserError(
            f"{run.name} serves no entry {entry_id[:60]!r}. `ask` shows an answer's id."
        )
    folder = recorded.snapshot.params["datasets"][dataset]["ingest"].get("path", NONE)
    rows = read_table(run.input("data/pairs/"), "pairs").to_pylist()

    def places(row: dict[str, Any]) -> dict[str, Any]:
        stored = f"{folder}/{row['source_file']}", row["source_line"]
        both = {"source": place_in(row.get("origin"), *stored), "stored": stored}
        return {name: {"file": file, "line": line} for name, (file, line) in both.items()}

    fields = json.loads(entry["fields"])
    commit = _last_change(recorded, dataset, folder, (entry["id"], entry["text"], fields))
    if commit and _history_is_cut_at(recorded.root, commit["hash"]):
        say(
            f"warning: this clone's history ends at {commit['hash'][:7]}, so it cannot tell which "
            "commit last changed the entry. `git fetch --unshallow` gets the rest."
        )
        commit = None
    return {
        "id": entry["id"],
        "answer": entry["text"],
        "fields": fields,
        **places(entry),
        "merged": entry["aliases"],
        "commit": commit,
        "questions": [
            {"text": row["left"], "split": row["split"], **places(row)}
            for row in rows
            if row["entry"] == entry["id"]
        ],
    }


def _last_change(recorded: Recorded, dataset: str, folder: str, served: Any) -> Any:
    """Finds the commit from which the entry is as it is served. None if it is not committed."""
    root, earliest, commits = recorded.root, None, ""
    with suppress(UserError):  # there is no commit yet
        log = ("log", "--first-parent", "--format=%H", recorded.snapshot.commit or "HEAD")
        commits = git(root, *log, "--", folder, f"{folder}.dvc")
    for commit in progress(commits.split(), "reading git"):
        if _entry_at(Recorded(root, commit), dataset, served[0]) == served:
            earliest = commit
        elif earliest:
            break
    if earliest is None:
        return None
    said = git(root, "show", "--no-patch", "--format=%H%n%an%n%cI%n%s", earliest).split("\n", 3)
    return dict(zip(("hash", "author", "time", "subject"), said, strict=False))


def _history_is_cut_at(root: Path, commit: str) -> bool:
    """Says whether a shallow clone lacks the commit's parents, so that it seems to add all."""
    header = git(root, "cat-file", "commit", commit).partition("\n\n")[0]
    return "\nparent " in header and not git(root, "rev-parse", f"{commit}^@")


def _entry_at(then: Recorded, dataset: str, entry_id: str) -> Any:
    given = then.snapshot.params.get("datasets", {}).get(dataset, {}).get("ingest")
    if not given or (ingest := IngestParams(**given)).table is None:
        return None
    with TemporaryDirectory() as scratch:
        if md5 := pointed_to(then.snapshot, ingest.path):
            folder = then.path(ingest.path, md5)
        else:
            packed = call(then.root, "git", "archive", f"{then.snapshot.commit}:./{ingest.path}")
            with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                archive.extractall(folder := Path(scratch), filter="data")
        try:
            entry = read_faq(folder, ingest.table)[1].store.served.get(entry_id)
        except UserError:  # that commit's files could not be built, so nothing was served of them
            return None
    return entry and (entry.id, entry.answer, entry.fields)
