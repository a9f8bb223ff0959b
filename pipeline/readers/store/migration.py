"""Reads what earlier releases kept in a dataset's folder. No other module knows those formats.

| file | releases | is now |
|---|---|---|
| splits.json | 0.2 to 0.4 | splits.ledger |
| entries.jsonl, the notes on a FAQ's entries | 0.3 and 0.4 | store.jsonl |
| a FAQ's batches, such as train-0001.jsonl and traffic-0001.jsonl | 0.2 to 0.4 | store.jsonl |
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.core.errors import UserError
from pipeline.core.formats import checked, read_json
from pipeline.core.tables import SPLITS
from pipeline.readers.corpus import Pair
from pipeline.readers.ids import are_names, digest, mint
from pipeline.readers.resplit import Resplit
from pipeline.readers.store.changes import apply
from pipeline.readers.store.groups import identity
from pipeline.readers.store.ledger import Ledger, damaged_ledger
from pipeline.readers.store.matching import Doubt, Matching
from pipeline.readers.store.merge import SheetMerge
from pipeline.readers.store.records import (
    Entry,
    Label,
    Record,
    SheetNames,
    Store,
    Synced,
    Wording,
    mark,
    reply_ids,
)
from pipeline.readers.store.rows import FaqFiles

OLD_LEDGER, _NOTES = "splits.json", "entries.jsonl"
_BATCH = re.compile(r"(train|dev|test|traffic|unanswerable)-[0-9]{4,}\.jsonl")
_BY_THE_PAGE = re.compile(r"review-[0-9a-f]+, step [0-9]+")


def old_faq_files(folder: Path) -> list[Path]:
    """Lists the files that a FAQ's store replaces."""
    return sorted(p for p in folder.glob("*") if p.name == _NOTES or _BATCH.fullmatch(p.name))


def old_ledger(folder: Path, uncut: Iterable[Pair]) -> Ledger | None:
    """Reads splits.json. `uncut` are the dataset's rows, which keep the splits that they had."""
    if not (path := folder / OLD_LEDGER).exists():
        return None
    try:
        held = checked(read_json(path), "splits", path, 2)
        splits = {name: split for split in SPLITS for name in held[split]}
        ledger = Ledger(Resplit(**held["resplit"]), held["clustered"], splits)
    except (UserError, KeyError, TypeError, ValueError):
        raise damaged_ledger(path) from None
    if held["version"] == 1:  # it knew no families, and drew a new row's lot by its identity
        rows = [
            pair._replace(
                split=(ledger.clustered and splits.get(identity(pair.right)))
                or ledger.by_lot(identity(pair.left))
            )
            for pair in uncut
            if identity(pair.left) not in splits
        ]
        ledger.keep(rows)
    return ledger


def store_from_notes(folder: Path, files: FaqFiles) -> tuple[Store, list[Doubt]]:
    """Makes a store of the sheet, with the ids and the edits that entries.jsonl has noted."""
    names, records = SheetNames(), list[Record]()
    if (path := folder / _NOTES).exists():
        header, *notes = (line for _, line in _lines(path))
        about = checked(header, "entries", path)
        names = SheetNames(id_column=about["id_column"], files=about["origins"])
        records = [record for note in notes for record in _noted(note)]
    if files.params.id or not path.exists():
        names = replace(names, id_column=files.id_column())
    matching = Matching(noted := Store.of(records), files.rows(names.id_column))
    # The notes hold only digests, so the merge must take each question's text as new.
    present = (s for s in noted.all(Synced) if s.id in matching.groups or s.id in matching.renamed)
    noted = Store.of([*records, *(replace(synced, questions=()) for synced in present)])
    return apply(noted, SheetMerge(noted, matching, names).changes)[0], matching.doubts


