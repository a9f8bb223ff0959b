"""A FAQ's entries, as a team keeps them up to date."""

import json
import random
import re
from copy import copy

import pytest

from pipeline.core.errors import UserError
from tests.faqs import save
from tests.test_tables import workbook

HEAD = ["question", "answer"]
THINGS = ["card", "loan", "parcel", "invoice", "coupon", "refund", "locker", "ticket"]
PRICE, DEARER = "Delivery costs 3 euros.", "Delivery costs 4 euros."
ROWS = [
    *(
        [f"{start} delivery?", PRICE]
        for start in ("How much is", "Price of", "Cost of", "Free", "Pay for")
    ),
    *(
        [f"{start} my {t}?", f"Your {t} is at desk {t[::-1]}."]
        for t in THINGS
        for start in ("Where is", "I lost")
    ),
]


class Faq:
    def __init__(self, project, rows=ROWS, head=HEAD, *flags):
        self.project, self.head = project, head
        self.said = project.pairflow(
            "add", "help", "--task=faq", "--train", self.file(rows), *flags
        )

    def at(self, project):
        """The same FAQ in a copy or a clone of its project."""
        (other := copy(self)).project = project
        return other

    def file(self, rows, head=None, name="sheet.csv"):
        return save(self.project / name, head or self.head, rows)

    def append(self, rows, *flags, head=None):
        return self.json("append", "help", self.file(rows, head, "more.csv"), *flags)

    def sync(self, rows, *flags, head=None):
        return self.json("sync", "help", self.file(rows, head), *flags)

    def by_hand(self, rows):
        self.file(rows, name="sources/help/train.csv")

    def json(self, *command):
        return json.loads(self.project.pairflow(*command, "--json").stdout)

    def entry(self, *words):
        return self.project.pairflow("entry", words[0], "help", *words[1:])

    def listed(self):
        return {one["id"]: one for one in self.json("entry", "list", "help")}

    def id_of(self, answer):
        [own] = [own for own, one in self.listed().items() if one["answer"] == answer]
        return own

    def built(self):
        """Each question's split, entry and answer, as the later stages get them."""
        self.project.stages("ingest@help")
        rows = self.project.rows("data/pairs/help.parquet")
        served = {row["text"] for row in self.project.rows("data/answers/help.parquet")}
        assert {row["right"] for row in rows} <= served
        return {row["left"]: (row["split"], row["entry"], row["right"]) for row in rows}

    def answers(self):
        return {answer for *_, answer in self.built().values()}


def reworded(rows, old=PRICE, new=DEARER):
    return [[*row[:-1], new if row[-1] == old else row[-1]] for row in rows]


@pytest.fixture
def faq(added_faq):
    added_faq.append([["Is shipping dear?", PRICE]])
    return added_faq


@pytest.mark.parametrize("how", ["by_hand", "sync"])
def test_a_learnt_wording_follows_its_answer_and_goes_and_returns_with_it(faq, how):
    before, own = faq.built(), faq.id_of(PRICE)
    getattr(faq, how)(reworded(ROWS, new="It is free now."))
    assert faq.built()["Is shipping dear?"] == (
        before["Is shipping dear?"][0],
        own,
        "It is free now.",
    )
    assert PRICE not in faq.answers()
    getattr(faq, how)(ROWS[5:])
    assert "Is shipping dear?" not in faq.built() and own not in faq.listed()
    faq.project.pairflow("append", "help")
    getattr(faq, how)(ROWS)
    assert faq.built() == before


@pytest.mark.parametrize("how", ["by_hand", "sync"])
def test_one_edited_row_of_five_corrects_the_entry_or_is_asked_about(faq, how):
    own = faq.id_of(PRICE)
    with pytest.raises(
        UserError, match=r"(?s)line 2, has a question of .* than \w+.csv, line 3.*--force"
    ):
        getattr(faq, how)([[ROWS[0][0], "See our terms."], *ROWS[1:]])
        faq.built()
    for price in (DEARER, "Delivery costs 5 euros."):
        getattr(faq, how)([[ROWS[0][0], price], *ROWS[1:]])
        faq.project.pairflow("append", "help")
        assert {a for _, entry, a in faq.built().values() if entry == own} == {price}
        assert PRICE not in faq.answers()


def test_the_advice_splits_a_row_off_and_undoes_no_edit(faq):
    faq.entry("edit", faq.id_of(ROWS[5][1]), "--answer", "Gone.")
    faq.by_hand([[ROWS[0][0], "See our terms."], *ROWS[1:]])
    with pytest.raises(UserError) as error:
        faq.built()
    faq.project.pairflow(*re.search("`pairflow (.*?)`", str(error.value))[1].split())
    assert {PRICE, "See our terms.", "Gone."} <= faq.answers()


