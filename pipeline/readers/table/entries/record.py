"""entries.jsonl: each entry's id, how to know it again, and what commands have changed of it.

Commands write it, and the ingest stage only reads it. It holds an answer's text only where that
is not the one in the user's files.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pipeline.core.conflicts import require_merged
from pipeline.core.errors import UserError
from pipeline.core.formats import checked, stamped
from pipeline.readers.corpus import Fields

FILE = "entries.jsonl"


@dataclass(slots=True)
class Note:
    id: str
    answer: str | None = None
    """It stands in place of the files' text, until that is changed."""
    fields: Fields | None = None
    origin: str | None = None
    retired: bool = False
    into: str | None = None
    """The entry that it was merged into."""
    wordings: list[str] | None = None
    """The questions that left the sheet with it."""
    home: str = "batch"
    """The kind of file that its text last stood in."""
    texts: tuple[str, ...] = ()
    """The digests of its answer in those files; none if they no longer have it."""
    questions: tuple[str, ...] = ()
    former: tuple[str, ...] = ()


_ONE, _ALL = TypeAdapter(Note), TypeAdapter(list[Note])


@dataclass
class EntryRecord:
    id_column: str | None = None
    origins: dict[str, str] = field(default_factory=dict)
    """The names that the copied files had."""
    notes: dict[str, Note] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "EntryRecord | None":
        if not (path := folder / FILE).exists():
            return None
        try:
            head, *lines = filter(str.strip, path.read_text(encoding="utf-8-sig").split("\n"))
            about = checked(json.loads(head), "entries", path)
            notes = _ALL.validate_json(f"[{','.join(lines)}]")
            return cls(about["id_column"], about["origins"], {note.id: note for note in notes})
        except (ValueError, KeyError) as error:
            require_merged(path)
            where = error.errors()[0]["loc"] if isinstance(error, ValidationError) else ()
            line = f", line {int(where[0]) + 2}," if where else ""
            raise UserError(
                f"{path}{line} is damaged. It holds the entries' ids and edits, so mend it, or "
                "restore it from git or DVC."
            ) from None

    def write(self, path: Path) -> None:
        about = stamped("entries", {"id_column": self.id_column, "origins": self.origins})
        lines = (_ONE.dump_json(note, exclude_defaults=True) for note in self.notes.values())
        path.write_bytes(b"\n".join([json.dumps(about, ensure_ascii=False).encode(), *lines, b""]))
