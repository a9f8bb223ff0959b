"""Production is never stale, never lost, and reaches other clones whole."""

import json
import os
import resource
import subprocess
import sys

import pytest
import requests

from benchmarks.service import serving
from flows.gate import decide
from lineage.kinds.find import find_run
from lineage.recorded import Recorded
from lineage.releases import production
from lineage.safekeeping import keep
from pairflow.projects.folders import drafted
from pipeline.core.errors import UserError
from tests.desks import FaqDesk
from tests.servers.prefect_support import wait_for
from tests.support import ROOT

RUN, NEW = FaqDesk.run, "It now costs 5 euros."


@pytest.fixture(scope="module")
def promoted(desks, tmp_path_factory):
    """Twice, with an answer corrected in between."""
    desk = desks("faq").copy(tmp_path_factory.mktemp("promoted") / "desk")
    desk.pairflow("promote", RUN)
    desk.correct()
    desk.build()
    desk.commit()
    desk.pairflow("promote", RUN)
    return desk


@pytest.fixture
def desk(promoted, tmp_path):
    return promoted.copy(tmp_path / "desk")


@pytest.fixture
def asked(desks):
    """A question of the corrected answer, and what it got at first."""
    return next(row for row in FaqDesk.ROWS if row[1] == desks("faq").commonest())


def test_production_outlives_gc_and_reaches_a_clone_by_a_remote_that_came_later(desk, asked):
    question, old = asked
    desk.pairflow("rollback", RUN)
    desk.call("git", "init", "--quiet", "--bare", "../origin")
    desk.call("git", "remote", "add", "origin", "../origin")
    with pytest.raises(UserError, match="Add a DVC remote"):
        desk.pairflow("share")
    desk.call("dvc", "remote", "add", "--default", "store", "../store")
    with pytest.raises(UserError, match="A clone would not find"):
        desk.pairflow("share")
    desk.commit()
    assert "v0.0.1 is on the DVC remote" in desk.pairflow("share").stdout
    desk.call("dvc", "gc", "--workspace", "--force")
    desk.call("git", "clone", "--quiet", "../origin", "../clone")
    clone = FaqDesk(desk.beside("clone"))
    assert desk.answer(question, "--rev=production") == old
    assert clone.answer(question, "--rev=production") == old
    clone.pairflow("export", RUN, "../model", "--rev=production")

    spoilt = next(desk.beside("store").glob("files/md5/*/*"))
    spoilt.chmod(0o644)
    spoilt.write_text("other")
    with pytest.raises(UserError, match="is corrupt"):
        desk.pairflow("share")


def test_gc_with_no_remote_spares_production_and_the_version_before(desk, asked):
    desk.correct("A third text.")
    desk.build()
    desk.commit()
    desk.call("dvc", "gc", "--workspace", "--force")
    assert desk.answer(asked[0], "--rev=production") == NEW
    assert "its content has changed" in decide(desk.root, RUN, "HEAD", 1, 0.2).reason
    desk.pairflow("rollback", RUN)
    desk.pairflow("export", RUN, "../model", "--rev=production")
    assert desk.answer(asked[0], "--rev=production") == NEW


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda desk: desk.correct("7 euros."), "sources/desk"),
        (
            lambda desk: desk.set(f"faqs.{RUN}.decline.share", 0.3),
            f"param faqs.{RUN}.decline.share",
        ),
    ],
)
def test_a_commit_whose_model_is_out_of_date_is_not_promoted(desk, edit, named):
    desk.pairflow("rollback", RUN)
    edit(desk)
    stale = desk.commit()
    with pytest.raises(UserError, match=rf"HEAD: {named} changed .* Run `dvc repro`"):
        desk.pairflow("promote", RUN)
    desk.call("git", "revert", "--no-edit", "HEAD")
    with pytest.raises(UserError, match="out of date"):
        desk.pairflow("promote", RUN, "--rev", stale)
    edit(desk)  # what is not committed says nothing of a commit
    assert "v0.0.2" in desk.pairflow("promote", RUN, "--rev", "HEAD~2").stdout


def test_what_gto_withdraws_is_no_longer_served(desk, asked):
    def reply():
        return requests.post(f"{url}/ask", json={"questions": asked[:1]})

    def gto_says():
        return desk.call("gto", "show", f"{RUN}#production", "--version").stdout.split()

    with serving(desk.root, RUN, "--rev", "production") as (url, _):
        assert reply().json()[0]["answers"][0]["answer"] == NEW
        desk.call("gto", "deprecate", RUN, "v0.0.2")
        assert gto_says() == [production(desk.root, RUN).version] == ["v0.0.1"]
        wait_for(lambda: reply().json()[0]["answers"][0]["answer"] == asked[1], "v0.0.1", 60)
        assert "was withdrawn" in decide(desk.root, RUN, "HEAD", 0, 0.2).reason
        with pytest.raises(UserError, match=r"v0\.0\.2 is withdrawn"):
            desk.answer(asked[0], "--rev=v0.0.2")

        desk.call("gto", "deprecate", RUN)
        wait_for(lambda: reply().status_code == 503, "a refusal", 60)
        assert requests.get(f"{url}/health").status_code == 503
        with pytest.raises(UserError, match="no production version"):
            desk.answer(asked[0], "--rev=production")

        desk.commit("Once more")
        assert "v0.0.3" in desk.pairflow("promote", RUN).stdout
        wait_for(lambda: reply().ok, "an answer", 60)
    desk.call("gto", "deprecate", RUN, "v0.0.3")
    with pytest.raises(UserError, match="only one version"):
        desk.pairflow("promote", RUN)


def test_the_reports_show_a_new_threshold(desk):
    cut = json.loads(desk.pairflow("threshold", RUN, "--threshold=0.7", "--json").stdout)
    said = f"its confidence reaches {cut['threshold']:.2f}"
    assert round(cut["threshold"], 2) != 0.5 and said in (desk / "reports/index.html").read_text()
    desk.set(f"faqs.{RUN}.decline.threshold", None)
    desk.build(f"faq_evaluate@{RUN}")
    desk.pairflow("report")
    assert "its confidence reaches 0.50" in (desk / "reports/weekly.html").read_text()


def test_a_promotion_on_a_full_disk_says_so_and_can_be_tried_again(desk_of):
    desk, tried = desk_of("faq"), 0
    for room in (0, 100, 100):
        if room and tried:  # so that the tag is the first thing that finds no room
            keep(find_run(RUN, Recorded(desk.root, "HEAD")))
        tried = room
        done = subprocess.run(
            ["pairflow", "promote", RUN],
            cwd=desk.root,
            capture_output=True,
            text=True,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # which would be cut short
            preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 1 and "Free some space" in done.stderr, done.stderr
        assert production(desk.root, RUN) is None
    assert "v0.0.1" in desk.pairflow("promote", RUN).stdout


def test_a_retry_removes_what_a_killed_export_left_and_no_draft_in_use(tmp_path):
    program = (
        "import pathlib; from pairflow.projects.folders import drafted\n"
        "with drafted(pathlib.Path('model')) as draft: draft.mkdir(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, **pipes
    ) as other:
        other.stdout.readline()
        with drafted(tmp_path / "beside") as draft:
            draft.touch()
        assert len([*tmp_path.glob(".pairflow-*/draft")]) == 1
        other.kill()
    with drafted(tmp_path / "model") as draft:
        draft.touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["beside", "model"]
