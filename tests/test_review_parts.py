"""The parts of the review page that need no model: uploads, relabelling, topics and access."""

import base64
import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest

from pairflow.datasets.edits import Editor
from pairflow.review.access import PASSWORD, access_for
from pairflow.review.actions import Action
from pairflow.review.decided import Decided
from pairflow.review.steps import Step, Steps
from pairflow.review.topics import topics
from pairflow.review.uploads import UploadedFile, preview, upload
from pairflow.service.web import origin_of
from pipeline.core.errors import UserError
from pipeline.readers.store.changes import apply
from pipeline.readers.store.records import Entry, Label, Store, Wording

ASKED = ["Parcel never came", "Refund, please", "Cannot sign in"]
JIRA = """Issue key,Summary,Reporter,Created
HELP-1,Parcel never came,Ann Lee,02/Jan/27 9:15 AM
HELP-2,"Refund, please",Bo Chen,02/Jan/27 9:40 AM
HELP-3,Cannot sign in,Cy Diaz,03/Jan/27 8:02 AM
"""
ZENDESK = "Ticket ID,Subject,Description\n" + "".join(
    f'{n},"{text}","Hello,\nthis is a long letter about it. Ann"\n' for n, text in enumerate(ASKED)
)


def uploaded(path, **choices):
    return UploadedFile(name=path.name, data=base64.b64encode(path.read_bytes()), **choices)


def workbook(path, sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture
def desk(tmp_path):
    return SimpleNamespace(steps=Steps(tmp_path / "help.sqlite"), masked=list)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jira.csv", JIRA),
        ("jira.txt", JIRA),
        ("jira.csv", "Tickets of January\n\n" + JIRA),
        ("headless.csv", JIRA.partition("\n")[2]),
        ("zendesk.csv", ZENDESK),
        ("lines.txt", "\n".join(ASKED)),
        ("lines.csv", "\n".join(["question", *ASKED])),
    ],
)
def test_only_the_questions_of_an_export_are_read(desk, tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    assert preview(desk, uploaded(path))["questions"] == ASKED and desk.steps.uploads() == []


def test_an_empty_column_of_questions_does_not_give_way_to_the_customers_names(desk, tmp_path):
    (path := tmp_path / "a.csv").write_text("Issue key,Summary,Reporter\nA-1,,Ann Lee\nA-2,,Bo\n")
    assert preview(desk, uploaded(path))["count"] == 0


def test_each_guess_about_an_upload_can_be_overruled(desk, tmp_path):
    (path := tmp_path / "a.csv").write_text("Hello, where is it\nThanks, but why\nSorry, how\n")
    assert preview(desk, uploaded(path, whole_lines=True))["questions"][0] == "Hello, where is it"
    path.write_text(JIRA)
    assert preview(desk, uploaded(path, column=0, header=False))["questions"][0] == "Issue key"
    first = upload(desk, uploaded(path))
    with pytest.raises(UserError, match="uploaded before"):
        upload(desk, uploaded(path))
    path.write_text(JIRA + "HELP-4,Wrong book,Di Eze,04/Jan/27 8:02 AM\n")
    assert upload(desk, uploaded(path)).questions == 1
    desk.steps.drop_upload(first.number)
    assert [text for _, text, _ in desk.steps.uploads()] == ["Wrong book"]


def test_a_database_from_before_uploads_had_names_opens_whole(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "help.sqlite")) as database:
        database.executescript("""
            CREATE TABLE about (name TEXT, days INTEGER); INSERT INTO about VALUES ('review-1', 9);
            CREATE TABLE uploads (reply TEXT PRIMARY KEY, question TEXT, asked REAL);
            INSERT INTO uploads VALUES ('r-1', 'a', 5);
            CREATE TABLE steps (number INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT, state TEXT,
                inverse TEXT, asked REAL, taken REAL);
            INSERT INTO steps VALUES
                (1, '{"kind":"edit","id":"a","answer":"B","before":"A"}', 'waiting', '[]', 5, 6);
            PRAGMA user_version = 2;
        """)
    for steps in (Steps(path), Steps(path)):
        assert steps.uploads() == [("r-1", "a", 5)] and steps.batches()[0].questions == 1
        drafted = steps.preview(Store.of([Entry("a", "A"), Entry("c", "C")]), steps.waiting())
        assert drafted.store.entries["a"].answer == "B"


