"""A dataset grows, and its rows keep their splits."""

import gzip
import json
import random
from collections import Counter

import pytest

from pipeline.core.errors import UserError
from pipeline.core.tables import read_about
from pipeline.readers.corpus import Corpus, Pair
from pipeline.readers.resplit import Resplit, resplit
from pipeline.readers.store.groups import groups_of
from pipeline.readers.store.ledger import Ledger
from tests.support import real_data
from tests.test_add import FAQ, add
from tests.test_tables import HEADER, delimited, workbook


def clusters(start, stop):
    return [
        [f"ask {n} {a}", f"ask {n} {b}", int(a < b)]
        for n in range(start, stop)
        for a, b in ("ab", "cb")
    ]


def splits(project):
    project.stages("ingest@mine")
    return {(r["left"], r["right"]): r["split"] for r in project.rows("data/pairs/mine.parquet")}


def append(project, content, *flags, file="b.csv"):
    (project / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    return json.loads(project.pairflow("append", "mine", file, "--json", *flags).stdout)


def warnings(project):
    return " ".join(project.read("receipts/ingest@mine.json").get("warnings", []))


def corpus_of(texts, task):
    rows = [Pair("train", left, right, 1, None, "a", 1) for left, right in texts]
    groups = groups_of(rows, task == "pairs")
    pairs = [row._replace(group=f"train-{group}") for row, group in zip(rows, groups, strict=True)]
    return Corpus(task, "en", ["0", "1"], pairs)


@pytest.mark.parametrize("seed", range(30))
def test_no_sequence_of_changes_moves_a_row(seed):
    draw = random.Random(seed)
    task, questions = draw.choice(["pairs", "pairs", "qa"]), draw.choice([60, 400, 3000])

    def some(count):
        return [(f"q{draw.randrange(questions)}", f"q{draw.randrange(questions)}") for _ in count]

    rows, ledger = some(range(100)), Ledger(cut := Resplit(dev=0.1, test=0.2, seed=seed))
    ledger.extend(first := corpus_of(rows, task))
    assert ledger.cut(first.pairs) == resplit(first.pairs, cut)
    before = {}
    for _ in range(12):
        now = {(p.left, p.right): p.split for p in ledger.cut(corpus_of(rows, task).pairs)}
        assert all(before[row] == now[row] for row in before.keys() & now.keys())
        before, by_command = now, draw.random() < 0.5
        if by_command:
            ledger.keep(ledger.cut(corpus_of(rows, task).pairs))
        rows = draw.sample(rows, len(rows) - draw.randrange(15)) + some(range(draw.randrange(40)))
        if by_command:
            ledger.extend(corpus_of(rows, task))


def test_rows_keep_their_splits_through_edits_batches_and_a_replacement(bare):
    add(bare, delimited(clusters(0, 50)), "--seed", "3")
    first = splits(bare)
    held, learnt = (next(a for (a, _), s in first.items() if s == n) for n in ("test", "train"))
    edited = [*clusters(50, 70), [held, learnt, 0], *clusters(5, 50)[::-1]]
    (bare / "sources/mine/train.csv").write_text(delimited(edited))
    second = splits(bare)
    assert all(first[row] == second[row] for row in first.keys() & second.keys())
    assert "share a question with train" in warnings(bare)

    done = append(bare, workbook([HEADER, *clusters(0, 200)]), file="b.xlsx")
    assert (done["new"], done["repeated"]) == (270, 130)
    third = splits(bare)
    assert (first | second).items() <= third.items()
    assert all(third[tuple(a[:2])] == third[tuple(b[:2])] for a, b in pairs_of(clusters(70, 200)))
    assert Counter(third.values())["dev"] == pytest.approx(40, abs=6)

    add(bare, delimited(clusters(0, 300)), "--replace")
    fourth = splits(bare)
    assert all(third[row] == fourth[row] for row in third.keys() & fourth.keys())


def pairs_of(rows):
    return zip(rows[::2], rows[1::2], strict=True)


def test_a_batch_is_sorted_into_new_repeated_and_contradicting_rows(bare):
    add(bare, delimited([[a, b, ("no match", "Match")[c]] for a, b, c in clusters(0, 30)]))
    before = splits(bare)
    batch = [
        ["ASK 1  a", "ask 1 b", 1],
        ["ask 2 b", "ask 2 a", 1],
        ["ask 3 a", "ask 3 b", 0],
        ["=new, one", "ask 4 b", 1],
        ["=new, one", "ask 4 b", 1],
        ["=new, one", "ask 4 b", 0],
    ]
    done = append(bare, gzip.compress(delimited(batch, delimiter=";").encode()), file="b.csv.gz")
    assert (done["new"], done["repeated"]) == (1, 3)
    assert [(row["line"], row["label"], row["earlier"]) for row in done["contradicting"]] == [
        (3, "no match", {"file": "train.csv", "line": 7, "label": "Match"}),
        (6, "no match", {"file": "b.csv.gz", "line": 4, "label": "Match"}),
    ]
    assert splits(bare) == before | {("=new, one", "ask 4 b"): before["ask 4 a", "ask 4 b"]}
    last = bare.rows("data/pairs/mine.parquet")[-1]
    assert (last["label"], last["source_file"][:11], last["source_line"]) == (1, "train-0001-", 1)
    said = bare.pairflow("append", "mine", "b.csv.gz").stdout
    assert "0 new, 4 repeated, 2 contradicting" in said and "train.csv, line 7" in said
    assert len(list(bare.root.glob("sources/mine/train-*"))) == 1


def test_a_batch_with_the_same_columns_is_read_with_the_same_flags(bare):
    def graded(rows):
        return delimited([["x", "y", "z", "sim"], *([b, "a note", a, c * 4.5] for a, b, c in rows)])

    add(bare, graded(clusters(0, 30)), "--left", "z", "--right", "x", "--positive-from", "4")
    append(bare, graded(clusters(30, 32)))
    append(bare, delimited(clusters(32, 34)))
    splits(bare)
    rows = [[r["left"], r["right"], r["label"]] for r in bare.rows("data/pairs/mine.parquet")]
    assert rows == clusters(0, 34)


def test_a_bad_batch_changes_nothing_and_given_splits_grow_on_request(bare):
    (bare / "t.csv").write_text(delimited(clusters(100, 105)))
    add(bare, delimited(clusters(0, 30)), "--test", "t.csv")
    before = {path: path.read_bytes() for path in bare.root.glob("sources/mine/*")}
    for content, flags, message in [
        ("a b,c d,1\ne f,g h,2\n", [], "line 2: the label '2' is none of the classes"),
        ("q1,q2\na b,c d\n", [], "has no labels"),
        ("a b,c d,1\n", ["--split", "dev"], "cut from train"),
    ]:
        with pytest.raises(UserError, match=message):
            append(bare, content, *flags)
    with pytest.raises(UserError, match="Choose from mine"):
        bare.pairflow("append", "sample_bq", "b.csv")
    assert {path: path.read_bytes() for path in bare.root.glob("sources/mine/*")} == before
    assert append(bare, "a b,c d,1\n", "--split", "test")["splits"] == {"test": 1}
    assert splits(bare)["a b", "c d"] == "test"


def test_right_answers_alone_stay_so(bare):
    add(bare, delimited(FAQ[:31]), task="qa")
    assert append(bare, delimited([FAQ[0], *FAQ[26:]]))["new"] == 10
    with pytest.raises(UserError, match="line 1: it marks a wrong answer"):
        append(bare, "a b,c d,0\n")
    assert len(splits(bare)) == 40


def test_a_dropped_file_is_reported_until_it_is_appended(bare):
    add(bare, delimited(clusters(0, 30)))
    (bare / "sources/mine/week 2.csv").write_text(delimited(clusters(30, 40)))
    (bare / "sources/mine/.DS_Store").touch()
    assert len(splits(bare)) == 60 and "week 2.csv is not read" in warnings(bare)
    bare.pairflow("append", "mine", "sources/mine/week 2.csv")
    assert len(splits(bare)) == 80 and not warnings(bare)
    assert list(bare.root.glob(".pairflow/appended-*/week 2.csv"))


def test_a_leaky_split_is_said_when_it_is_made_and_goes_with_the_data(bare):
    said = add(bare, delimited([[f"ask {n}", f"ask {n + 1}", n % 2] for n in range(100)]))
    assert "of 20 dev and test rows" in said.stderr
    splits(bare)
    [caveat] = read_about(bare / "data/pairs/mine.parquet", "pairs")["caveats"]
    assert "split by left text alone" in caveat and caveat in warnings(bare)


def test_splits_without_a_record_are_said_to_be_so_and_can_be_recorded(bare):
    add(bare, delimited(clusters(0, 50)))
    first = splits(bare)
    bare.set("datasets.mine.ingest.resplit.seed", 2)
    assert (second := splits(bare)) != first and "no record of these splits" in warnings(bare)
    bare.pairflow("append", "mine")
    assert splits(bare) == second and not warnings(bare)
    (bare / "sources/mine/splits.ledger").write_text("<<<<<<< HEAD")
    with pytest.raises(UserError, match="record of the splits, is damaged"):
        splits(bare)


def test_five_real_batches_move_no_row(bare):
    lines = (real_data("afqmc") / "train.txt").read_text().splitlines(keepends=True)[:6000]
    add(bare, "".join(lines[::6]), file="a.tsv")
    before = splits(bare)
    for number in range(1, 6):
        append(bare, "".join(lines[number::6]), file="b.tsv")
        assert before.items() < (before := splits(bare)).items()
