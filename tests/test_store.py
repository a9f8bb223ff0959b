"""A FAQ's store: changes and their inverses, the sheet's merge, two clones, and a kill."""

import json
import random
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest

from pairflow.datasets import storage
from pairflow.datasets.edits import Editor
from pairflow.datasets.faq import write_faq
from pairflow.review.actions import Action
from pairflow.review.steps import Steps
from pipeline.core.errors import UserError
from pipeline.readers.store.changes import Change, apply, dump_changes, load_changes
from pipeline.readers.store.lines import STORE, read_store
from pipeline.readers.store.records import Entry, Store, Wording, reply_ids
from pipeline.readers.store.source import read_plain_faq
from pipeline.readers.table.params import TableParams
from tests.faqs import save
from tests.support import ROOT, Project
from tests.test_add import add
from tests.test_entries import DEARER, HEAD, PRICE, ROWS, reworded
from tests.test_growth import append, clusters, splits
from tests.test_tables import delimited

PARAMS = TableParams(task="faq", language="en")


def words(draw):
    return " ".join("".join(draw.choices("abcdéß中 ", k=5)).strip() or "a" for _ in range(4))


def random_sheet(folder, draw, with_ids):
    rows = [
        [f"k{n}", f"{words(draw)}?", answer, product]
        for n, answer, product in ((n, f"{words(draw)}.", draw.choice("xy")) for n in range(16))
        for _ in range(draw.randint(1, 3))
    ]
    folder.mkdir(parents=True)
    head = ["id", *HEAD, "product"]
    save(folder / "train.csv", head[not with_ids :], [row[not with_ids :] for row in rows])
    return read_plain_faq(folder, PARAMS)[1].store


def random_edit(draw, store, mine):
    """Gives the changes of one edit, which touches only the entries in `mine` and new ones."""
    editor, fresh = Editor("help", store, f"a.csv, line {draw.randrange(99)}"), words(draw)
    served = sorted(mine & store.served.keys())
    gone = sorted(mine - store.served.keys())
    first, second = draw.sample(served, 2)
    kinds = ["add", "edit", "field", "wording", "unanswerable", "label", "drop"]
    match draw.choice(kinds + ["retire", "merge"] * (len(served) > 3) + ["restore"] * bool(gone)):
        case "add":
            return editor.add(editor.new_id(fresh, fresh), fresh, [fresh], {"product": "z"})
        case "edit":
            return editor.edit(first, f"{fresh}\n{fresh}", {})
        case "field":
            return editor.edit(first, None, {"product": draw.choice(["", fresh])})
        case "wording":
            return editor.assign(first, [fresh, words(draw)])
        case "unanswerable":
            return editor.assign(None, [fresh])
        case "label":
            return editor.label(first, fresh, reply_ids([fresh] * 2))
        case "drop":
            return [Change(w, None) for w in store.wordings_by_entry.get(first, [])[1:2]]
        case "retire":
            return editor.retire(first)
        case "merge":
            return editor.merge(first, second)
    return editor.restore(draw.choice(gone))


def edited(draw, store, mine, count=25):
    changes = []
    for _ in range(count):
        changes += (step := random_edit(draw, store, mine))
        store, _ = apply(store, step)
    return store, changes


@pytest.mark.parametrize("seed", range(12))
def test_inverses_restore_the_store_and_an_unchanged_sheet_changes_nothing(tmp_path, seed):
    draw, folder = random.Random(seed), tmp_path / "help"
    history = [store := random_sheet(folder, draw, with_ids=seed % 2)]
    mine, inverses = {*store.entries}, []
    for _ in range(25):
        store, inverse = apply(store, changes := random_edit(draw, store, mine))
        assert apply(store, changes) == (store, [])
        history.append(store)
        inverses.append(load_changes(dump_changes(inverse)))
        write_faq(tmp_path, folder, store, None)
        assert read_plain_faq(folder, PARAMS)[1].store == store
    while inverses:
        history.pop()
        store, _ = apply(store, inverses.pop())
        assert store == history[-1]


def test_a_list_of_changes_is_refused_whole():
    first, second = Entry("a", "One."), Entry("b", "Two.", into="a")
    store = Store.of([first, second, Wording("a", "Which?")])
    sound = Change(None, Entry("c", "Three."))
    for change, message in [
        (Change(replace(first, answer="Old."), replace(first, answer="New.")), "changed a mean"),
        (Change(None, replace(first, answer="Another.")), "changed a meanwhile"),
        (Change(first, None), "a has been used since"),
        (Change(None, Wording("z", "Who?")), "no entry 'z'"),
        (Change(first, replace(first, into="b")), "b was merged into a"),
    ]:
        with pytest.raises(UserError, match=message):
            apply(store, [sound, change])
    assert store.entries.keys() == {"a", "b"}


