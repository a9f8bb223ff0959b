"""What the reviewer has decided, and has uploaded. Each step is on the disk before it is shown."""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from pairflow.logs.retention import DEFAULT_DAYS, oldest_kept
from pipeline.core.errors import UserError
from pipeline.readers.sources.limits import TEXT_CHARACTERS

Text = Annotated[str, Field(min_length=1, max_length=TEXT_CHARACTERS)]


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    kind: Literal["label", "create", "edit", "retire", "merge", "restore", "skip"]
    id: Text | None = None
    """The entry. A label with none marks its questions as unanswerable."""
    questions: list[Text] = Field([], max_length=1000)
    drawn: int = Field(0, ge=0, le=1000)
    """How many times the question was drawn at random, and so counts as traffic."""
    answer: Text | None = None
    before: Text | None = None
    """The answer that an edit was made of."""
    into: Text | None = None


class Step(NamedTuple):
    number: int
    action: Action
    wanted: bool
    """False once it is undone."""
    written: bool
    """Whether the FAQ's files have it."""


class Steps:
    """Any number of tabs and processes may share one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        last_written = path.stat().st_mtime if path.exists() else time.time()
        with self._open() as store:
            store.execute("BEGIN IMMEDIATE")
            store.execute("CREATE TABLE IF NOT EXISTS about (name TEXT)")
            store.execute("CREATE TABLE IF NOT EXISTS uploads (question TEXT)")
            store.execute(
                "CREATE TABLE IF NOT EXISTS steps "
                "(number INTEGER PRIMARY KEY, action TEXT, wanted INTEGER, written INTEGER)"
            )
            own = f"review-{secrets.token_hex(3)}"
            store.execute(
                "INSERT INTO about (name) SELECT ? WHERE NOT EXISTS (SELECT * FROM about)", [own]
            )
            [(self.name,)] = store.execute("SELECT name FROM about")
            _add_times(store, last_written)

    def keep_for(self, days: int) -> None:
        with self._open() as store:
            store.execute("UPDATE about SET days = ? WHERE days != ?", [days, days])

    def expire(self) -> None:
        """Deletes the uploaded, skipped and undone questions whose time is up.

        Their steps stay, empty, since the FAQ's files and open tabs refer to steps by number.
        """
        with self._open() as store:
            [(days,)] = store.execute("SELECT days FROM about")
            store.execute("DELETE FROM uploads WHERE asked < ?", [oldest := oldest_kept(days)])
            store.execute(
                "UPDATE steps SET action = json_object('kind', 'skip'), wanted = 0, asked = NULL "
                "WHERE asked < ? AND NOT written "
                "AND (NOT wanted OR json_extract(action, '$.kind') = 'skip')",
                [oldest],
            )

    def origin(self, step: Step) -> str:
        """Names a step in the FAQ's files, apart from those of other clones."""
        return f"{self.name}, step {step.number}"

    def all(self) -> list[Step]:
        with self._open() as store:
            rows = store.execute(
                "SELECT number, action, wanted, written FROM steps ORDER BY number"
            ).fetchall()
        return [Step(n, Action.model_validate_json(a), bool(w), bool(d)) for n, a, w, d in rows]

    def add(self, action: Action, asked: float | None = None) -> int:
        """Saves a step. `asked` is when its oldest question came, if that was not just now."""
        with self._open() as store:
            row = [action.model_dump_json(exclude_defaults=True), asked or time.time()]
            return store.execute("INSERT INTO steps VALUES (NULL, ?, 1, 0, ?)", row).lastrowid or 0

    def undo(self, number: int) -> None:
        with self._open() as store:
            store.execute("UPDATE steps SET wanted = 0 WHERE number = ?", [number])

    def mark(self, steps: list[Step]) -> None:
        """Notes that the files are as these steps were when they were read."""
        with self._open() as store:
            rows = [(step.wanted, step.number) for step in steps]
            store.executemany("UPDATE steps SET written = ? WHERE number = ?", rows)

    def upload(self, questions: list[str]) -> None:
        with self._open() as store:
            rows = [(text, time.time()) for text in questions]
            store.executemany("INSERT INTO uploads VALUES (?, ?)", rows)

    def uploads(self) -> list[tuple[int, str, float]]:
        with self._open() as store:
            return store.execute("SELECT rowid, question, asked FROM uploads").fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as store, store:
                store.execute("PRAGMA secure_delete = ON")  # or deleted text stays in the file
                yield store
        except sqlite3.DatabaseError as error:
            raise UserError(f"Nothing was saved ({error}). Check the disk's free space.") from None


def _add_times(store: sqlite3.Connection, last_written: float) -> None:
    """Brings the tables to version 1. Earlier rows count from when the file was last written."""
    if store.execute("PRAGMA user_version").fetchone() == (0,):
        store.execute(f"ALTER TABLE about ADD days INTEGER DEFAULT {DEFAULT_DAYS}")
        for table in ("uploads", "steps"):
            store.execute(f"ALTER TABLE {table} ADD asked REAL")
            store.execute(f"UPDATE {table} SET asked = ?", [last_written])
        store.execute("PRAGMA user_version = 1")
