"""When a score means little, and which rows are drawn together."""

import csv

import numpy as np
import pytest

from pipeline.learning.bootstrap import Scored, exchange_p, intervals
from pipeline.learning.caveats import caveats, shared_texts, stored_caveats
from pipeline.learning.clusters import clusters
from pipeline.learning.predictions import read_predictions
from tests.support import preset

CLASSES = ["different", "same"]


def scored(labels, predicted, classes=2, **more):
    return Scored(
        np.array(labels), more.pop("groups", None), np.eye(classes)[predicted][None], **more
    )


def test_a_sound_score_has_no_caveat():
    labels = np.arange(400) % 2
    weak = np.eye(2)[labels ^ (np.arange(400) % 3 == 0)]
    assert caveats(scored(labels, labels), CLASSES, weak) == []


@pytest.mark.parametrize(
    ("labels", "predicted", "said"),
    [
        ([0, 1] * 4, [0, 1] * 4, ["only 8 rows", "4 rows labelled “different” and 4", "be noise"]),
        ([0] * 495 + [1] * 5, [0] * 495 + [1] * 5, ["only 5 rows labelled “same”", "be noise"]),
        ([0] * 200, [0] * 200, ["no row labelled “same”", "equals that of always answering “diff"]),
        (
            [0, 1, 1, 1] * 50,
            [0, 0, 0, 1] * 50,
            ["25.0 points below that of always answering “same"],
        ),
    ],
)
def test_a_hollow_score_is_called_so(labels, predicted, said):
    found = caveats(scored(labels, predicted), CLASSES)
    assert all(words in sentence for words, sentence in zip(said, found, strict=True)), found


def test_a_model_is_held_against_the_baseline_and_many_classes_take_one_sentence():
    labels = np.arange(200) % 2
    [found] = caveats(scored(labels, labels ^ (np.arange(200) < 20)), CLASSES, np.eye(2)[labels])
    assert found == "The model's accuracy is 10.0 points below that of the word-overlap baseline."
    [found] = caveats(scored(labels, labels, 50), [f"c{n}" for n in range(50)])
    assert "“c2”, “c3”, “c4” or 45 more" in found


def test_a_ranking_is_judged_by_its_order_and_not_by_its_accuracy():
    labels, groups = np.tile([1, 0, 0, 0, 0], 40), np.arange(200) // 5
    timid = np.stack([0.9 - 0.3 * labels, 0.1 + 0.3 * labels], 1)[None]
    assert caveats(Scored(labels, groups, timid), CLASSES) == []
    assert "below that of a random order" in caveats(Scored(labels, groups, 1 - timid), CLASSES)[0]
    assert "10 independent questions" in caveats(Scored(labels, groups // 4, timid), CLASSES)[0]


def test_shared_texts_are_found_whatever_their_case_and_punctuation():
    [found] = shared_texts(["How to pay?", "借呗？"], ["how to  pay", "借呗", "借呗？", "new"])
    assert found.startswith("25% of the test texts also occur in train (75% if case and punct")
    assert shared_texts(["a"], ["a", *map(str, range(20))]) == []


def test_pairs_that_share_a_question_on_either_side_are_one_cluster():
    found = clusters([*"abXd"], [*"bcyx"], np.zeros(4, bool))
    assert found[0] == found[1] != found[2] == found[3]


def test_only_a_giant_cluster_is_cut_and_no_finer_than_it_must_be():
    rows = [("alone", "apart", False), ("aside", "apart", False)]
    for n in range(50):  # wordings of one question, each set against the next question
        rows += [(f"a{n}", f"b{n}", True), (f"b{n}", f"c{n}", True), (f"c{n}", f"a{n + 1}", False)]
    left, right, same = zip(*rows, strict=True)
    assert sorted(np.bincount(clusters(left, right, np.array(same)))) == [2] + [3] * 50
    hub = clusters(["one"] * 100, [str(n // 2) for n in range(100)], np.ones(100, bool))
    assert np.bincount(hub).tolist() == [2] * 50


def test_copies_of_a_pair_do_not_narrow_its_interval_and_pairs_have_no_map():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=100)
    predicted = labels ^ (random.random(100) < 0.3)
    texts = np.repeat([f"{n:03}" for n in range(100)], 9).tolist()
    found = clusters(texts, texts, np.repeat(labels, 9) == 1)
    copied = intervals(scored(np.repeat(labels, 9), np.repeat(predicted, 9), clusters=found))
    assert copied["accuracy"] == intervals(scored(labels, predicted))["accuracy"]
    assert "map" not in copied


def test_the_test_of_a_sum_is_the_sign_test():
    from scipy.stats import binomtest

    differences = np.array([1.0] * 20 + [-1.0] * 10 + [0.0] * 70)
    assert exchange_p(differences) == pytest.approx(binomtest(20, 30).pvalue, abs=0.015)


def test_evaluate_warns_of_a_leaky_tiny_test_split_and_stores_it(bare, capsys):
    lines = (bare / "sample/bq/train.tsv").read_text().splitlines(keepends=True)
    (bare / "sample/bq/train.tsv").write_text("".join(lines[:120]))
    leaked = [line.rstrip().split("\t") for line in lines[:8]]
    (bare / "sample/bq/test.tsv").write_text("".join(f"{a}\t{b}\n" for a, b, _ in leaked))
    with (bare / "sample/bq/test.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["sentence1", "sentence2", "label"], *leaked])
    run = "sample_bq-mriim"
    bare.set("runs", {run: preset("sample")["runs"][run] | {"epochs": 1, "options": {"hidden": 4}}})
    assert stored_caveats(bare.root, f"evaluate@{run}") is None
    bare.stages(*(f"{kind}@sample_bq" for kind in ("ingest", "segment", "word2vec", "card")))
    bare.stages(f"train@{run}", f"evaluate@{run}")
    stored, said = stored_caveats(bare.root, f"evaluate@{run}"), capsys.readouterr().err
    assert stored[0].startswith("100% of the test texts") and "only 8 rows" in stored[1]
    assert all(f"warning: {run}: {sentence}" in said for sentence in stored)
    assert bare.read(f"runs/{run}/metrics.json").keys() == {"dev", "test"}
    dev = [row for row in bare.rows(f"runs/{run}/predictions.parquet") if row["split"] == "dev"]
    right = np.mean([np.argmax(row["baseline"]) == row["label"] for row in dev])
    assert right == bare.read("data/cards/sample_bq.json")["overlap_baseline"]["dev"]["accuracy"]
    read = read_predictions(bare / f"runs/{run}/predictions.parquet", "dev")
    assert read.baseline.probabilities[0].tolist() == [row["baseline"] for row in dev]
    assert read.scored.clusters.tolist() == [row["cluster"] for row in dev]
    bare.stages("report")
    assert all(sentence in (bare / "reports/index.md").read_text() for sentence in stored)