def cloned(project, folder):
    """Commits a project, and clones it. A clone has none of its git settings."""
    shutil.copy(ROOT / ".gitattributes", project.root)
    (project / ".gitignore").write_text((ROOT / ".gitignore").read_text() + "/*.csv\n")
    project.call("git", "init", "--quiet")
    project.commit()
    project.call("git", "clone", "--quiet", ".", folder)
    return Project(folder)


def pull(clone, origin):
    origin.commit()
    clone.commit()
    clone.call("git", "pull", "--quiet", "--no-rebase", "--no-edit")


@pytest.mark.parametrize("seed", range(6))
def test_two_clones_independent_changes_merge_in_git(tmp_path, seed):
    draw, ours = random.Random(seed), Project(tmp_path / "ours")
    base = random_sheet(ours / "sources/help", draw, with_ids=seed % 2)
    write_faq(ours.root, ours / "sources/help", base, None)
    theirs, ids, expected = cloned(ours, tmp_path / "theirs"), sorted(base.entries), base
    for clone, mine in ((ours, ids[::2]), (theirs, ids[1::2])):  # so their lines are neighbours
        store, changes = edited(draw, base, {*mine})
        write_faq(clone.root, clone / "sources/help", store, None)
        storage.store(clone.root, clone / "sources/help", "git")
        expected, _ = apply(expected, changes)
    pull(theirs, ours)
    folder = theirs / "sources/help"
    assert read_plain_faq(folder, PARAMS)[1].store == expected
    write_faq(theirs.root, folder, expected, None)
    assert theirs.call("git", "status", "--porcelain").stdout == ""


@pytest.fixture
def faq(added_faq):
    return added_faq


def stored(faq):
    return {path.name: path.read_bytes() for path in faq.project.root.glob("sources/help/*")}


def test_sync_skips_the_stored_sheet_if_it_is_merged_and_stores_the_same(
    faq, tmp_path, monkeypatch
):
    _, _, loan, parcel, *_ = faq.listed()
    faq.entry("merge", loan, parcel)
    unnoted = faq.at(faq.project.copy(tmp_path / "unnoted"))
    shutil.rmtree(unnoted.project / ".pairflow/merged")
    report = unnoted.sync(rows := reworded(ROWS)[:-3])
    assert (len(report["changed"]), len(report["removed"])) == (2, 1)
    monkeypatch.delattr("pairflow.datasets.faq.read_faq")
    assert faq.sync(rows) == report and stored(faq) == stored(unnoted)


def test_sync_of_an_unchanged_sheet_keeps_every_other_change(faq):
    price, card, loan, parcel, invoice, *_ = faq.listed()
    faq.entry("edit", price, "--answer", DEARER, "--field", "Link=https://a.example/post")
    faq.entry("retire", card)
    faq.entry("merge", loan, parcel)
    faq.entry("add", "--question=Do you wrap gifts?", "--question=Gift wrap?", "--answer=Gladly.")
    faq.append([["Is shipping dear?", DEARER], ["Are dogs welcome?", "They are."]])
    before, built = stored(faq), faq.built()
    assert built["Gift wrap?"][2] == "Gladly." and built["Where is my loan?"][1] == parcel
    assert faq.sync(ROWS) == {"added": [], "changed": [], "removed": []}
    assert stored(faq) == before

    changed = reworded(ROWS, ROWS[11][1], "It is in the post.")[::-1]
    assert [entry["id"] for entry in faq.sync(changed)["changed"]] == [invoice]
    now = {q: (*row[:2], "It is in the post.") for q, row in built.items() if row[1] == invoice}
    assert faq.built() == built | now
    assert faq.listed()[price]["fields"] == {"Link": "https://a.example/post"}


@pytest.mark.parametrize("how", ["sync", "by_hand"])
def test_where_both_sides_changed_one_thing_it_stops_and_shows_both(faq, how):
    price, card, loan, parcel, *_ = faq.listed()
    faq.entry("edit", price, "--answer", DEARER)
    faq.entry("edit", card, "--field", "Owner=Kim")
    faq.entry("merge", loan, parcel)
    faq.append([["Is it insured?", ROWS[5][1]]])
    before = faq.listed()
    rows = [*reworded(ROWS[:9], new="It is free."), *ROWS[11:], ["Is it insured?", ROWS[11][1]]]
    rows = [[*row, "Lee" * (row[1] == ROWS[5][1])] for row in rows]
    faq.head = [*HEAD, "Owner"]
    with pytest.raises(UserError) as error:
        getattr(faq, how)(rows)
        faq.built()
    for both in (
        f"answer 'It is free.', but entry edit gave it '{DEARER}'",
        f"'Owner' of {card} to 'Lee', but the FAQ has since got 'Kim'",
        f"still has {loan}, and the sheet has lost {parcel}",
        f"but more.csv, line 2 gave it to {card}",
    ):
        assert both in str(error.value)
    assert how == "by_hand" or faq.listed() == before
    faq.sync(rows, "--force")
    assert {q: row[2] for q, row in faq.built().items()} == {q: answer for q, answer, _ in rows}


