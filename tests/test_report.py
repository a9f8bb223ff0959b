"""The report's cards, statistics and verdicts. slow/test_report_page.py opens it in a browser."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import f1_score

from pipeline.learning.bootstrap import Scored, compare, interval, lead, resample
from pipeline.learning.cards.facts import Row, facts
from pipeline.learning.cuts import reliability
from pipeline.learning.scores import score
from pipeline.stages.report.diagram import lay_out as draw
from pipeline.stages.report.tables import BASELINE
from pipeline.stages.report.thresholds import answered_against_right
from pipeline.stages.report.verdict import pair_verdict
from tests.support import lay_out, real_data


def test_a_card_counts_repeats_conflicts_and_leaks():
    def row(split, left, right, label):
        return Row(split, tuple(left), tuple(right), label, None)

    rows = [
        row("train", "ab", "c", 1),
        row("train", "c", "ab", 0),
        row("train", "a" * 25, "", 0),
        row("dev", "ab", "xy", 1),
        row("test", "ab", "c", 1),
    ]
    card = facts(rows, 2, symmetric=True)
    train, dev = card["splits"]["train"], card["splits"]["dev"]
    assert (train["labels"], train["duplicate_rows"], train["distinct_texts"]) == ([2, 1], 1, 4)
    assert (train["rows_with_an_empty_text"], dev["unknown_word_rate"]) == (1, 0.5)
    assert card["shared"]["train and test"] == {"texts": 2, "pairs": 1}
    assert card["conflicting_pairs"] == 1 and card["lengths"]["left"]["truncated_at"]["20"] == 0.2
    assert facts(rows, 2, symmetric=False)["conflicting_pairs"] == 0


def test_the_overlap_baseline_finds_wikiqa_3s_shortcut(tmp_path):
    real_data("wikiqa")
    project = lay_out(tmp_path, "laptop")
    project.stages(
        "ingest@wikiqa", "segment@wikiqa", "three_class@wikiqa_3", "derived_card@wikiqa_3"
    )
    test = project.read("data/cards/wikiqa_3.json")["overlap_baseline"]["test"]
    assert test["accuracy"] > 0.87 and test["classes"]["2"]["f1"] < 0.5


def scored(labels, predicted, groups=None):
    return Scored(labels, groups, np.eye(2)[predicted][None])


def test_intervals_and_paired_tests_agree_with_the_textbook():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=2000)
    ours = labels ^ (random.random(2000) < 0.2)
    theirs = np.where(random.random(2000) < 0.06, random.integers(2, size=2000), ours)
    first, second = resample(scored(labels, ours)), resample(scored(labels, theirs))
    exact = stats.binomtest(int((ours == labels).sum()), 2000).proportion_ci()
    assert interval(first.scores["accuracy"]) == pytest.approx(tuple(exact), abs=0.003)
    assert first.scores["macro_f1"].mean() == pytest.approx(
        f1_score(labels, ours, average="macro"), abs=1e-3
    )
    for size in (250, 500, 2000):
        a, b = (resample(scored(labels[:size], one[:size])) for one in (ours, theirs))
        hits = [(one == labels)[:size] for one in (ours, theirs)]
        wins, losses = int((hits[0] & ~hits[1]).sum()), int((hits[1] & ~hits[0]).sum())
        mcnemar = stats.binomtest(wins, wins + losses).pvalue
        assert compare(a, b, "accuracy").p == pytest.approx(mcnemar, abs=0.005, rel=0.15)
    assert compare(second, second, "macro_f1").p == 1


def test_runs_that_differ_only_by_their_seeds_are_seldom_told_apart():
    random, labels = np.random.default_rng(0), np.arange(20_000) % 2
    groups = np.arange(20_000) // 200

    def run(error, seeds):
        """Each seed has its own error rate, which more test rows cannot average away."""
        rates = random.normal(error, 0.02, (seeds, 1))
        answers = labels ^ (random.random((seeds, len(labels))) < rates)
        return Scored(labels, None, np.eye(2)[answers], groups)

    def told_apart(gap, seeds):
        tests = (lead(run(0.2, 3), run(0.2 + gap, seeds), "accuracy") for _ in range(20))
        return sum(p < 0.05 for _, p in tests)

    assert told_apart(0, 3) <= 3 and told_apart(0, 1) <= 3  # by rows alone, about 15 of the 20
    assert told_apart(0.08, 3) >= 17


def test_copies_of_a_questions_rows_do_not_narrow_its_interval():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=100)
    predicted = labels ^ (random.random(100) < 0.3)
    copies = (np.repeat(one, 9) for one in (labels, predicted, np.arange(100)))
    expected = interval(resample(scored(labels, predicted)).scores["accuracy"])
    assert interval(resample(scored(*copies)).scores["accuracy"]) == expected


@pytest.mark.parametrize(
    ("mistakes", "label", "said"),
    [
        ((20, 80, 120), "A clear lead", "15.0 points ahead of the next run, b, which is more than"),
        ((20, 22, 120), "No clear lead", "0.5 points ahead of the next run, b, which may be noise"),
        ((60, 20, 120), "No clear lead", "10.0 points behind the next run, b, which is more than"),
        ((20, 80, 20), "No clear gain", "It ties with the word-overlap baseline"),
        ((60, 80, 20), "No clear gain", "10.0 points behind the word-overlap baseline"),
    ],
)
def test_a_verdict_chooses_on_dev_and_claims_no_more_than_test_shows(mistakes, label, said):
    labels = np.arange(400) % 2
    answers = [scored(labels, labels ^ (np.arange(400) < count)) for count in mistakes]
    runs = [
        SimpleNamespace(
            name=name,
            test=test,
            metrics={"dev": {"accuracy": dev}, "test": score(labels, test.probabilities[0], None)},
            caveats=[],
        )
        for name, test, dev in (("b", answers[1], 0.8), ("a", answers[0], 0.9))
    ]
    found = pair_verdict(runs, dict(zip(("a", "b", BASELINE), map(resample, answers), strict=True)))
    assert found.run == "a" and found.label.startswith(label) and said in " ".join(found.sentences)


def test_the_curves_of_trust_agree_with_scikit_learn_and_keep_ties_together():
    random = np.random.default_rng(0)
    said = random.random(20_000)
    true = random.random(20_000) < said**2
    points, error = reliability(true, said, 10)
    assert np.array(points).T[::-1] == pytest.approx(
        np.array(calibration_curve(true, said, n_bins=10))
    )
    assert error == pytest.approx(1 / 6, abs=0.01)  # the area between x and x²
    right, confidence = np.array([1, 1, 0, 0], bool), np.array([0.9, 0.5, 0.5, 0.1])
    expected = np.array([(25, 100), (75, 200 / 3), (100, 50)])
    assert np.array(answered_against_right(right, confidence)) == pytest.approx(expected)


def test_no_rail_of_the_graph_runs_through_another_stage():
    random, receipts = np.random.default_rng(0), {}
    for n in range(60):
        inputs = [str(one) for one in random.integers(n, size=2)] if n > 3 else []
        receipts[f"stage@{n}"] = {"inputs": inputs, "outputs": [str(n)], "duration_s": 1}
    graph = draw(receipts)
    assert len(graph.nodes) == 60 and all(a.y < b.y for a, b in graph.edges)
    assert not any(n.x == a.x and a.y < n.y < b.y for a, b in graph.edges for n in graph.nodes)
