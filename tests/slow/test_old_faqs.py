"""The FAQs that each release stored open whole. What that release ingested is the reference."""

import json
import shutil
import sys
from collections import Counter

import pytest

from pairflow.datasets.faq import FaqDataset
from pairflow.datasets.migration import migrate
from pairflow.review.expiry import STEPS
from pairflow.review.steps import Steps
from pipeline.core.params import read_yaml
from tests.faqs import save
from tests.support import Project, released_code
from tests.test_entries import DEARER, HEAD, PRICE, ROWS, reworded

# It runs in the release's own code, in one process. Only the steps' last states are written by
# hand, since the page itself needs a built model.
_USE = """
import json, shutil, sys
from pathlib import Path
from typer.testing import CliRunner
from pairflow.cli import app
from pipeline.__main__ import main

def run(*words):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout

def ingest(copy):
    main(["ingest@help"])
    for part in ("data", "sources", ".pairflow"):
        shutil.copytree(part, f"../{copy}/{part}")

run("add", "help", "--task=faq", "--train=first.csv")
run("append", "help", "more.csv")
if not Path("pairflow/review").exists():
    sys.exit(ingest("saved"))

from pairflow.datasets.faq import open_faq
from pairflow.review.steps import Action, Steps
from pairflow.review.writing import carry_out, due

def apply():
    with open_faq(Path.cwd(), "help") as faq:
        assert not carry_out(faq, steps, listed := due(steps.all()))
        faq.save()
        steps.mark(listed)

run("sync", "help", "second.csv")
price, card, loan, parcel, invoice, coupon, *_ = (
    entry["id"] for entry in json.loads(run("entry", "list", "help", "--json"))
)
run("entry", "edit", "help", card, "--answer=Ask at the desk.")
run("entry", "retire", "help", loan)
run("entry", "merge", "help", parcel, invoice)
run("append", "help", "real.csv", "--traffic", "--out-of-scope=none")
run("append", "help", "--unanswerable=odd.csv")
steps = Steps(Path(".pairflow/review/help.sqlite"))
steps.add(Action(kind="create", id="e-new", answer="We do.", questions=["Do you buy books?"]))
undone = [
    steps.add(Action(kind="label", id=price, questions=["a wrong one"])),
    steps.add(Action(kind="label", id=price, questions=["a drawn one"], drawn=2)),
    steps.add(Action(kind="retire", id=coupon)),
]
apply()
for number in undone:
    steps.undo(number)
steps.add(Action(kind="label", id=card, questions=["plastic gone", "card gone"]))
steps.add(Action(kind="label", id=card, questions=["my card?!"], drawn=3))
steps.add(Action(kind="edit", id="e-new", before="We do.", answer="We do not."))
steps.upload(["an upload", "an upload"])
ingest("saved")
Path("../retired.json").write_text(run("entry", "list", "help", "--retired", "--json"))
apply()
ingest("applied")
"""


def ingested(project, split="split"):
    def rows(kind, *columns):
        listed = project.rows(f"data/{kind}/help.parquet")
        return Counter(json.dumps([row[name] for name in columns]) for row in listed)

    if not (project / "data/asked").exists() or not project.rows("data/asked/help.parquet"):
        return [rows("pairs", "split", "left", "right")]
    return [
        rows("pairs", split, "left", "right", "entry"),
        rows("answers", "id", "text", "fields", "aliases"),
        rows("asked", "text", "entry", "kind"),
    ]


@pytest.mark.parametrize("release", ["8ad7fdc", "9306352", "4482ce6"])
def test_ids_wordings_labels_splits_and_waiting_steps_come_through(bare, tmp_path, release):
    def todays():
        bare.stages("ingest@help")
        return ingested(bare)

    old, head = Project(released_code(tmp_path / "release", release)), [*HEAD, "Shop"]
    shops = [[*row, "Bonn"] for row in ROWS]
    save(old / "first.csv", head, shops)
    save(old / "more.csv", HEAD, [["Postage?", PRICE], ["Dogs?", "Yes."], ["My dog?", "Yes."]])
    second = [[*row, "Bonn"] for row in [*reworded(ROWS[:1]), *ROWS[1:-2]]]
    save(old / "second.csv", head, second)
    save(old / "real.csv", HEAD, [["stamps", DEARER], ["stamps", DEARER], ["sing", "none"]])
    save(old / "odd.csv", ["text"], [["tell me a joke"]])
    old.call(sys.executable, "-c", _USE)
    for part in ("sources", ".pairflow"):
        shutil.copytree(tmp_path / "saved" / part, bare / part)
    bare.set("datasets.help", read_yaml(old / "params.yaml")["datasets"]["help"])

    before = ingested(Project(tmp_path / "saved"))
    assert todays() == before
    bare.call("git", "init", "--quiet")
    migrate(bare.root)
    names = {path.name for path in bare.root.glob("sources/help/*")}
    assert names == {"train.csv", "store.jsonl", "splits.ledger", "reading.json"}
    assert todays() == before
    if release == "8ad7fdc":
        return
    retired = json.loads(bare.pairflow("entry", "list", "help", "--retired", "--json").stdout)
    expected = {entry["id"]: entry for entry in old.read("../retired.json")}
    assert {e["id"]: e["answer"] for e in retired} == {i: e["answer"] for i, e in expected.items()}
    assert all({*e["questions"]} >= {*expected[e["id"]]["questions"]} for e in retired)
    bare.pairflow("sync", "help", old / "second.csv")
    assert todays() == before

    steps, dataset = Steps(bare / STEPS / "help.sqlite"), FaqDataset.read(bare.root, "help")
    preview = steps.preview(dataset.faq.store, steps.waiting())
    assert len(preview.inverses) == 6 and len(steps.uploads()) == 2
    dataset.save(preview.store)
    todays()  # new wordings get their splits only now, so those may differ from the release's
    assert ingested(bare, split="label") == ingested(Project(tmp_path / "applied"), split="label")