def test_the_sheet_may_catch_up_with_an_edit_and_then_leads_again(faq):
    faq.entry("edit", price := faq.id_of(PRICE), "--answer", DEARER)
    assert faq.sync(reworded(ROWS))["changed"] == []
    faq.sync(reworded(ROWS, new="Delivery costs\n5 euros."))
    faq.sync(reworded(ROWS, new="Delivery costs 5 euros."))
    assert faq.listed()[price]["answer"] == "Delivery costs 5 euros."
    faq.built()
    tuned_on = {row["right"] for row in faq.project.rows("data/wordings/help.parquet")}
    assert PRICE in tuned_on and "Delivery costs 5 euros." not in tuned_on


def test_entry_add_and_edit_refuse_what_makes_no_sense(faq):
    faq.entry("add", "--question=Dogs?", "--answer=Yes.", "--id=dogs", "--field=Shop=Bonn")
    faq.entry("edit", "dogs", "--field=shop=Köln=Nord", "--field=Floor=1")
    faq.entry("edit", "dogs", "--field=Floor=")
    assert faq.listed()["dogs"]["fields"] == {"Shop": "Köln=Nord"}
    before = stored(faq)
    for command, message in [
        (["add", "--question=dogs", "--answer=No."], "no wording left"),
        (["add", "--question=Cats?", "--answer=No.", "--id=dogs"], "has an entry dogs already"),
        (["add", f"--question={ROWS[0][0]}", "--answer=No."], "stands in the team's own sheet"),
        (["add", "--question= ", "--answer=No."], "A question must be text"),
        (["edit", "dogs"], "Give --answer"),
        (["edit", "dogs", "--field=Shop"], "a name and a value"),
    ]:
        with pytest.raises(UserError, match=message):
            faq.entry(*command)
    assert stored(faq) == before


def test_an_edit_takes_up_a_change_by_hand_that_follows_another_edit(faq):
    price = faq.id_of(PRICE)
    faq.entry("edit", price, "--field=product=x")
    faq.project.replace("sources/help/train.csv", PRICE, DEARER)
    faq.entry("edit", price, "--field=product=y")
    entry = read_store(faq.project / "sources/help" / STORE).store.entries[price]
    assert (entry.answer, entry.fields) == (DEARER, {"product": "y"})


def test_a_sync_that_is_killed_at_any_step_loses_nothing(faq, tmp_path, monkeypatch):
    faq.append([["Is shipping dear?", PRICE]])
    price, before, killed = faq.id_of(PRICE), faq.built(), []

    def copying_first(source, target, move=shutil.move):
        killed.append(faq.at(faq.project.copy(tmp_path / f"killed {len(killed)}")))
        return move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", copying_first)
        faq.sync(rows := [*ROWS[5:], ["Do you wrap gifts?", "Gladly."]])
    after = faq.built()
    assert [survivor.built() for survivor in killed] == [before, before, after]
    for survivor in killed:
        survivor.sync(rows)
        assert stored(survivor) == stored(faq)
    killed[-1].entry("restore", price)
    assert killed[-1].built() == before | after


def test_two_clones_append_label_and_merge_entries_in_opposite_ways(faq, tmp_path):
    other = faq.at(cloned(faq.project, tmp_path / "clone"))
    before, (price, card, loan, *_) = faq.built(), faq.listed()
    real = [["stamps", PRICE], ["stamps", PRICE], ["my card", ROWS[5][1]]]
    for clone, name, merge in ((faq, "Ann", (card, loan)), (other, "Bob", (loan, card))):
        clone.append([[f"Is {name} in {n}?", f"{name} is."] for n in range(9)])
        clone.append([["Postage?", PRICE], [f"Postage for {name}?", PRICE]])
        clone.append([*real, [f"{name} asks", PRICE]], "--traffic")
        clone.entry("merge", *merge)
    pull(other.project, faq.project)
    after = other.built()
    assert len(other.project.rows("data/pairs/help.parquet")) == len(after) == len(before) + 21
    assert all(after[question][0] == before[question][0] for question in before)
    assert {after[f"Where is my {thing}?"][1] for thing in ("card", "loan")} == {min(card, loan)}
    assert "merged into each other" in str(other.project.read("receipts/ingest@help.json"))
    asked = sorted(row["text"] for row in other.project.rows("data/asked/help.parquet"))
    assert asked == ["Ann asks", "Bob asks", "my card", "stamps", "stamps"]

    faq.entry("edit", price, "--answer", "Free.")
    other.entry("edit", price, "--answer", DEARER)
    pull(other.project, faq.project)
    with pytest.raises(UserError, match=r"(?s)two versions of one entry.*4 euros.*Free\."):
        other.built()


