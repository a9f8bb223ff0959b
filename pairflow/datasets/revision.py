"""What a new version of the team's sheet does to a FAQ's entries."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.readers.table.entries.catalogue import Catalogue
from pipeline.readers.table.entries.record import EntryRecord
from pipeline.readers.table.entries.rows import BATCH, TRAIN
from pipeline.readers.table.entries.source import FaqFiles


@dataclass
class Changes:
    added: list[dict[str, Any]] = field(default_factory=list)
    changed: list[dict[str, Any]] = field(default_factory=list)
    """Each has what differs of `answer`, `fields` and `questions`, and `before` has the old."""
    removed: list[dict[str, Any]] = field(default_factory=list)
    """One that was merged has the id that it went `into`."""


def revised(
    before: Catalogue, record: EntryRecord, files: FaqFiles, keep_appended: bool = False
) -> Catalogue:
    """Makes the sheet the master. What it lacks is retired, with all that it takes to come back."""
    matched = files.catalogue(record, master=True)
    notes, homes = matched.record.notes, (TRAIN,) if keep_appended else (TRAIN, BATCH)
    for own, old in before.record.notes.items():
        note = notes.get(own)
        if note is None or note.home not in homes or (note.texts and note.home == TRAIN):
            continue
        if note.texts:  # an earlier release's batch holds its text
            note.retired = not note.into
        elif (text := before.text_of(own)) is not None and (old.texts or not keep_appended):
            note.answer, note.retired = text, not note.into
            note.wordings = before.sheet_questions(own) or None
            note.fields = (
                before.entries[own].fields or None if own in before.entries else old.fields
            )
    return matched


def changes(before: Catalogue, after: Catalogue) -> Changes:
    found, renamed = Changes(), set[str]()

    def described(catalogue: Catalogue, own: str) -> dict[str, Any]:
        entry = catalogue.entries[own]
        return {
            "id": own,
            "answer": entry.text,
            "fields": entry.fields,
            "questions": catalogue.questions[own],
        }

    for own, old in before.entries.items():
        now = after.leads_to(own)
        if now is None or (now != own and (now in before.entries or now in renamed)):
            found.removed.append(described(before, own) | {"into": now})
            continue
        renamed.add(now)
        new = after.entries[now]
        asked = before.questions[own], after.questions[now]
        if (own, old.text, old.fields) != (now, new.text, new.fields) or {*asked[0]} != {*asked[1]}:
            was, is_now = described(before, own), described(after, now)
            keys = [key for key in was if was[key] != is_now[key]]
            differing = {key: is_now[key] for key in keys}
            found.changed.append({"id": now} | differing | {"before": {k: was[k] for k in keys}})
    found.added = [described(after, own) for own in after.entries if own not in renamed]
    return found