def _noted(note: dict[str, Any]) -> Iterator[Record]:
    entry_id, answer, home = note["id"], note.get("answer") or "", note.get("home", "batch")
    texts = tuple(sorted(note.get("texts", ())))
    is_edited = answer and (digest(answer) not in texts if texts else home == "batch")
    entry = Entry(entry_id, answer, note.get("fields") or {}, former=tuple(note.get("former", ())))
    yield replace(
        entry,
        origin=note.get("origin") or ("entry edit" if is_edited else None),
        retired=note.get("retired", False) or not (answer or texts or note.get("into")),
        into=note.get("into"),
        former=entry.former_to(answer, *texts),
    )
    if home == "train" or (home == "other" and texts):
        questions = tuple(note.get("questions", ())) if texts else ()
        yield Synced(entry_id, texts, questions, in_train=home == "train")
    yield from (Wording(entry_id, text) for text in note.get("wordings") or ())


def with_old_batches(folder: Path, store: Store) -> Store:
    """Adds what the batches hold and the store lacks, as those of a clone that upgrades later."""
    paths = [path for path in old_faq_files(folder) if path.name != _NOTES]
    if not paths and not (folder / _NOTES).exists():
        return store
    records, entries = dict(store.records), dict(store.entries)
    traffic, examples = list[Label](), list[Label]()
    by_digest = {text: entry.id for entry in entries.values() for text in entry.former}
    by_digest |= {digest(e.answer): e.id for e in (*entries.values(), *store.served.values())}
    named = are_names(entry.answer for entry in store.served.values())
    for path in paths:
        split: Any = path.name.partition("-")[0]
        for number, line in _lines(path):
            text, entry_id, answer = line["left"], line.get("id"), line.get("right")
            origin = line.get("source") or f"{path.name}, line {number}"
            if split not in SPLITS:
                label = Label(entry_id, text, origin, line["kind"])
                (traffic if split == "traffic" else examples).append(label)
                continue
            if answer:  # as release 0.2 wrote it, before entries had ids
                entry_id = entry_id or by_digest.get(digest(answer))
                entry_id = entry_id or mint(answer, text, named and are_names([answer]), entries)
                by_digest[digest(answer)] = entry_id
                if not (entry := entries.get(entry_id, Entry(entry_id))).answer:
                    entries[entry_id] = entry.answering(answer, origin)
            if entry_id not in entries:
                raise UserError(f"{path}, line {number}: no entry has that id. Delete that line.")
            if line.get("also") or not _sheet_overrules(store, text, entry_id):
                wording = Wording(entry_id, text, origin, split)
                records.setdefault(wording.key, wording)
    for label in (*_with_reply_ids(traffic), *examples):
        records.setdefault(label.key, label)
    for entry in entries.values():  # one whose rows were deleted by hand has no text
        records[entry.key] = entry if entry.answer or entry.into else replace(entry, retired=True)
    return Store(records)


def _sheet_overrules(store: Store, question: str, entry_id: str) -> bool:
    """Says whether the sheet has the question under another entry, so that it was not served."""
    wordings = store.wordings_by_mark.get(mark(question), ())
    owners = {store.served_id(w.id) for w in wordings if not w.origin and w.split == "train"}
    return bool(owners - {None}) and (store.served_id(entry_id) or entry_id) not in owners


def _with_reply_ids(traffic: list[Label]) -> Iterator[Label]:
    """Names each real question. A step of the review page can work its own ids out again."""
    scopes: dict[str, list[Label]] = {}
    for label in traffic:
        scope = f"{label.origin}, " if _BY_THE_PAGE.fullmatch(label.origin) else ""
        scopes.setdefault(scope, []).append(label)
    for scope, labels in scopes.items():
        replies = reply_ids((label.text for label in labels), scope)
        yield from (replace(x, reply=reply) for x, reply in zip(labels, replies, strict=True))


def _lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(path.read_bytes().split(b"\n"), 1):
        try:
            if line.strip():
                content = json.loads(line)
                if {"format", "left" if _BATCH.fullmatch(path.name) else "id"}.isdisjoint(content):
                    raise ValueError
                yield number, content
        except (ValueError, TypeError):
            raise UserError(
                f"{path}, line {number}, is damaged. Correct it, or restore it from git or DVC."
            ) from None
