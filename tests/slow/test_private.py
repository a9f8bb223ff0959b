"""A dataset in DVC stays out of git, and loses no row between two clones."""

import re
import socket
import subprocess

import pytest

from flows.checkout import Checkout
from flows.start import as_it_stands
from lineage.nights import commit_tree
from lineage.sources import record_edits
from pipeline.core.errors import UserError
from pipeline.core.tables import read_table
from tests.desks import FaqDesk, tiny_encoder
from tests.faqs import intents, save

MARK = "zqmarked"
HEAD = ["question", "answer"]


def everything_in_git(project):
    """Every object, reachable or not. Parquet is packed, so such a file counts by itself."""
    every = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.check_output(every, cwd=project.root)


def test_no_command_puts_a_private_text_into_git(tmp_path):
    FaqDesk(tmp_path).call("pairflow", "init", "desk")
    desk = FaqDesk(tmp_path / "desk")
    faq = [[f"{q} {MARK}", f"{MARK} {a}"] for q, a in intents(1700)]
    pairs = [
        [f"{MARK} ask {n} {a}", f"ask {n} {b}", int(a < b)]
        for n in range(90)
        for a, b in ("ab", "cb")
    ]
    labels, private = ["q1", "q2", "label"], ["--store=dvc", "--only"]
    others = save(desk / "odd [one].csv", ["text"], [[f"{MARK} joke"]])
    add_faq = ["add", "desk", "--task=faq", "--train", save(desk / "faq.csv", HEAD, faq[:1600])]
    desk.pairflow(*add_faq, "--unanswerable", others, *private)
    add_pairs = ["add", "own", "--task=pairs", "--train", save(desk / "a.csv", labels, pairs[:150])]
    desk.pairflow(*add_pairs, "--model=overlap", *private)
    desk.drop_baselines()
    tiny_encoder(desk / "encoder")
    desk.set("faqs.desk-faq.encoder", {"path": "encoder"})
    desk.build()
    commands = [
        ["promote", "desk-faq"],
        ["promote", "own-overlap"],
        ["append", "desk", save(tmp_path / "more.csv", HEAD, faq[1600:]).name],
        ["append", "own", save(tmp_path / "b.csv", labels, pairs[150:]).name],
        ["reindex", "desk-faq"],
        ["suspects", "own"],
        ["run"],
        ["threshold", "desk-faq", "--precision=0.6"],
        ["report"],
        ["publish", "mine"],
        *(["export", run, f"{run} model"] for run in ("desk-faq", "own-overlap")),
        *(
            ["export", *out]
            for out in (["desk", "d.csv"], ["own", "o.jsonl"], ["desk-faq_mined", "m.parquet"])
        ),
        ["promote", "desk-faq"],
        ["rollback", "desk-faq"],
        ["tune", "own-overlap", "--trials=2"],
        [*add_faq, "--replace"],
        ["remove", "own"],
    ]
    for command in commands:
        desk.commit()
        if command[0] == "append":
            (tmp_path / command[2]).rename(desk / command[2])
        if command[0] in ("run", "tune"):
            desk.call("pairflow", *command)
        else:
            desk.pairflow(*command)
        if command[0] == "run":
            assert (desk / "sources/desk-faq_mined.parquet").exists()
            (copy := Checkout(desk.root)).refresh(as_it_stands(desk.root))
            night = commit_tree(desk.root, copy.tree(), ["HEAD"], "A night")
            desk.call("git", "branch", "pairflow/scheduled", night)
    desk.commit()
    held = everything_in_git(desk)
    assert MARK.encode() not in held and b"sources/desk" in held
    assert not re.search(rb"blob \d+\nPAR1", held)
    assert MARK in (desk / "d.csv").read_text() + (desk / "reports/index.html").read_text()
    lineage = desk.read("desk-faq model/lineage.json")
    assert not re.search(rf"'host'|'{re.escape(socket.gethostname())}'", repr(lineage))
    assert "every known question as text" in (desk / "desk-faq model/README.md").read_text()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two clones of a private FAQ, side by side with their remotes."""
    folder = tmp_path_factory.mktemp("team")
    a = FaqDesk.start(folder / "a", "--store=dvc")
    a.call("git", "init", "--quiet", "--bare", "../origin")
    a.call("git", "remote", "add", "origin", "../origin")
    a.call("dvc", "remote", "add", "--default", "store", "../store")
    push(a)
    a.call("git", "clone", "--quiet", "../origin", "../b")
    FaqDesk(folder / "b").call("git", "remote", "set-url", "origin", "../origin")
    FaqDesk(folder / "b").call("dvc", "pull", "sources/desk.dvc")
    return FaqDesk(folder)


@pytest.fixture
def clones(shared, tmp_path):
    both = shared.copy(tmp_path / "team")
    return FaqDesk(both / "a"), FaqDesk(both / "b")


def push(clone):
    clone.commit()
    clone.call("dvc", "push", "sources/desk.dvc")
    clone.call("git", "push", "--quiet", "origin", "HEAD")


def append(clone, question):
    return clone.pairflow(
        "append", "desk", save(clone.beside("new.csv"), HEAD, [[question, "Yes."]])
    )


def test_a_clone_that_has_not_pulled_the_data_cannot_undo_anothers_rows(clones):
    a, b = clones
    append(a, "Is A here?")
    push(a)
    b.call("git", "pull", "--quiet")

    def assert_refused(said):
        before = (b / "sources/desk.dvc").read_text()
        for edit in (
            lambda: append(b, "Is B here?"),
            lambda: b.pairflow("append", "desk"),
            lambda: b.pairflow("add", "desk", "--task=faq", "--train=../first.csv", "--replace"),
            lambda: b.pairflow("reindex", b.run),
            lambda: b.pairflow("suspects", "desk"),
        ):
            with pytest.raises(UserError, match=said):
                edit()
        assert (b / "sources/desk.dvc").read_text() == before

    assert_refused("not the version that git records")
    assert "dvc pull" in b.call("pairflow", "run", code=1).stderr
    b.call("dvc", "fetch", "sources/desk.dvc")
    assert_refused("not the version that git records")
    b.call("dvc", "repro", "sources/desk.dvc")
    assert_refused("has gone back from the committed version")
    assert "unpulled" in {f["kind"] for f in b.json("pairflow", "audit", code=1)["findings"]}

    b.call("sh", "-c", "git restore sources/desk.dvc && dvc pull sources/desk.dvc")
    b.replace("sources/desk/train.csv", "See the", "Read the")
    append(b, "Is B here?")
    push(b)
    a.call("sh", "-c", "git pull --quiet origin HEAD && dvc pull sources/desk.dvc")
    texts = "".join(path.read_text() for path in a.root.glob("sources/desk/*"))
    assert all(text in texts for text in ("Is A here?", "Is B here?", "Read the"))


def test_the_advice_for_a_damaged_output_keeps_an_edit_of_the_sources(clones):
    desk, damaged = clones[0], clones[0] / "data/pairs/desk.parquet"
    desk.correct()
    for advice in (None, "dvc checkout --force dvc.yaml"):
        damaged.write_bytes(b"half")
        with pytest.raises(UserError) as told:
            read_table(damaged, "pairs")
        desk.call("sh", "-c", advice or re.search(r"`(.*)`", str(told.value))[1])
        assert len(read_table(damaged, "pairs")) == 300
        assert "5 euros" in (desk / "sources/desk/train.csv").read_text()


def test_an_edit_that_no_commit_shows_stops_a_promotion_until_it_is_built(clones):
    desk = clones[0]
    desk.correct()
    desk.commit()
    with pytest.raises(UserError, match="out of date in HEAD: sources/desk changed"):
        desk.pairflow("promote", desk.run)
    record_edits(desk.root)
    desk.build()
    desk.commit()
    assert "in production" in desk.pairflow("promote", desk.run).stdout