def test_forget_reaches_removed_wordings_fields_and_the_names_of_files(desk):
    desk.steps.upload(["Where is it?"], "Ann.csv")
    desk.steps.add(Action(kind="edit", id="a", removed=["Is Ann in?", "Who?"]))
    desk.steps.add(
        Action(kind="edit", id="a", fields={"Owner": ""}, fields_before={"Owner": "Ann"})
    )
    assert desk.steps.forget(lambda text: "Ann" in text) == 3
    assert b"Ann" not in desk.steps.path.read_bytes()
    assert [step.action.removed for step in desk.steps.all()] == [["Who?"]]


STORE = Store.of(
    [
        *(Entry(name, name.upper()) for name in "ab"),
        *(Wording(*pair, "a.csv, line 2") for pair in ("a1", "a2", "b3")),
        *(Label("a", "real", "a.csv, line 3", reply=reply) for reply in "xy"),
    ]
)


def changed(**action):
    return apply(STORE, Action(**action).changes(Editor("help", STORE, "here")))[0]


def test_a_relabelled_question_moves_whole_and_a_real_one_stays_real():
    store = changed(kind="label", id="b", questions=["Real?", "2"], again=True)
    assert [label.id for label in store.all(Label)] == ["b", "b"]
    assert sorted(w.id + w.text for w in store.all(Wording)) == ["a1", "b2", "b3"]
    store = changed(kind="create", id="c", answer="C", questions=["real"], again=True)
    assert [label.id for label in store.all(Label)] == ["c", "c"]


def test_an_edit_keeps_one_wording_and_minds_what_others_changed():
    store = changed(kind="edit", id="b", questions=["3?"], removed=["3"])
    assert [w.text for w in store.wordings_by_entry["b"]] == ["3?"]
    with pytest.raises(UserError, match="needs a wording"):
        changed(kind="edit", id="b", removed=["3"])
    with pytest.raises(UserError, match="changed Price meanwhile"):
        changed(kind="edit", id="b", fields={"Price": "2"}, fields_before={"Price": "1"})


@pytest.mark.parametrize(
    ("question", "given", "marked", "returns"),
    [
        ("real", "a", 9, True),  # labelled in another clone
        ("real", "b", 9, False),  # the label has mended that
        ("skipped", "b", 9, True),
        ("skipped", "b", 4, False),  # the reviewer saw that complaint
    ],
)
def test_a_question_returns_at_a_new_complaint(question, given, marked, returns):
    skip = Step(1, Action(kind="skip", questions=["skipped"]), "applied", taken=5)
    reply = {"question": question, "ids": [given], "confident": True}
    assert question in Decided(STORE, [skip], [reply])
    contested = reply | {"right": None, "marked": marked}
    assert (question not in Decided(STORE, [skip], [contested])) == returns


@pytest.mark.parametrize("floor", [0, 0.8])
def test_topics_do_not_depend_on_the_encoders_range_of_cosines(floor):
    noise = np.random.default_rng(0).normal(size=(60, 500))
    noise[:10] += 0.8 * noise[-1]  # loosely alike, as different wordings are
    noise[10:20] += 3 * noise[-2]  # very alike, but answered
    noise = noise[:50] / np.linalg.norm(noise[:50], axis=1, keepdims=True)
    vectors = np.c_[noise * (1 - floor) ** 0.5, np.full(50, floor**0.5)]
    doubts = np.where((np.arange(50) // 10) == 1, 0.02, 0.8)
    assert [*map(sorted, topics(vectors, doubts, np.ones(50, int), floor))] == [[*range(10)]]
    assert topics(np.array([]), np.array([]), np.array([]), floor) == []


def test_only_a_password_lets_the_page_leave_loopback(monkeypatch):
    monkeypatch.delenv(PASSWORD, raising=False)
    for proxy in ((None, None), ("https://review.example", "X-User")):
        with pytest.raises(UserError, match=PASSWORD):
            access_for("0.0.0.0", *proxy)
    for proxy in (("https://review.example", None), (None, "X-User")):
        with pytest.raises(UserError, match="--user-header"):
            access_for("127.0.0.1", *proxy)
    monkeypatch.setenv(PASSWORD, "short")
    with pytest.raises(UserError, match="12 characters"):
        access_for("0.0.0.0", None, None)
    monkeypatch.setenv(PASSWORD, "long enough by far")
    access = access_for("0.0.0.0", None, None)
    assert access.password and access.password not in repr(access) and PASSWORD not in os.environ


def test_an_origin_is_spelt_as_browsers_send_it():
    assert origin_of("https://Help.Example:443/faq/", "--x") == "https://help.example"
    assert origin_of("http://[::1]:3000", "--x") == "http://[::1]:3000"
    for address in ("*", "help.example", "https://*.example"):
        with pytest.raises(UserError, match="--x takes"):
            origin_of(address, "--x")
