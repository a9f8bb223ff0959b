"""The review page's desk on a built project. test_review_page.py has the page itself."""

import json
import shutil

import pytest
import requests

from benchmarks.service import serving
from lineage.releases import production
from lineage.snapshot import Snapshot
from pairflow.logs.reading import LogReader
from pairflow.logs.writing import Log, LogSettings
from pairflow.review.actions import Action
from pairflow.review.desk import Desk
from pairflow.review.expiry import STEPS
from pairflow.review.publishing import Publisher
from pairflow.review.uploads import upload
from pipeline.core.errors import UserError
from pipeline.core.params import parse_yaml
from tests.faqs import save
from tests.servers.prefect_support import wait_for
from tests.support import Project
from tests.test_log import reply as reply_to
from tests.test_retention import pass_days, texts_under
from tests.test_review_parts import uploaded


def test_two_desks_lose_no_step_and_any_step_can_be_taken_back(desk_of, tmp_path):
    def entries():
        listed = json.loads(project.pairflow("entry", "list", "desk", "--json").stdout)
        return {one["id"]: (one["answer"], {*one["questions"]}) for one in listed}

    project = desk_of("faq")
    one, other = (Desk(project.root, project.run, None) for _ in "ab")
    unchanged = shutil.copy(project / "sources/desk/train.csv", tmp_path / "first.csv")
    a, b, c, d, *_ = before = entries()
    asked = [[f"may I see my card number {n}"] for n in range(40)]
    assert upload(one, uploaded(save(tmp_path / "x.csv", ["question"], asked))).questions == 40
    cards = other.cards()["cards"]
    group = [q["text"] for q in next(card for card in cards if not card["drawn"])["questions"]]
    drawn = next(card for card in cards if card["drawn"])["questions"][0]["text"]
    assert len(group) > 1
    steps = [
        one.decide(Action(kind="label", id=a, questions=group)),
        other.decide(Action(kind="label", id=a, questions=[drawn], drawn=1)),
        other.decide(Action(kind="edit", id=b, before=before[b][0], answer="Changed.")),
        one.decide(Action(kind="merge", id=c, into=b)),
        other.decide(Action(kind="retire", id=d)),
    ]
    with pytest.raises(UserError, match="another tab"):
        other.decide(Action(kind="label", id=b, questions=group[:1]))
    with pytest.raises(UserError, match="Somebody else"):
        one.decide(Action(kind="edit", id=b, before=before[b][0], answer="Otherwise."))
    one.apply()
    project.pairflow("sync", "desk", unchanged)
    after = entries()
    assert after[a][1] == before[a][1] | {*group} and after.keys() == before.keys() - {c, d}
    assert after[b] == ("Changed.", before[b][1] | before[c][1])
    project.stages("ingest@desk")
    assert [(r["text"], r["kind"]) for r in project.rows("data/asked/desk.parquet")] == [
        (drawn, "traffic")
    ]
    for number in steps:
        other.undo(number)
    one.apply()
    assert entries() == before


def test_a_question_typed_into_ask_is_masked_as_the_log_would(desk_of, tmp_path):
    project, log = desk_of("faq"), Log(LogSettings(tmp_path / "log", mask=False))
    log.record(reply_to(unmasked := "where is order 7654321"), "v1")
    log.close()
    desk = Desk(project.root, project.run, log.settings.folder)
    desk.decide(Action(kind="create", answer="Install KB5034441.", questions=["Which update?"]))
    typed = "KB5034441 fails, mail ann@example.org or call 030 1234567"
    desk.decide(Action(kind="label", id=next(iter(desk.draft()[0].questions)), questions=[typed]))
    desk.decide(Action(kind="label", questions=[unmasked]))
    faq, _ = desk.draft()
    assert faq.pairs[-1].left == "KB5034441 fails, mail [mail] or call [number]"
    assert [asked.text for asked in faq.asked()] == [unmasked] and desk.cards()["waiting"] == 0


