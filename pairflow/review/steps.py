"""The review page's database: the steps that wait, and what undoes those that were applied.

It also keeps uploaded and skipped questions, and who made the changes that no commit has yet.
What the FAQ holds, only its store says.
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
    taken: float = 0
    """When it was taken, or undone."""


class Upload(NamedTuple):
    number: int
    file: str
    by: str | None
    time: float
    questions: int
    """How many it has that no earlier upload had."""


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
            query = "SELECT number, action, state, inverse, taken FROM steps ORDER BY taken, number"
            return [
                Step(number, Action.model_validate_json(action), state, load_changes(inverse), when)
                for number, action, state, inverse, when in database.execute(query)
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

    def take_back(self, number: int, by: str | None = None) -> None:
        with self._open() as database:
            change = "state = 'undoing', taken = ?, action = json_set(action, '$.by', ?)"
            database.execute(
                f"UPDATE steps SET {change} WHERE number = ?", [time.time(), by, number]
            )

    def recover(self, store: Store) -> None:
        """Notes the steps that a killed Apply has left in the store, so none is taken twice."""
        begun = [s for s in self.waiting() if s.inverse and s.state != "written"]
        parts = (s.inverse if s.state == "undoing" else inverted(s.inverse) for s in begun)
        if not (begun and holds(store, [change for part in parts for change in part])):
            return
        with self._open() as database:
            for number, _, state, *_ in begun:
                note = "inverse = '[]'" if state == "undoing" else "state = 'written'"
                query = f"UPDATE steps SET {note} WHERE number = ? AND state = ?"
                database.execute(query, [number, state])

    def preview(self, store: Store, steps: Sequence[Step]) -> Preview:
        """Applies steps to a store in memory, each whole or not at all."""
        inverses, faults = {}, {}
        for number, action, state, inverse, _ in steps:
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
            for number, action, state, *_ in done:
                if action.by:
                    words = ["undo"] * (state == "undoing") + [action.kind, action.id or "(none)"]
                    words += [f"into {action.into}"] * bool(action.into)
                    _note(database, action.by, " ".join(words))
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
        for number, action, _, inverse, _ in self.all():
            questions = [text for text in action.questions if not is_hit(text)]
            replies = {text: ids for text, ids in action.replies.items() if not is_hit(text)}
            removed = [text for text in action.removed if not is_hit(text)]
            rest = action.model_copy(
                update={"questions": questions, "replies": replies, "removed": removed}
            )
            changes = [change for change in inverse if not any(map(is_hit, texts_in(change)))]
            is_void = action.kind in ("label", "skip") and not questions
            texts = action.answer, action.before, *action.fields.values()
            is_void |= any(map(is_hit, filter(None, (*texts, *action.fields_before.values()))))
            if is_void or (rest, changes) != (action, inverse):
                row = rest.model_dump_json(exclude_defaults=True), dump_changes(changes), number
                steps.append((is_void, row))
        files = [(upload.number,) for upload in self.batches() if is_hit(upload.file)]
        if not dry_run:
            with self._open() as database:
                database.executemany("UPDATE uploads SET file = '' WHERE batch = ?", files)
                database.executemany("DELETE FROM uploads WHERE reply = ?", uploads)
                query = "UPDATE steps SET action = ?, inverse = ? WHERE number = ?"
                database.executemany(query, [row for _, row in steps])
                voided = [row[-1:] for is_void, row in steps if is_void]
                database.executemany("DELETE FROM steps WHERE number = ?", voided)
                database.commit()
                database.execute("VACUUM")  # an earlier release left deleted rows in free pages
        return len(uploads) + len(files) + len(steps)

    def upload(self, questions: list[str], file: str = "", by: str | None = None) -> Upload:
        """Adds to the inbox those questions that no earlier upload had."""
        number = int((now := time.time()) * 1e6)  # so that no later one gets an undone one's
        pairs = zip(reply_ids(questions), questions, strict=True)
        rows = [(*pair, now, number, file, by) for pair in pairs]
        with self._open() as database:
            query = "INSERT OR IGNORE INTO uploads VALUES (?, ?, ?, ?, ?, ?)"
            return Upload(number, file, by, now, database.executemany(query, rows).rowcount)

    def drop_upload(self, number: int) -> None:
        with self._open() as database:
            database.execute("DELETE FROM uploads WHERE batch = ?", [number])

    def uploads(self) -> list[tuple[str, str, float]]:
        """Gives each uploaded question between the id that stands for its reply, and its time."""
        with self._open() as database:
            query = "SELECT reply, question, asked FROM uploads ORDER BY rowid"
            return database.execute(query).fetchall()

    def batches(self) -> list[Upload]:
        """Lists the uploads, the newest first."""
        with self._open() as database:
            query = "SELECT batch, file, who, max(asked), count(*) FROM uploads GROUP BY batch"
            return [Upload(*row) for row in database.execute(f"{query} ORDER BY batch DESC")]

    def note(self, by: str, what: str) -> None:
        """Records who made a change, for the next commit's message."""
        with self._open() as database:
            _note(database, by, what)

    @contextmanager
    def committing(self) -> Iterator[list[str]]:
        """Gives those records, and deletes them once the block has committed them."""
        with self._open() as database:
            rows = database.execute("SELECT number, line FROM uncommitted").fetchall()
        yield [line for _, line in rows]
        with self._open() as database:
            database.executemany("DELETE FROM uncommitted WHERE number = ?", [r[:1] for r in rows])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("PRAGMA secure_delete = ON")  # or deleted text stays in the file
                yield database
        except sqlite3.DatabaseError as error:
            raise UserError(f"Nothing was saved ({error}). Check the disk's free space.") from None


def _note(database: sqlite3.Connection, by: str, what: str) -> None:
    database.execute("INSERT INTO uncommitted VALUES (NULL, ?)", [f"{by}: {what}"])