def test_two_clones_append_pairs(bare, tmp_path):
    add(bare, delimited(clusters(0, 30)))
    clone = cloned(bare, tmp_path / "clone")
    append(bare, delimited(clusters(30, 60)))
    append(clone, delimited(clusters(50, 90)))
    ours, theirs = splits(bare), splits(clone)
    pull(clone, bare)
    merged = splits(clone)
    assert len(clone.rows("data/pairs/mine.parquet")) == len(merged) == 180
    for row, split in merged.items():
        had = {side[row] for side in (ours, theirs) if row in side}
        assert split == ("train" if "train" in had else min(had))


def test_a_labelled_question_counts_once_however_many_files_have_it(faq):
    def asked():
        faq.built()
        return [(r["text"], r["entry"]) for r in faq.project.rows("data/asked/help.parquet")]

    price, card, *_ = faq.listed()
    march = [["stamps", PRICE], ["stamps", PRICE], ["my card", PRICE]]
    faq.append(march, "--traffic")
    done = faq.append([["a box", PRICE], ["my card", ROWS[5][1]], *march[:2]], "--traffic")
    assert (done["traffic"], done["relabelled"], done["repeated"]) == (2, 1, 2)
    assert sorted(asked()) == [("a box", price), ("my card", card), *[("stamps", price)] * 2]
    for replies in (["r1", "r2"], ["r2", "r3"]):
        rows = [["hello there", PRICE, reply] for reply in replies]
        faq.append(rows, "--traffic", head=[*HEAD, "reply_id"])
    assert asked().count(("hello there", price)) == 3


def test_a_damaged_store_names_its_line(faq):
    text = (path := faq.project / "sources/help" / STORE).read_text()
    stray = json.dumps({"id": "e-0", "type": "wording", "text": "Why?"})
    for line, message in (("{", "is damaged"), (stray, "no entry has the id 'e-0'")):
        path.write_text(f"{text}{line}\n")
        with pytest.raises(UserError, match=f"line {text.count(chr(10)) + 1}.*{message}"):
            read_store(path)


@pytest.mark.parametrize("is_written", [False, True])
def test_steps_on_one_entry_still_fit_after_an_apply_that_was_killed(tmp_path, is_written):
    def applied(store):
        preview = steps.preview(store, waiting := steps.waiting())
        with suppress(KeyboardInterrupt), steps.applying(waiting, preview.inverses):
            raise KeyboardInterrupt
        steps.recover(store := preview.store if is_written else store)
        again = steps.preview(store, waiting := steps.waiting())
        assert len(waiting) == 4 and not again.faults and again.store == preview.store
        with steps.applying(waiting, again.inverses):
            return again.store

    before = Store.of([Entry("a", "One."), Entry("b", "Two."), Entry("c", "Three.")])
    steps = Steps(tmp_path / "help.sqlite")
    numbers = [
        steps.add(Action(kind="edit", id="a", before="One.", answer="Uno.")),
        steps.add(Action(kind="edit", id="a", before="Uno.", answer="Eins.")),
        steps.add(Action(kind="label", id="a", questions=["Who?"])),
        steps.add(Action(kind="retire", id="a")),
    ]
    after = applied(before)
    assert after.entries["a"].answer == "Eins." and steps.waiting() == []
    for number in reversed(numbers):
        steps.take_back(number)
    assert applied(after) == before and steps.all() == []


def test_undo_after_apply_gives_every_wording_back_even_after_a_kill(tmp_path):
    def applied(store, killed=False):
        preview = steps.preview(store, waiting := steps.waiting())
        assert not preview.faults
        with suppress(KeyboardInterrupt), steps.applying(waiting, preview.inverses):
            if killed:
                raise KeyboardInterrupt
        return preview.store

    learnt = [Wording("a", text, "a.csv, line 2") for text in ("Which?", "Who?")]
    before = Store.of([Entry("a", "One."), Entry("b", "Two."), *learnt])
    steps = Steps(tmp_path / "help.sqlite")
    numbers = [
        steps.add(Action(kind="label", id="b", questions=["Who?"])),
        steps.add(Action(kind="create", id="c", answer="Three.", questions=["Why?"])),
    ]
    after = applied(applied(before, killed=True))
    assert {id_: len(w) for id_, w in after.wordings_by_entry.items()} == dict.fromkeys("abc", 1)
    assert steps.waiting() == []
    for number in numbers:
        steps.take_back(number)
    assert applied(after) == before and steps.all() == []
