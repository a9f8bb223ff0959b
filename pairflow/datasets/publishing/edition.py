"""What is said of an exported dataset, in its card and its Croissant file alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lineage.recorded import Recorded
from lineage.snapshot import checked_dataset
from lineage.status import with_ancestors
from lineage.tools import git
from pairflow.datasets.publishing.terms import Terms, terms_of
from pipeline.core.errors import UserError
from pipeline.features.retrieval.params import ThreeClassParams, Window
from pipeline.learning.checks.outcome import Outcome

SPLIT_NAMES = {"train": "train", "dev": "validation", "test": "test"}
COLUMNS = {
    "left": "The first text, or the question.",
    "right": "The second text, or the answer.",
    "label": "The class.",
    "group": "The rows of one question share this.",
    "entry": "The id of the FAQ's entry.",
    "rank": "The answer's rank among the question's hits, from 1. Empty if it was no hit.",
    "score": "The hit's BM25 score.",
}
"""Only these leave the project. The others name its files."""


@dataclass(frozen=True)
class Edition:
    name: str
    about: dict[str, Any]
    """The settings that are stored with the rows."""
    terms: Terms
    construction: list[str]
    checks: list[Outcome]
    commit: str | None
    """The commit that records these very rows, if one does."""
    sha256: str

    @property
    def summary(self) -> str:
        kind = "Questions with answers" if self.about["task"] == "qa" else "Pairs of texts"
        return f"{kind}, in the classes {', '.join(self.about['classes'])}."


def source_terms(recorded: Recorded, name: str) -> Terms:
    """Gives the terms of the ingested dataset from which this one is made."""
    snapshot = recorded.snapshot
    stages = with_ancestors([snapshot.datasets[name]], snapshot.parents)
    sources = (stage.removeprefix("ingest@") for stage in stages if stage.startswith("ingest@"))
    if (source := next(sources, None)) is None:  # a stage of the user's own writes it
        return Terms("No licence is stated.", "unknown", f"The terms of {name} are not known.")
    return terms_of(source, snapshot.params["datasets"][source])


def edition_of(recorded: Recorded, name: str, about: dict[str, Any]) -> Edition:
    path, snapshot = f"data/pairs/{name}.parquet", recorded.snapshot
    checks = [
        Outcome(outcome["check"], outcome["status"], outcome["finding"])
        for stage, record in snapshot.records.items()
        if checked_dataset(snapshot.graph[stage]) == name
        if record.deps.get(path) == recorded.hash_of(path)
        for outcome in recorded.receipt(stage)["checks"]
    ]
    terms, commit = source_terms(recorded, name), _commit_of(recorded, path)
    steps = [*_construction(recorded, name)]
    return Edition(name, about, terms, steps, checks, commit, recorded.sha256(path) or "")


def _commit_of(recorded: Recorded, path: str) -> str | None:
    try:
        commit = recorded.snapshot.commit or git(recorded.root, "rev-parse", "HEAD")
        is_there = Recorded(recorded.root, commit).hash_of(path) == recorded.hash_of(path)
    except UserError:  # there is no commit yet
        return None
    return commit if is_there else None


def _construction(recorded: Recorded, name: str) -> Iterator[str]:
    """Describes the params that the stages ran with, which params.yaml may since have left."""
    snapshot = recorded.snapshot
    for stage in with_ancestors([snapshot.datasets[name]], snapshot.parents):
        kind, _, key = stage.partition("@")
        params = snapshot.records[stage].params if stage in snapshot.records else {}
        if kind == "ingest":
            yield from _ingestion(key, params[f"datasets.{key}.ingest"])
        elif kind == "segment":
            yield f"The tokenizer is {params[f'datasets.{key}.segment']['tokenizer']}."
        elif kind == "three_class":
            yield from _retrieval(ThreeClassParams(**params[f"three_class.{key}"]))


def _ingestion(name: str, ingest: dict[str, Any]) -> Iterator[str]:
    if files := ingest.get("files"):
        listed = "; ".join(f"{file} ({checksum})" for file, checksum in files.items())
        yield f"The source, {name}, is read from {listed}."
    else:
        yield f"The source, {name}, is the project's own files."
    resplit = ingest.get("resplit") or {}
    for split in (split for split in ("dev", "test") if resplit.get(split)):
        size = f"{resplit[split]:.0%}, with the seed {resplit.get('seed', 1)}"
        yield f"The {SPLIT_NAMES[split]} split is cut from train: {size}."


def _retrieval(params: ThreeClassParams) -> Iterator[str]:
    def hits(window: Window) -> str:
        return f"the first {window.count} wrong hits of ranks {window.first} to {window.last}"

    yield (
        "Each question is put to a BM25 index of the answers. Its right answers are adequate, "
        f"{hits(params.related)} are related, and {hits(params.unrelated)} are unrelated. "
        "Those two labels follow from the ranks; nobody has judged them."
    )
    if params.stable:
        yield "Each split has its own index, and no right held-out answer is a wrong one in train."
    elif params.per_split:
        yield "Each split has its own index."
    else:
        yield "The splits share one index, so a right test answer may be a wrong one in train."
    if params.fill_unrelated:
        yield "Where the hits run out, answers that share no term with the question are unrelated."
    if params.answerable_only:
        yield "Questions with no right answer are left out."
    if params.near_duplicate:
        yield f"An answer that overlaps a right one by {params.near_duplicate:.0%} is never wrong."