def test_an_appended_correction_is_taken_and_an_outdated_text_is_only_a_label(faq):
    own = faq.id_of(PRICE)
    done = faq.append([["Postage?", DEARER], [ROWS[0][0], DEARER]])
    assert (done["new"], done["contradicting"]) == (1, [])
    assert done["corrected"] == [{"id": own, "before": PRICE, "answer": DEARER}]
    done = faq.append([[ROWS[0][0], PRICE], ["Carriage?", PRICE], [ROWS[1][0], "Ask Ann."]])
    assert (done["new"], done["repeated"], done["corrected"]) == (1, 1, [])
    assert done["contradicting"][0]["earlier"]["id"] == own
    assert faq.built()["Carriage?"][1:] == (own, DEARER) and PRICE not in faq.answers()


def test_rows_may_name_their_entry_by_id(faq):
    own, head = faq.id_of(PRICE), ["question", "id"]
    assert faq.append([["Postage?", own]], head=head)["new"] == 1
    real = [["Stamps?", own], ["Sing", "none"]]
    assert faq.append(real, "--traffic", "--out-of-scope=none", head=head)["unanswerable"] == 1
    faq.entry("merge", own, other := faq.id_of(ROWS[5][1]))
    assert faq.built()["Postage?"][1] == other
    asked = faq.project.rows("data/asked/help.parquet")
    assert [(row["entry"], row["source_file"]) for row in asked] == [
        (other, "more.csv"),
        (None, "more.csv"),
    ]
    with pytest.raises(UserError, match="line 2: help has no entry 'e-1'"):
        faq.append([["Why?", "e-1"]], head=head)


def test_only_spacing_makes_two_answers_one(bare):
    texts = ["The password is Books4U", "The password is BOOKS4u", "10² metres", "102 metres"]
    rows = [[f"Question {n}?", text] for n, text in enumerate([*texts, "102  metres"])]
    faq = Faq(bare, [*ROWS, *rows, ["Question 0?", "The password is Books4Me"]])
    built = faq.built()
    assert [built[f"Question {n}?"][2] for n in range(1, 5)] == [*texts[1:], "102 metres"]
    assert "lines 23 and 24, have answers that differ only in case" in faq.said.stderr
    assert "lines 23 and 28, share a question, and have answers that differ sl" in faq.said.stderr


def test_ids_and_fields_come_from_the_sheet(bare):
    head = ["ID", "question", "product", "answer"]
    rows = [
        [f"k{len(a)}{a[5]}{a[6]}", q, ("app", "shop")[n % 2], a] for n, (q, a) in enumerate(ROWS)
    ]
    faq = Faq(bare, rows, head)
    assert faq.listed()[rows[0][0]] == {
        "id": rows[0][0],
        "answer": PRICE,
        "fields": {"product": ["app", "shop"]},
        "questions": [q for q, _ in ROWS[:5]],
    }
    assert faq.append([["k9", ROWS[0][0], "reader", "Ask Ann."]])["new"] == 1
    assert faq.listed()["k9"]["fields"] == {"product": "reader"}
    rows[1][3] = "Nothing."
    assert faq.sync(rows)["changed"][0]["answer"] == "Nothing."
    with pytest.raises(UserError, match=r"lines 2 and 3, give the entry .* two answers"):
        faq.sync([[*rows[0][:3], "One."], [*rows[1][:3], "Two."], *rows[2:]])


def test_ids_that_count_rows_are_no_ids(bare):
    faq = Faq(bare, [[n, *row] for n, row in enumerate(ROWS)], ["id", *HEAD])
    assert len(faq.listed()) == 9 and "is no id of the answers" in faq.said.stderr


def test_ids_that_have_shifted_are_refused_and_ids_that_come_later_keep_the_wordings(faq):
    single = [ROWS[0], *ROWS[5::2]]
    found = faq.sync([[n, *row] for n, row in enumerate(single)], head=["id", *HEAD])
    assert (found["added"], found["removed"]) == ([], [])
    assert faq.built()["Is shipping dear?"][1] == "0"
    shifted = [[n, *row] for n, row in enumerate(single[1:])]
    with pytest.raises(UserError, match="--id none"):
        faq.sync(shifted, head=["id", *HEAD])
    assert [one["id"] for one in faq.sync(shifted, "--id=none", head=["id", *HEAD])["removed"]] == [
        "0"
    ]


