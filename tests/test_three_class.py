import math
import random
from collections import Counter

import numpy as np
import pytest

from pipeline.core.errors import UserError
from pipeline.features.retrieval.embedded import search
from pipeline.features.retrieval.params import ThreeClassParams
from pipeline.features.retrieval.search import passage, stored_length
from pipeline.stages.three_class.build import Builder
from tests.support import lay_out, real_data


def test_lengths_are_stored_as_lucene_stores_them():
    lengths = np.array([0, 23, 24, 39, 40, 41, 43, 59, 100, 1000])
    assert stored_length(lengths).tolist() == [0, 23, 24, 39, 40, 40, 42, 56, 96, 984]


def test_scores_follow_the_bm25_formula_and_ties_go_by_document():
    draw = random.Random(1)
    documents = [draw.choices("abcdefgh", k=draw.randint(1, 6)) for _ in range(200)]
    query, average = [*"aabz"], np.mean([*map(len, documents)])

    def bm25(document):
        total = 0
        for term in query:
            holding, count = sum(term in other for other in documents), document.count(term)
            idf = math.log(1 + (200 - holding + 0.5) / (holding + 0.5))
            total += idf * count / (count + 1.2 * (0.25 + 0.75 * len(document) / average))
        return total

    passages = [passage("", words) for words in [*documents, ["?"]]]  # Lucene ignores the last
    hits = search(passages, [passage("", query), passage("", ["z", "!"])], 50)
    expected = sorted(range(200), key=lambda number: (-round(bm25(documents[number]), 9), number))
    assert hits.documents.tolist() == [expected[:50], [-1] * 50]
    assert hits.scores[0] == pytest.approx([bm25(documents[n]) for n in expected[:50]], rel=1e-6)


def derive(rows, **options):
    """`rows` are split, group, question, answer, label."""
    columns = ("split", "group", "left", "right", "label")
    pairs = [
        dict(zip(columns, row, strict=True), source_file="f", source_line=line)
        for line, row in enumerate(rows, 1)
    ]
    words = {pair[side]: pair[side].lower().split() for pair in pairs for side in ("left", "right")}
    windows = {
        "related": {"first": 1, "last": 4, "count": 1},
        "unrelated": {"first": 4, "last": 4, "count": 1},
    }
    builder = Builder(pairs, words, ThreeClassParams(dataset="d", **windows | options))
    found = builder.build([], search)
    return [(row["group"], row["right"], row["label"], row["rank"]) for row in found]


ROWS = [
    ("train", "1", "a b c", "a b c", 1),
    ("train", "1", "a b c", "A  b C", 0),  # the right answer again, under another id
    ("train", "1", "a b c", "a b c d", 0),
    ("dev", "2", "z", "a b x y", 0),
    ("test", "3", "q", "a v w x y", 1),
]


def test_the_rule_and_its_options():
    right, unfound = ("1", "a b c", 2, 1), ("3", "a v w x y", 2, None)
    last = ("1", "a v w x y", 0, 4)
    assert derive(ROWS) == [right, ("1", "a b c d", 1, 2), last, unfound]
    assert derive(ROWS, near_duplicate=0.75) == [right, ("1", "a b x y", 1, 3), last, unfound]
    assert derive(ROWS, per_split=True) == [right, ("1", "a b c d", 1, 2), unfound]
    wide = {"first": 1, "last": 4, "count": 9}
    assert [row[2] for row in derive(ROWS, related=wide)] == [2, 1, 1, 1, 2]


def test_a_right_answer_of_the_same_question_under_another_id_is_no_negative():
    rows = [("train", "1", "a", "a b", 1), ("train", "2", "A", "a c", 0)]
    assert [row[:3] for row in derive(rows)] == [("1", "a b", 2), ("1", "a c", 1), ("2", "a c", 1)]
    assert {row[0] for row in derive(rows, answerable_only=True)} == {"1"}


def test_a_stable_set_takes_label_0_from_the_last_hits_and_no_train_row_bears_on_test():
    rows = [("test", str(n), f"a q{n}", "a" + " b" * n, 1) for n in range(3)]
    test = derive(rows, stable=True)
    assert test[:3] == [("0", "a", 2, 1), ("0", "a b", 1, 2), ("0", "a b b", 0, 3)]
    train = [("train", "3", "a q0", "a b", 1), ("train", "4", "a", "a c", 1)]
    assert derive([*train, *rows], stable=True) == [
        ("3", "a b", 2, None),
        ("3", "a c", 1, 1),
        ("4", "a c", 2, 1),
        *test,
    ]


def test_question_pairs_are_refused(bare):
    bare.set("three_class.sample_wikiqa_3.dataset", "sample_bq")
    with pytest.raises(UserError, match="needs questions with right and wrong answers"):
        bare.stages("ingest@sample_bq", "segment@sample_bq", "three_class@sample_wikiqa_3")


def test_wikiqa_3_has_the_counts_measured_on_a_server(tmp_path):
    folder = real_data("wikiqa")
    project = lay_out(tmp_path, "laptop")
    project.stages("ingest@wikiqa", "segment@wikiqa", "three_class@wikiqa_3")
    rows = project.rows("data/pairs/wikiqa_3.parquet")
    counts = Counter((row["split"], row["label"]) for row in rows)
    table = [[counts[split, label] for label in range(3)] for split in ("train", "dev", "test")]
    assert table == [[4236, 6354, 1040], [590, 888, 140], [1266, 1899, 293]]
    assert {row["rank"] for row in rows if row["label"] == 0} == {99, 100}
    lines = {path.name: path.read_text().split("\n") for path in folder.glob("WikiQA-*.txt")}
    for row in rows:
        assert lines[row["source_file"]][row["source_line"] - 1].split("\t")[1] == row["right"]
        assert lines[row["question_file"]][row["question_line"] - 1].split("\t")[0] == row["left"]


def test_the_insuranceqa_subset_builds(tmp_path):
    real_data("insuranceqa_pairs")
    project, name = lay_out(tmp_path, "paper"), "insuranceqa_subset"
    project.stages(f"ingest@{name}", f"segment@{name}", f"three_class@{name}_3")
    rows = project.rows(f"data/pairs/{name}_3.parquet")
    right = {(row["left"], row["right"]) for row in rows if row["label"] == 2}
    assert Counter(row["label"] for row in rows) == {0: 7984, 1: 12_000, 2: 6662}
    assert not right & {(row["left"], row["right"]) for row in rows if row["label"] < 2}
