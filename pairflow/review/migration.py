"""Brings the review page's database to today's format. No other module knows the earlier ones."""

import sqlite3

from pairflow.logs.retention import DEFAULT_DAYS
from pairflow.review.actions import Action
from pipeline.readers.store.changes import Change, dump_changes
from pipeline.readers.store.records import Entry, Label, Wording, reply_ids

_TABLES = (
    "uploads (reply TEXT PRIMARY KEY, question TEXT, asked REAL)",
    "steps (number INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT, state TEXT, inverse TEXT, "
    "asked REAL, taken REAL)",
)


def prepare(database: sqlite3.Connection, name: str, last_written: float) -> None:
    """Makes today's tables, with what an earlier release left. A new database gets the `name`."""
    [(version,)] = database.execute("PRAGMA user_version")
    if version < 2:
        _keep_inverses(database, version, name, last_written)
    if version < 3:
        for column in ("batch INTEGER DEFAULT 0", "file TEXT DEFAULT ''", "who TEXT"):
            database.execute(f"ALTER TABLE uploads ADD COLUMN {column}")
        database.execute("CREATE TABLE uncommitted (number INTEGER PRIMARY KEY, line TEXT)")
        database.execute("PRAGMA user_version = 3")


def _keep_inverses(
    database: sqlite3.Connection, version: int, name: str, last_written: float
) -> None:
    uploads, steps, days = [], [], DEFAULT_DAYS
    if database.execute("SELECT * FROM sqlite_master").fetchone():
        # Version 0 kept no times, so its rows count from when the file was last written.
        asked, kept = ("asked", "days") if version else (last_written, days)
        [(name, days)] = database.execute(f"SELECT name, {kept} FROM about")
        uploads = database.execute(f"SELECT question, {asked} FROM uploads").fetchall()
        steps = database.execute(
            f"SELECT number, action, wanted, written, {asked} FROM steps WHERE wanted OR written"
        ).fetchall()
    for table in ("about (name TEXT, days INTEGER)", *_TABLES):
        database.execute(f"DROP TABLE IF EXISTS {table.split()[0]}")
        database.execute(f"CREATE TABLE {table}")
    database.execute("INSERT INTO about VALUES (?, ?)", [name, days])
    for reply, upload in zip(reply_ids(text for text, _ in uploads), uploads, strict=True):
        database.execute("INSERT INTO uploads VALUES (?, ?, ?)", [reply, *upload])
    for number, text, wanted, written, time in steps:
        action, origin = Action.model_validate_json(text), f"{name}, step {number}"
        if action.kind == "label" and action.drawn:
            action.replies = {
                q: reply_ids([q] * action.drawn, f"{origin}, ") for q in action.questions
            }
        state = "applied" if written or action.kind == "skip" else "waiting"
        inverse = dump_changes(_inverse(action, origin) if written else [])
        # Steps were taken back before any other was carried out, and the last one first.
        state, turn = (state, number) if wanted else ("undoing", -number)
        row = [number, action.model_dump_json(exclude_defaults=True), state, inverse, time, turn]
        database.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)", row)


def _inverse(action: Action, origin: str) -> list[Change]:
    """Works out what takes back a step, whose inverse an earlier release did not keep."""
    served = Entry(entry_id := action.id or "")
    match action.kind:
        case "create" | "restore":
            return [Change(served, Entry(entry_id, retired=True))]
        case "retire":
            return [Change(Entry(entry_id, retired=True), served)]
        case "merge":
            return [Change(Entry(entry_id, into=action.into), served)]
        case "edit":
            edited = Entry(entry_id, action.answer or "")
            return [Change(edited, Entry(entry_id, action.before or ""))]
    if action.replies:
        replies = ((text, reply) for text in action.replies for reply in action.replies[text])
        return [
            Change(Label(action.id, text, origin, reply=reply), None) for text, reply in replies
        ]
    return [
        Change(Wording(entry_id, text) if entry_id else Label(None, text, origin, "dev"), None)
        for text in action.questions
    ]
