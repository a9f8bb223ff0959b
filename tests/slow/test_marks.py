"""Marks that are planted in a team's workbook, and where they may turn up afterwards."""

import json
import shutil
import subprocess
from datetime import date, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests

from benchmarks.service import serving
from lineage.kinds.faq import FaqRun
from pipeline.core.tables import write_table
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.migration import current_model
from pipeline.serving.faq import asker
from tests.desks import FaqDesk, tiny_encoder
from tests.faqs import TOPICS
from tests.test_withheld import unpacked

PRIVATE, DRAFT, HIDDEN = "zebrafinch", "quokka", "axolotl"
LAST_DAY = date.today() + timedelta(30)
QUESTIONS = [f"how do I change my {topic}" for topic in TOPICS]


class Team(FaqDesk):
    def add(self):
        (sheet := (book := openpyxl.Workbook()).active).title = "FAQ"
        sheet.append(
            ["id", "Question", "Answer", "Link", "Desk", "Notes", "Status", "Expires", "Cost"]
        )
        for n, (topic, question) in enumerate(zip(TOPICS, QUESTIONS, strict=True)):
            link, expires = f"https://a.example/{topic}", None if n else LAST_DAY
            fields = [link, f"desk {n % 2}", f"{PRIVATE} {n}", "Published", expires, HIDDEN]
            sheet.append([topic, question, f"Change the {topic} online.", *fields])
        sheet.append([DRAFT, f"what is {DRAFT}", f"A {DRAFT}.", None, DRAFT, DRAFT, "Draft"])
        sheet.column_dimensions["I"].hidden = True
        (pay := book.create_sheet(HIDDEN)).append([HIDDEN, 31250])
        pay.sheet_state = "hidden"
        book.save(self / "team.xlsx")  # in the project, where `git add --all` finds it
        self.pairflow("add", "desk", "--task=faq", "--train=team.xlsx", "--only", "--public=Desk")
        tiny_encoder(self / "encoder")
        self.set(f"faqs.{self.run}.encoder", {"path": "encoder"})


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    return Team.start(tmp_path_factory.mktemp("team") / "desk")


@pytest.fixture(scope="module")
def export(team):
    team.pairflow("export", team.run, folder := team.beside("export"))
    return folder


def contents(path):
    """Gives a file's bytes, with those of a table or an archive unpacked."""
    if path.suffix == ".parquet":
        return repr(pq.read_table(path).to_pylist()).encode()
    return unpacked(path.read_bytes())


def test_no_mark_is_in_a_reply_or_a_page_of_the_service(export, tmp_path):
    asked = {"questions": [*QUESTIONS, f"what is {DRAFT[:-1]}"], "top": 100}
    with serving(tmp_path, export) as (url, _):
        replies = requests.post(f"{url}/ask", json=asked)
        chosen = requests.post(f"{url}/ask", json=asked | {"where": {"notes": f"{PRIVATE} 3"}})
        refusal = requests.post(f"{url}/ask", json=asked | {"where": {"colour": "red"}})
        paths = ("", "docs", "openapi.json", "health", "metrics", "index.js", "asking.js")
        pages = [requests.get(f"{url}/{path}") for path in paths]
    assert all(page.ok for page in pages) and refusal.status_code == 422
    everything = "".join(reply.text for reply in (replies, chosen, refusal, *pages))
    assert not [mark for mark in (PRIVATE, DRAFT, HIDDEN, "Notes") if mark in everything]
    answers = replies.json()[0]["answers"]
    assert {answer["id"] for answer in answers} == {*TOPICS}
    assert answers[0]["fields"] == {"Link": f"https://a.example/{TOPICS[0]}", "Desk": "desk 0"}
    assert [answer["id"] for answer in chosen.json()[0]["answers"]] == [TOPICS[3]]


def test_nothing_hidden_is_in_git(team):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=team.root)

    files = git("ls-files", "-z", "--", "sources", "*.xlsx", "*.lock", "runs").decode().split("\0")
    held = b"".join(unpacked(git("show", f"HEAD:{name}")) for name in files if name)
    assert PRIVATE.encode() in held and HIDDEN.encode() not in held


def test_an_export_has_no_draft_and_its_card_names_the_private_fields(team, export):
    team.pairflow("export", "desk", rows := team.beside("rows.csv"))
    held = b"".join(contents(path) for path in (rows, *export.rglob("*")) if path.is_file())
    assert PRIVATE.encode() in held
    assert DRAFT.encode() not in held and HIDDEN.encode() not in held
    assert "the private fields Notes, Status, Expires." in (export / "README.md").read_text()


def test_a_model_from_before_public_fields_carries_only_its_links(team, tmp_path):
    shutil.copytree(team / "runs/desk-faq/model", model := tmp_path / "model")
    config = json.loads((model / "faq.json").read_text())
    (model / "faq.json").unlink()
    (model / "faq.json").write_text(json.dumps(config | {"version": 2}))
    for part, dropped in (("answers", ["public", "expires"]), ("questions", [])):
        table = pa.table(json.loads((model / f"{part}.json").read_bytes())).drop_columns(dropped)
        write_table(model / f"{part}.parquet", f"faq_{part}", table)
        (model / f"{part}.json").unlink()
    calibration = Calibration.read(team / "runs/desk-faq/calibration.json")
    with asker.open_asker(current_model(model, lambda: tmp_path / "now"), calibration) as ask:
        assert [*ask(QUESTIONS[:1])[0]["answers"][0]["fields"]] == ["Link"]
        assert PRIVATE in json.dumps(ask(QUESTIONS[:1], private=True))


def test_an_entry_expires_while_its_model_is_served(export, monkeypatch):
    with FaqRun(str(export), None).asker() as ask:
        for day, served in ((LAST_DAY, True), (LAST_DAY + timedelta(1), False)):
            monkeypatch.setattr(asker, "date", type("Later", (date,), {"today": day.replace}))
            for where in (None, {"Desk": "desk 0"}):
                ids = [answer["id"] for answer in ask(QUESTIONS[:1], 100, where)[0]["answers"]]
                assert ids and (TOPICS[0] in ids) == served
