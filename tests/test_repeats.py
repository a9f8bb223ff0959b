"""Texts that differ only in sentence punctuation are one; and a replacement loses no row."""

import json

import pytest

from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.readers.spelling import wording
from pipeline.readers.store.groups import identity
from pipeline.readers.store.ledger import Ledger
from tests.faqs import save
from tests.test_growth import clusters, splits

HEAD = ["question", "answer"]
ROWS = [[f"What is rule {n}, then?", f"See page {n % 20}."] for n in range(100)]
BARE = [[question.replace(",", "").rstrip("?"), answer] for question, answer in ROWS]


def add(project, rows, *flags, head=HEAD, task="faq"):
    file = save(project / "a.csv", head, rows)
    return project.pairflow("add", "mine", "--task", task, "--train", file, *flags)


def append(project, rows, head=HEAD):
    file = save(project / "b.csv", head, rows)
    return json.loads(project.pairflow("append", "mine", file, "--json").stdout)


@pytest.mark.parametrize(
    "same",
    [
        ("How do I pay?", "how do I pay", "How do I pay ?!", "How do I pay…"),
        ("Hello, can I pay? Thanks.", "hello can I pay thanks"),
        ("你好，怎么还款？", "你好怎么还款", "你好、怎么还款。"),
        ("¿Cómo pago?", "Cómo pago"),
        ("كيف أدفع؟", "كيف أدفع"),
        ("Books on C++?", "books on c++"),
    ],
)
def test_sentence_punctuation_does_not_count(same):
    assert len({*map(wording, same)}) == 1


def test_other_marks_count():
    texts = ["C", "C++", "C#", "3.5", "35", "3,5", ".NET", "NET", "a != b", "a = b", "?", "!", "👍"]
    assert len({wording(text) for text in texts}) == len(texts)


def test_the_same_questions_without_their_marks_are_repeats(bare):
    add(bare, ROWS)
    done = append(bare, [*BARE, [BARE[0][0], "Another."], ["On C?", "1"], ["On C#?", "2"]])
    assert (done["new"], done["repeated"], len(done["contradicting"])) == (2, 100, 1)


@pytest.mark.parametrize("how", ["at once", "by hand", "replaced", "in an old record"])
def test_they_share_a_split(bare, how):
    add(bare, ROWS + BARE if how == "at once" else ROWS)
    if how == "in an old record":
        ledger = Ledger.read(path := bare / "sources/mine/splits.ledger")
        path.unlink()
        record = {"format": "pairflow/splits", "resplit": dict(ledger.resplit), "clustered": False}
        for split in ("train", "dev", "test"):
            record[split] = [identity(q) for q, _ in ROWS if ledger.splits[identity(q)] == split]
        (bare / "sources/mine/splits.json").write_text(json.dumps(record | {"version": 1}))
        save(
            bare / "sources/mine/train.csv",
            HEAD,
            [*ROWS, *([f"New {n}?", "No."] for n in range(40))],
        )
        before = splits(bare)
        bare.pairflow("append", "mine")
        assert splits(bare) == before
    if how == "replaced":
        add(bare, BARE + ROWS, "--replace")
    else:
        save(bare / "sources/mine/train.csv", HEAD, BARE + ROWS)
    found = splits(bare)
    assert [found[*row] for row in ROWS] == [found[*row] for row in BARE]
    assert sum(found[*row] == "test" for row in ROWS) >= 8


@pytest.mark.slow
def test_a_replacement_keeps_appended_rows_with_todays_answers_and_the_cut(bare):
    add(bare, ROWS, "--unanswerable", save(bare / "odd.csv", ["text"], [["a joke"]]))
    bare.set("faqs.mine-faq.decline.precision", 0.9)
    own = [
        ["kept", "Its own."],
        ["mended", "See page 1."],
        ["gone", "See page 2."],
        ["both", "Old."],
    ]
    append(bare, own)
    before = splits(bare)
    new = [[q, a.replace("page 1.", "page one.")] for q, a in ROWS if a != "See page 2."]
    said = add(bare, [*new, ["both", "New."]], "--replace").stderr
    assert "Of the 4 appended rows, 3 are kept" in said
    after = splits(bare)
    expected = {("kept", "Its own."), ("mended", "See page one."), ("both", "New.")}
    assert after.keys() - {*map(tuple, new)} == expected
    assert after["kept", "Its own."] == before["kept", "Its own."]
    assert "b.csv, line 2" in (bare / "sources/mine/store.jsonl").read_text()
    entry = read_yaml(bare / "params.yaml")["faqs"]["mine-faq"]
    assert entry["decline"]["precision"] == 0.9 and (bare / entry["unanswerable"]["dev"]).exists()

    add(bare, ROWS, "--replace", "--fresh")
    assert splits(bare).keys() == {*map(tuple, ROWS)}
    assert "precision" not in read_yaml(bare / "params.yaml")["faqs"]["mine-faq"]["decline"]


@pytest.mark.slow
def test_appended_pairs_are_kept_or_stop_a_replacement_that_they_do_not_fit(bare):
    head = ["q1", "q2", "label"]
    add(bare, clusters(0, 30), head=head, task="pairs")
    append(bare, clusters(30, 35), head)
    before = splits(bare)
    with pytest.raises(UserError, match=r"appended do not fit .* Pass --fresh"):
        add(bare, ROWS, "--replace")
    add(
        bare,
        [[a, b, ("no", "yes")[c]] for a, b, c in clusters(0, 30)],
        "--replace",
        head=head,
        task="pairs",
    )
    assert splits(bare) == before
    assert [row["label"] for row in bare.rows("data/pairs/mine.parquet")] == [1, 0] * 35