def test_sync_shows_stops_and_loses_nothing(faq):
    before, stored = faq.built(), (faq.project / "sources/help/train.csv").read_bytes()
    rows = [*reworded(ROWS[:-2]), ["Do you wrap gifts?", "Gladly."]]
    found = faq.sync(rows, "--dry-run")
    assert [len(found[kind]) for kind in ("added", "changed", "removed")] == [1, 1, 1]
    with pytest.raises(UserError, match="lacks 6 of the 9 entries"):
        faq.sync(ROWS[:9])
    with pytest.raises(UserError, match=r"a question of .* and the answer of"):
        faq.sync(
            [*ROWS[:-4], *([q, a] for (q, _), (_, a) in zip(ROWS[-4:], ROWS[:-5:-1], strict=True))]
        )
    assert (faq.project / "sources/help/train.csv").read_bytes() == stored

    (book := faq.project / "sheet.xlsx").write_bytes(workbook([HEAD, *rows]))
    assert faq.json("sync", "help", book) == found
    [gone] = faq.json("entry", "list", "help", "--retired")
    assert gone["questions"] == sorted(q for q, _ in ROWS[-2:])
    faq.entry("restore", gone["id"])
    assert all(faq.built()[question] == before[question] for question in gone["questions"])


def test_the_files_for_dev_and_test_follow_the_sheet(bare):
    held = [
        save(bare / f"{s}.csv", HEAD, [[f"{s} delivery?", PRICE], [f"{s} card?", ROWS[5][1]]])
        for s in "ab"
    ]
    faq = Faq(bare, ROWS, HEAD, "--dev", held[0], "--test", held[1])
    for text in ("It is free.", "Ask the driver."):
        faq.sync(reworded(ROWS, new=text))
        assert faq.built()["b delivery?"][::2] == ("test", text) and PRICE not in faq.answers()


def test_a_retired_text_does_not_return_by_a_batch_or_by_another_edit(faq):
    faq.entry("retire", faq.id_of(PRICE))
    assert len(faq.append([["Postage?", PRICE]])["contradicting"]) == 1
    faq.by_hand(reworded(ROWS))
    assert faq.answers().isdisjoint([PRICE, DEARER])


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_random_changes_against_a_dictionary(bare, seed, with_ids):
    draw, splits = random.Random(seed), {}

    def words():
        return " ".join("".join(draw.choices("abcdefghij", k=5)) for _ in range(4))

    def new_entry():
        return {
            "answer": words() + ".",
            "sheet": [words() + "?" for _ in range(draw.randint(1, 3))],
            "learnt": [],
        }

    def sheet():
        rows = [[own, q, one["answer"]] for own, one in plain.items() for q in one["sheet"]]
        return draw.sample([row[not with_ids :] for row in rows], len(rows))

    def named(entries):
        """Entries get the ids that pairflow gave them."""
        ids = {one["answer"]: own for own, one in faq.listed().items()}
        return {
            own if with_ids or own.startswith("e-") else ids[one["answer"]]: one
            for own, one in entries.items()
        }

    plain = {f"k{n}": new_entry() for n in range(14)}
    faq = Faq(bare, sheet(), ["id", *HEAD][not with_ids :])
    plain = named(plain)
    for step in range(20):
        own, other = draw.sample(sorted(plain), 2)
        one, few = plain[own], len(plain) < 9
        match draw.choice(["wording", "entry", "edit", "merge", "retire", "sync", "sync"]):
            case "wording":
                one["learnt"].append(asked := words())
                by, label = draw.choice([("id", own), ("answer", one["answer"])])
                faq.append([[asked, label]], head=["question", by])
            case "entry":
                plain[f"n{step}"] = one = new_entry()
                faq.append([[f"n{step}", q, one["answer"]][not with_ids :] for q in one["sheet"]])
                one["learnt"] = [*one["sheet"]]
            case "edit":
                one["answer"] = words()
                faq.entry("edit", own, "--answer", one["answer"])
            case "merge" if not few:
                faq.entry("merge", own, other)
                for kind in ("sheet", "learnt"):
                    plain[other][kind] += one[kind]
                del plain[own]
            case "retire" if not few:
                faq.entry("retire", own)
                del plain[own]
            case "sync":
                faq.sync(sheet())  # the sheet catches up, so that its changes contradict none
                one["answer"] = words()
                plain[other]["sheet"].append(words())
                plain[f"s{step}"] = new_entry()
                del plain[draw.choice(sorted(plain))]
                faq.sync(sheet())
        plain, built = named(plain), faq.built()
        expected = {
            q: (own, e["answer"]) for own, e in plain.items() for q in e["sheet"] + e["learnt"]
        }
        assert {q: found[1:] for q, found in built.items()} == expected, step
        assert all(splits.setdefault(q, found[0]) == found[0] for q, found in built.items())
