"""store.jsonl holds a store as sorted lines, one for each record.

Git merges the file as a set of lines. What two clones did at odds is therefore found here.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, stamped
from pipeline.readers.store.changes import agree
from pipeline.readers.store.records import Entry, Key, Label, Record, Store, Wording

STORE = "store.jsonl"
_parse: Callable[[bytes], Record] = TypeAdapter(Record).validator.validate_json


@dataclass(frozen=True)
class StoreFile:
    store: Store
    lines: dict[Key, int] = field(default_factory=dict)
    """The line of each record."""
    warnings: list[str] = field(default_factory=list)
    written: Sequence[bytes] = ()
    """The file's lines, if they are known to be as `write_store` left them."""


def write_store(path: Path, store: Store, earlier: StoreFile | None = None) -> None:
    """Writes the file. A record that the `earlier` one had is not serialised again."""
    lines = [to_json(stamped("store", {}))]
    if earlier and earlier.written:
        had, written, numbers = earlier.store.records, earlier.written, earlier.lines
        lines += [
            written[numbers[key] - 1] if had.get(key) is record else _line(record)
            for key, record in store.records.items()
        ]
    else:
        lines += map(_line, store.records.values())
    lines.sort()
    path.write_bytes(b"\n".join([*lines, b""]))


def read_store(path: Path, is_untouched: bool = False) -> StoreFile:
    """Reads the file. `is_untouched` says that it is as `write_store` left it."""
    records, lines = dict[Key, Record](), dict[Key, int]()
    header, *rest = written = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n")
    number = 1
    try:
        checked(json.loads(header), "store", path)
        for number, line in enumerate(rest, 2):
            if not line.strip():
                continue
            record = _parse(line)
            if (first := records.setdefault(key := record.key, record)) is record:
                lines[key] = number
            # Either version of what the sheet said will do, since the sheet is merged anew.
            elif isinstance(record, Entry | Label) and not agree(first, record):
                raise UserError(
                    f"{path}, lines {lines[key]} and {number}, are two versions of one "
                    f"{record.type}, as after a git merge. Delete the one that is wrong.\n"
                    f"  {_line(first).decode()[:300]}\n  {_line(record).decode()[:300]}"
                )
    except (ValueError, ValidationError):
        require_merged(path)
        raise UserError(
            f"{path}, line {number}, is damaged. Correct it, or restore the file from git or DVC."
        ) from None
    store, warnings = _without_cycles(Store(records))
    for wording in store.all(Wording):
        if wording.id not in store.entries:
            raise UserError(
                f"{path}, line {lines[wording.key]}: no entry has the id {wording.id[:60]!r}. "
                "Correct or delete that line."
            )
    return StoreFile(store, lines, warnings, written if is_untouched and not warnings else ())


def _without_cycles(store: Store) -> tuple[Store, list[str]]:
    """Keeps the entry with the least id, where two clones have merged entries into each other."""
    warnings = []
    for entry_id in sorted(entry.id for entry in store.entries.values() if entry.into):
        entry, *others = path = store.merge_path(entry_id)
        if path[-1].into == entry_id:
            store = Store({**store.records, entry.key: replace(entry, into=None)})
            names = ", ".join(other.id for other in others)
            warnings.append(
                f"{entry_id} and {names} were merged into each other. {entry_id} stays."
            )
    return store, warnings


def _line(record: Record) -> bytes:
    kind: type = type(record)
    return to_json(
        {n: value for n, default in _defaults(kind) if (value := getattr(record, n)) != default}
    )


@cache
def _defaults(kind: Any) -> list[tuple[str, Any]]:
    """Lists each attribute of a kind of record, with the value that a line leaves out."""
    return [
        (f.name, MISSING if f.name == "type" else f.default)
        if f.default_factory is MISSING
        else (f.name, f.default_factory())
        for f in fields(kind)
    ]
