"""A user's 3-class set holds still and leaks nothing, and its changes are listed in full."""

import csv
import json
import random
import re
from collections import Counter

import pytest

from pairflow.datasets.migration import migrate, sets_to_stabilise
from pairflow.projects.project import create
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.tables import SPLITS
from tests.support import Project, real_data
from tests.test_tables import delimited

DERIVED = "data/pairs/mine_3.parquet"
STAGES = ("ingest@mine", "segment@mine", "three_class@mine_3")


def questions(first, last):
    """Every tenth answer is also the one before."""

    def words(seed, count):
        return " ".join(f"w{n}" for n in random.Random(seed).choices(range(40), k=count))

    answers = (n - (n % 10 == 9) for n in range(first, last))
    return [
        [f"what is {words(-n, 4)} {n}?", f"It is {words(answer, 9)} a{answer}."]
        for n, answer in enumerate(answers, first)
    ]


def take(project, command, rows):
    (project / "rows.csv").write_text(delimited([["question", "answer"], *rows]))
    flags = ["--task=qa", "--model=esim", "--language=en", "--train"] if command == "add" else []
    project.pairflow(command, "mine", *flags, "rows.csv")


def built(project):
    project.stages(*STAGES)
    rows = project.rows(DERIVED)
    assert {(r["split"], r["label"]) for r in rows} == {(s, n) for s in SPLITS for n in range(3)}
    held_out = {r["right"] for r in rows if r["split"] != "train" and r["label"] == 2}
    assert not held_out & {r["right"] for r in rows if r["split"] == "train" and r["label"] < 2}
    pairs = Counter((r["left"], r["right"]) for r in rows)
    assert all(pairs[r["left"], r["right"]] == 1 for r in rows if r["label"] < 2)
    return rows


def assert_holds_still(project, first, *batches):
    """An append may bring dev and test new questions, and changes no row that they have."""
    take(project, "add", first)
    before = built(project)
    for batch in batches:
        take(project, "append", batch)
        after, known = built(project), {row["left"] for row in before}
        kept = [row for row in after if row["split"] != "train" and row["left"] in known]
        assert kept == [row for row in before if row["split"] != "train"]
        assert len(after) > len(before)
        before = after
    return before


def test_appends_change_no_held_out_row_and_a_grown_split_gets_a_larger_index(bare):
    batches = [questions(*ends) for ends in ((0, 40), (40, 41), (41, 60), (60, 400))]
    rows = assert_holds_still(bare, *batches)
    assert len({r["right"] for r in rows if r["split"] == "test" and r["label"] < 2}) > 20


def test_insuranceqa_holds_still(bare):
    lines = (real_data("insuranceqa_pairs") / "valid.jsonl").read_text().splitlines()
    rows = [[text.strip() for text in json.loads(line).values()] for line in lines]
    later = list(dict.fromkeys(question for question, _ in rows))[1980:]
    assert_holds_still(
        bare, [row for row in rows if row[0] not in later], [row for row in rows if row[0] in later]
    )


def test_a_set_that_cannot_have_every_class_says_why(bare):
    with pytest.raises(UserError, match="Dev has 2, test 2, and train 1"):
        take(bare, "add", questions(0, 20))
    with pytest.raises(UserError, match=r"and train 0 that those two lack.*--task faq"):
        take(bare, "add", [[f"what is {n}?", f"It is {'abcd'[n % 4]}."] for n in range(200)])
    take(bare, "add", [[f"question q{n}?", f"Answer a{n}."] for n in range(40)])
    with pytest.raises(UserError, match=r"no related answer in train.*shares a word"):
        bare.stages(*STAGES)


def test_an_earlier_releases_set_is_migrated_and_the_samples_is_not(bare):
    bare.call("git", "init", "--quiet")
    take(bare, "add", questions(0, 40))
    now = (bare / "params.yaml").read_text()
    bare.replace("params.yaml", "    stable: true\n", "")
    assert sets_to_stabilise(bare.root) == {"mine_3": None}
    assert migrate(bare.root) == [bare / "params.yaml"] and migrate(bare.root) == []
    assert sorted((bare / "params.yaml").read_text().splitlines()) == sorted(now.splitlines())

    bare.set("three_class.mine_3.stable", None)
    (bare / "sources/mine/train.csv").write_text(
        delimited([["question", "answer"], *([q, "It is so."] for q, _ in questions(0, 40))])
    )
    bare.stages("ingest@mine")
    assert "Dev has 1, test 1" in sets_to_stabilise(bare.root)["mine_3"]
    migrate(bare.root)
    assert read_yaml(bare / "params.yaml")["three_class"]["mine_3"]["stable"] is False


