"""Questions go when their time is up, whether or not a service is running."""

import os
import re
import sqlite3
import time
from contextlib import closing

from pairflow.logs.reading import LogReader
from pairflow.logs.retention import DAY, RECORD, note_log
from pairflow.logs.writing import Log, LogSettings
from pairflow.review.actions import Action
from pairflow.review.expiry import STEPS
from pairflow.review.steps import Steps
from tests.support import lay_out
from tests.test_log import reply


def pass_days(monkeypatch, days):
    before = time.time
    monkeypatch.setattr(time, "time", lambda: before() + days * DAY)


def texts_under(*folders):
    """The words in the files' bytes, where a deleted row of a database may linger."""
    data = b" ".join(path.read_bytes() for folder in folders for path in folder.iterdir())
    return {*re.findall("[a-z]+", data.decode("latin-1"))}


def logged(folder, days):
    log = Log(LogSettings(folder, days))
    log.record(reply("a zebra bit me"), "v1")
    log.close()
    return folder


def test_whoever_reads_a_log_keeps_to_its_days(tmp_path, monkeypatch):
    short, long, earlier = (logged(tmp_path / str(days), days) for days in (2, 90, 365))
    (earlier / RECORD).unlink()  # as release 0.3 left it, whose days are not known
    pass_days(monkeypatch, 40)
    assert [len(LogReader(log).replies()) for log in (short, long, earlier)] == [0, 1, 1]
    assert "zebra" not in texts_under(short)


def test_any_command_deletes_all_that_was_not_labelled(tmp_path, monkeypatch):
    project = lay_out(tmp_path)
    note_log(tmp_path, log := logged(tmp_path / "log", 30))
    steps = Steps(tmp_path / STEPS / "desk.sqlite")
    steps.upload(["an uploaded one " * 900])
    steps.add(Action(kind="skip", questions=["a skipped one"]))
    steps.drop(steps.add(Action(kind="label", questions=["an undone one"])))
    steps.add(Action(kind="label", questions=["a labelled one"]))
    marks = {"zebra", "uploaded", "skipped", "undone", "labelled"}
    for days, left in ((28, marks - {"undone"}), (2, {"labelled"})):
        pass_days(monkeypatch, days)
        project.pairflow("prune")
        assert texts_under(log, tmp_path / STEPS) & marks == left
    assert steps.add(Action(kind="skip")) == 4


def test_the_steps_of_the_third_release_open_whole_and_then_expire(tmp_path, monkeypatch):
    with closing(sqlite3.connect(path := tmp_path / "desk.sqlite")) as store:
        store.executescript("""
            CREATE TABLE about (name TEXT); INSERT INTO about VALUES ('review-1');
            CREATE TABLE uploads (question TEXT); INSERT INTO uploads VALUES ('a');
            CREATE TABLE steps
                (number INTEGER PRIMARY KEY, action TEXT, wanted INTEGER, written INTEGER);
            INSERT INTO steps VALUES (1, '{"kind":"label","questions":["b"]}', 1, 0);
        """)
    os.utime(path, (then := time.time() - 20 * DAY, then))
    for days, uploads in ((0, ["a"]), (10, [])):
        pass_days(monkeypatch, days)
        (steps := Steps(path)).expire()
        assert [text for _, text, _ in steps.uploads()] == uploads and steps.name == "review-1"
        assert [step.action.questions for step in steps.all()] == [["b"]]
