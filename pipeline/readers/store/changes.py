"""Changes are plain data, and one pure function applies them to a store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from pydantic import TypeAdapter

from pipeline.core.errors import UserError
from pipeline.readers.corpus import values_of
from pipeline.readers.store.records import Entry, Label, Record, Store, Synced, Wording

_PROVENANCE = {"origin", "former", "original"}
"""These go along with a change, and are no reason to refuse one."""


@dataclass(frozen=True)
class Change:
    """A change adds a record, deletes one, or sets the attributes in which the two differ."""

    before: Record | None
    after: Record | None


_CHANGES = TypeAdapter(list[Change])


def dump_changes(changes: list[Change]) -> str:
    return _CHANGES.dump_json(changes).decode()


def load_changes(text: str) -> list[Change]:
    return _CHANGES.validate_json(text)


def apply(store: Store, changes: Iterable[Change]) -> tuple[Store, list[Change]]:
    """Gives the changed store and the changes that take it back, or refuses them all.

    A change that the store has already is passed over, so a list may be applied again after a kill.
    """
    records, inverse = dict(store.records), []
    for change in changes:
        record = change.before or change.after
        assert record
        current = records.get(key := record.key)
        if (result := _changed(current, change)) == current:
            continue
        inverse.append(Change(result, current))
        if result:
            records[key] = result
        else:
            del records[key]
    if not inverse:
        return store, []
    _require_sound(changed := Store(records), inverse)
    return changed, inverse[::-1]


def difference(before: Store, after: Store) -> list[Change]:
    """Lists the changes that turn one store into the other."""
    old, new = before.records, after.records
    changes = [
        Change(was, now)
        for key, was in old.items()
        if (now := new.get(key)) is not was and now != was
    ]
    if len(new) > len(old) - sum(change.after is None for change in changes):
        changes += (Change(None, now) for key, now in new.items() if key not in old)
    return changes


def holds(store: Store, changes: Sequence[Change]) -> bool:
    """Says whether the store is already as these changes, one after another, would leave it."""
    try:
        replayed = apply(store, [*inverted(changes), *changes])[0]
    except UserError:
        return False
    return all(
        c.before and c.after and agree(c.before, c.after) for c in difference(store, replayed)
    )


def inverted(changes: Sequence[Change]) -> list[Change]:
    """Gives the changes that take these back."""
    return [Change(change.after, change.before) for change in reversed(changes)]


def texts_in(change: Change) -> Iterator[str]:
    """Gives the questions, answers and fields on either side of a change."""
    for record in (change.before, change.after):
        if isinstance(record, Wording | Label):
            yield record.text
        elif isinstance(record, Entry):
            yield from filter(None, (record.answer, record.original))
            yield from (text for value in record.fields.values() for text in values_of(value))


def agree(first: Record, second: Record) -> bool:
    """Says whether two records of one key say the same, wherever each came from."""
    spelling = {"text"}  # the key holds the question, whatever its case and punctuation
    return _differing(first, second).keys() <= _PROVENANCE | spelling


def _changed(current: Record | None, change: Change) -> Record | None:
    before, after = change.before, change.after
    record = before or after
    assert record
    if not (before and after):
        if current is None or agree(current, record):
            return after and (current or after)
    elif current:
        wanted = _differing(before, after)
        rival = _differing(before, current).keys() & _differing(after, current).keys()
        if not rival & wanted.keys() - _PROVENANCE:
            return replace(current, **wanted)
    what = f"“{record.text[:80]}”" if isinstance(record, Wording | Label) else record.key[-1]
    raise UserError(f"Somebody else has changed {what} meanwhile. Look at it again.")


def _differing(before: Record, after: Record) -> dict[str, Any]:
    values = ((field.name, getattr(after, field.name)) for field in fields(after))
    return {name: value for name, value in values if value != getattr(before, name)}


def _require_sound(store: Store, inverse: Sequence[Change]) -> None:
    """Refuses a reference to an entry that is not there, and merges that run in a circle."""
    touched = {record.key for c in inverse for record in (c.before, c.after) if record}
    deleted = {c.after.id for c in inverse if isinstance(c.after, Entry)} - store.entries.keys()
    for key in store.records if deleted else touched:
        match record := store.records.get(key):
            case Entry(into=target) | Wording(id=target) | Label(id=target) | Synced(id=target):
                pass
            case _:
                continue
        if target in deleted:
            raise UserError(f"{target} has been used since. Undo that first, or retire the entry.")
        if target and key in touched and target not in store.entries:
            raise UserError(f"There is no entry {target[:60]!r}.")
        if (
            isinstance(record, Entry)
            and target
            and store.merge_path(record.id)[-1].into == record.id
        ):
            raise UserError(f"{target} was merged into {record.id}. Restore it first.")