def read_changes(file):
    with file.open(encoding="utf-8-sig", newline="") as opened:
        assert next(opened) == "dataset,split,change,left,right,label,reason\r\n"
        opened.seek(0)
        return list(csv.DictReader(opened))


def assert_applies(changes, dataset, old, new):
    """Applies the rows of `--rows` as the manual says."""
    rows, expected = (
        Counter((r["split"], r["left"], r["right"], r["label"]) for r in side)
        for side in (old, new)
    )
    for change in (change for change in changes if change["dataset"] == dataset):
        assert change["reason"] and not any(cell.startswith("=") for cell in change.values())
        texts = (re.sub(r"^'(?='*[=+@-])", "", change[side]) for side in ("left", "right"))
        row = (change["split"], *texts, int(change["label"]))
        if change["change"] == "relabelled":
            [earlier] = [other for other in rows.elements() if other[:3] == row[:3]]
            rows[earlier] -= 1
        rows[row] += -1 if change["change"] == "removed" else 1
    assert rows == expected


def test_the_rows_of_a_diff_turn_each_old_dataset_into_the_new(tmp_path):
    create(tmp_path / "project")
    project, names = Project(tmp_path / "project"), ("mine", "mine_3")

    def record():
        project.build("three_class@mine_3")
        project.commit()
        return {name: project.rows(f"data/pairs/{name}.parquet") for name in names}

    take(project, "add", first := questions(0, 60))
    old = record()
    project.pairflow("diff", "HEAD", "--rows", "none.csv")
    assert read_changes(project / "none.csv") == []
    wrong = next(row for row in old["mine_3"] if row["label"] == 1)
    edited = [["question", "answer"], *first[:20], *first[23:], [wrong["left"], wrong["right"]]]
    (project / "sources/mine/train.csv").write_text(delimited(edited))
    formulas = [["=what is w1?", "'=It is w1."], ["'=what is w2?", '=It is "w2",\nw3.']]
    take(project, "append", [*questions(60, 80), *formulas])
    new = record()

    said = project.pairflow("diff", "HEAD~", "--rows", "rows out.csv", "--json").stdout
    changes = read_changes(project / "rows out.csv")
    for name in names:
        assert_applies(changes, name, old[name], new[name])
        counts = json.loads(said)["datasets"][name]["counts"]
        assert Counter(
            (c["split"], int(c["label"]), c["change"]) for c in changes if c["dataset"] == name
        ) == Counter(
            {
                (count["split"], count["label"], kind): count[kind]
                for count in counts
                for kind in ("added", "removed", "relabelled")
            }
        )
    reasons = {(c["change"], re.sub(r"\d+", "N", c["reason"])) for c in changes}
    assert reasons >= {
        ("added", "new in rows.csv line N"),
        ("removed", "gone from train.csv line N"),
        ("removed", "its question is gone from train.csv line N"),
        ("removed", "the answer is gone from train.csv line N"),
        ("removed", "it had rank N, and a new answer took rank N"),
        ("relabelled", "label N → N: so says train.csv line N"),
    }
    ranks = {(r["left"], r["right"]): r["rank"] for r in new["mine_3"]}
    newcomers = [c for c in changes if c["reason"].startswith("a new answer")]
    assert newcomers and not {c["right"] for c in newcomers} & {r["right"] for r in old["mine"]}
    plain = [c for c in newcomers if not c["right"].startswith("'")]
    assert all(c["reason"].endswith(f"rank {ranks[c['left'], c['right']]}") for c in plain)
    with pytest.raises(UserError, match="exists already"):
        project.pairflow("diff", "HEAD~", "--rows", "rows.csv")
