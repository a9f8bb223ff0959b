"""The review page's database: the steps that wait, and what undoes those that were applied.

It also keeps uploaded and skipped questions. What the FAQ holds, only its store says.
"""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from pairflow.datasets.edits import Editor, require_two_entries
from pairflow.logs.retention import oldest_kept
from pairflow.review.actions import Action
from pairflow.review.migration import prepare
from pipeline.core.errors import UserError
from pipeline.readers.store.changes import (
    Change,
    apply,
    dump_changes,
    holds,
    inverted,
    load_changes,
    texts_in,
)
from pipeline.readers.store.records import Store, reply_ids


class Step(NamedTuple):
    number: int
    action: Action
    state: Literal["waiting", "written", "applied", "undoing"] = "waiting"
    """A step waits for the next Apply too if it is undone, or if a killed Apply has written it."""
    inverse: Sequence[Change] = ()


class Preview(NamedTuple):
    """This is a FAQ's store once the waiting steps are applied."""

    store: Store
    inverses: dict[int, list[Change]]
    """What takes each step back, by its number."""
    faults: dict[int, str]
    """Why a step no longer fits, by its number. That one goes on waiting."""


class Steps:
    """Each step is on the disk before it is shown. Tabs and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path, self.dataset = path, path.stem
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        last_written = path.stat().st_mtime if path.exists() else time.time()
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            prepare(database, f"review-{secrets.token_hex(3)}", last_written)
            [(self.name,)] = database.execute("SELECT name FROM about")

    def keep_for(self, days: int) -> None:
        with self._open() as database:
            database.execute("UPDATE about SET days = ? WHERE days != ?", [days, days])

    def expire(self) -> None:
        """Deletes the uploads, the skips and the applied steps whose time is up."""
        with self._open() as database:
            [(days,)] = database.execute("SELECT days FROM about")
            database.execute("DELETE FROM uploads WHERE asked < ?", [oldest := oldest_kept(days)])
            database.execute("DELETE FROM steps WHERE asked < ? AND state = 'applied'", [oldest])

    def all(self) -> list[Step]:
        """Lists the steps in the order in which they were taken, or undone."""
        with self._open() as database:
            query = "SELECT number, action, state, inverse FROM steps ORDER BY taken, number"
            return [
                Step(number, Action.model_validate_json(action), state, load_changes(inverse))
                for number, action, state, inverse in database.execute(query)
            ]

    def waiting(self) -> list[Step]:
        return [step for step in self.all() if step.state != "applied"]

    def add(self, action: Action, asked: float | None = None) -> int:
        """Saves a step. `asked` is when its oldest question came, if that was not just now."""
        state, now = "applied" if action.kind == "skip" else "waiting", time.time()
        row = [action.model_dump_json(exclude_defaults=True), state, asked or now, now]
        with self._open() as database:
            query = "INSERT INTO steps VALUES (NULL, ?, ?, '[]', ?, ?)"
            return database.execute(query, row).lastrowid or 0

    def drop(self, number: int) -> None:
        with self._open() as database:
            database.execute("DELETE FROM steps WHERE number = ?", [number])

    def take_back(self, number: int) -> None:
        with self._open() as database:
            query = "UPDATE steps SET state = 'undoing', taken = ? WHERE number = ?"
            database.execute(query, [time.time(), number])

    def recover(self, store: Store) -> None:
        """Notes the steps that a killed Apply has left in the store, so none is taken twice."""
        begun = [s for s in self.waiting() if s.inverse and s.state != "written"]
        parts = (s.inverse if s.state == "undoing" else inverted(s.inverse) for s in begun)
        if not (begun and holds(store, [change for part in parts for change in part])):
            return
        with self._open() as database:
            for number, _, state, _ in begun:
                note = "inverse = '[]'" if state == "undoing" else "state = 'written'"
                query = f"UPDATE steps SET {note} WHERE number = ? AND state = ?"
                database.execute(query, [number, state])

    def preview(self, store: Store, steps: Sequence[Step]) -> Preview:
        """Applies steps to a store in memory, each whole or not at all."""
        inverses, faults = {}, {}
        for number, action, state, inverse in steps:
            editor = Editor(self.dataset, store, f"{self.name}, step {number}")
            try:
                settled = inverse if state == "undoing" else ()
                changes = action.changes(editor) if state == "waiting" else settled
                changed, inverses[number] = apply(store, changes)
                require_two_entries(changed)
                store = changed
            except UserError as error:
                faults[number] = str(error)
                inverses.pop(number, None)
        return Preview(store, inverses, faults)

    @contextmanager
    def applying(
        self, steps: Sequence[Step], inverses: Mapping[int, list[Change]]
    ) -> Iterator[None]:
        """Wraps the saving of the store. The inverses go first, so that a kill loses no Undo."""
        done = [step for step in steps if step.number in inverses]
        with self._open() as database:
            for step in (
                step for step in done if step.state == "waiting" and inverses[step.number]
            ):
                row = [dump_changes(inverses[step.number]), step.number]
                database.execute("UPDATE steps SET inverse = ? WHERE number = ?", row)
        yield
        with self._open() as database:
            for number, _, state, _ in done:
                verb = (
                    "DELETE FROM steps"
                    if state == "undoing"
                    else "UPDATE steps SET state = 'applied'"
                )
                database.execute(f"{verb} WHERE number = ? AND state = ?", [number, state])

    def forget(self, is_hit: Callable[[str], bool], dry_run: bool = False) -> int:
        """Takes a text out of the uploads and the steps, and counts those that had it.

        A step keeps its other questions. It goes if it has none, or if its answer has the text.
        """
        uploads, steps = [(reply,) for reply, text, _ in self.uploads() if is_hit(text)], []
        for number, action, _, inverse in self.all():
            questions = [text for text in action.questions if not is_hit(text)]
            replies = {text: ids for text, ids in action.replies.items() if not is_hit(text)}
            rest = action.model_copy(update={"questions": questions, "replies": replies})
            changes = [change for change in inverse if not any(map(is_hit, texts_in(change)))]
            is_void = action.kind in ("label", "skip") and not questions
            is_void |= any(map(is_hit, filter(None, (action.answer, action.before))))
            if is_void or (rest, changes) != (action, inverse):
                row = rest.model_dump_json(exclude_defaults=True), dump_changes(changes), number
                steps.append((is_void, row))
        if not dry_run:
            with self._open() as database:
                database.executemany("DELETE FROM uploads WHERE reply = ?", uploads)
                query = "UPDATE steps SET action = ?, inverse = ? WHERE number = ?"
                database.executemany(query, [row for _, row in steps])
                voided = [row[-1:] for is_void, row in steps if is_void]
                database.executemany("DELETE FROM steps WHERE number = ?", voided)
                database.commit()
                database.execute("VACUUM")  # an earlier release left deleted rows in free pages
        return len(uploads) + len(steps)

    def upload(self, questions: list[str]) -> int:
        """Adds questions to the inbox, and counts those that no earlier upload had."""
        rows = [(*row, time.time()) for row in zip(reply_ids(questions), questions, strict=True)]
        with self._open() as database:
            query = "INSERT OR IGNORE INTO uploads VALUES (?, ?, ?)"
            return database.executemany(query, rows).rowcount

    def uploads(self) -> list[tuple[str, str, float]]:
        """Gives each uploaded question between the id that stands for its reply, and its time."""
        with self._open() as database:
            return database.execute("SELECT * FROM uploads ORDER BY rowid").fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("PRAGMA secure_delete = ON")  # or deleted text stays in the file
                yield database
        except sqlite3.DatabaseError as error:
            raise UserError(f"Nothing was saved ({error}). Check the disk's free space.") from None