def test_a_skipped_question_goes_with_its_log_though_it_was_skipped_later(
    desk_of, tmp_path, monkeypatch
):
    project, log = desk_of("faq"), Log(LogSettings(tmp_path / "log", days=3))
    log.record(reply_to("a zebra bit me"), "v1")
    log.close()
    desk = Desk(project.root, project.run, log.settings.folder)
    pass_days(monkeypatch, 2)
    desk.decide(Action(kind="skip", questions=["a zebra bit me"]))
    desk.steps.upload(["a quagga bit me", "an okapi bit me"])
    pass_days(monkeypatch, 1)
    assert desk.changes() == [] and desk.cards()["waiting"] == 2
    pass_days(monkeypatch, 2)
    project.pairflow("entry", "list", "desk")  # any command, with no service and no page
    assert not texts_under(tmp_path / "log", project / STEPS) & {"zebra", "quagga"}


def test_the_log_spares_the_codes_of_the_version_that_is_served(desk_of, tmp_path):
    def logged():
        requests.post(f"{service}/ask", json={"questions": ["is KB5034441 safe"]})
        return {(one["version"], one["question"]) for one in LogReader(log).replies()}

    desk, log = desk_of("faq"), tmp_path / "log"
    desk.pairflow("promote", desk.run)
    desk.correct("Install KB5034441.")
    desk.build()
    desk.commit()
    with serving(desk.root, desk.run, "--rev", "production", "--log", log) as (service, _):
        wait_for(logged, "the log")
        desk.pairflow("promote", desk.run)
        wait_for(lambda: ("v0.0.2", "is KB5034441 safe") in logged(), "the new version", 60)
        assert ("v0.0.1", "is KB[number] safe") in logged()


def test_making_it_live_commits_only_the_runs_own_parts(desk_of):
    def committed(path):
        return parse_yaml(desk.call("git", "show", f"HEAD:./{path}").stdout, path)

    desk = desk_of("faq")
    shutil.rmtree(desk / ".git")  # as a subfolder, where git's paths and the project's differ
    (top := Project(desk.root.parent)).call("git", "init", "--quiet")
    top.commit()
    desk.set("notes", {"password": "not for git"})
    desk.set("srl_train.epochs", 77)
    desk.replace("dvc.yaml", "\nstages:\n", "\nstages:\n  mine: {cmd: 'true'}\n")
    desk.call("dvc", "repro", "--single-item", "mine")
    desk.call("git", "add", "dvc.yaml")
    desk.set(f"faqs.{desk.run}.decline", {"threshold": 0.61})
    desk.correct()
    desk.build(f"faq_evaluate@{desk.run}")
    edited = {path: (desk / path).read_text() for path in ("params.yaml", "dvc.yaml", "dvc.lock")}
    Publisher(Desk(desk.root, desk.run, None)).promote()
    assert production(desk.root, desk.run).commit == Snapshot(desk.root, "HEAD").commit
    params = committed("params.yaml")
    assert "notes" not in params and params["srl_train"]["epochs"] != 77
    assert params["faqs"][desk.run]["decline"] == {"threshold": 0.61}
    assert all("mine" not in committed(path)["stages"] for path in ("dvc.yaml", "dvc.lock"))
    assert edited == {path: (desk / path).read_text() for path in edited}
    left = desk.call("git", "diff", "--name-only", "--relative", "HEAD").stdout
    assert {*left.split()} == {*edited}
    assert desk.call("git", "diff", "--name-only", "--relative", "--cached").stdout == "dvc.yaml\n"


def test_the_page_opens_on_a_half_built_model_and_a_moved_question_outlasts_a_sync(
    desk_of, tmp_path
):
    project = desk_of("faq")
    desk = Desk(project.root, project.run, None)
    (_, (moved, *_)), (other, _), *_ = desk.draft()[0].questions.items()
    desk.decide(Action(kind="label", id=other, questions=[moved], again=True))
    desk.apply()
    project.pairflow("sync", "desk", shutil.copy(project / "sources/desk/train.csv", tmp_path))
    project.build(f"faq_select@{project.run}")  # as if the build was killed before the scoring
    publisher = Publisher(desk := Desk(project.root, project.run, None))
    assert not publisher.state()["built"] and desk.ask(moved)["answers"][0]["id"] != other
    with pytest.raises(UserError, match="Apply them first"):
        publisher.promote()
    project.build(f"faq_evaluate@{project.run}")
    state = publisher.state()
    assert state["built"] and not state["reported"] and desk.ask(moved)["answers"][0]["id"] == other
    assert [row["left"] for row in state["flips"]["rows"]["fixed"]] == [moved]
