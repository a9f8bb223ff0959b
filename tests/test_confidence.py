"""What a confidence and a cut are worth, against independent answers."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from pipeline.core.errors import UserError
from pipeline.core.formats import stamped, write_json
from pipeline.core.tables import write_table
from pipeline.features.faq.bank import Bank, Question, ServedEntry
from pipeline.features.faq.confidence import DEFAULT_THRESHOLD, Calibration
from pipeline.features.faq.index import FLOORS
from pipeline.features.faq.migration import read_outcomes
from pipeline.features.faq.parts import PARTS, Part
from pipeline.features.faq.ranking import Ranker, Shortlist
from pipeline.features.faq.signals import SIGNALS, Signal, SignalReader, fitted_names
from pipeline.learning.cuts import Graded
from pipeline.learning.faq.calibration import CalibrationData, WeightedReply, fit, fit_trust, graded
from pipeline.learning.faq.folds import Folds
from pipeline.learning.faq.prevalence import estimate_share
from pipeline.learning.faq.priors import Prior, prior_for

PRIOR = prior_for(None, "several wordings")
NOTHING = Calibration(weights={}, bias=0)


def shortlist_of(scores):
    names = [*FLOORS, "head", "words"]
    return Shortlist(np.arange(scores.shape[1]), dict(zip(names, scores, strict=True)))


def outcomes(random, count, split, slope, bias):
    """The first answer is right with the chance of that logistic curve."""
    leads = random.normal(1, 2, count)
    right = random.random(count) < 1 / (1 + np.exp(-slope * leads - bias))
    return [
        {"signals": {"lead": lead}, "hidden_signals": None, "rank": 2 - hit, "answerable": True}
        | {"split": split, "question": f"q{n}"}
        for n, (lead, hit) in enumerate(zip(leads, right, strict=True))
    ]


def test_the_fit_is_a_logistic_regression():
    rows = outcomes(np.random.default_rng(0), 3000, "dev", 2, -1)
    ours = fit([WeightedReply(r["signals"], r["rank"] == 1, 1, True) for r in rows], NOTHING, 1e-6)
    theirs = LogisticRegression(C=1e6).fit(
        [[r["signals"]["lead"]] for r in rows], [r["rank"] == 1 for r in rows]
    )
    expected = (*theirs.coef_[0], *theirs.intercept_)
    assert (ours.weights["lead"], ours.bias) == pytest.approx(expected, abs=0.01)


def test_the_fit_leaves_to_the_check_the_errors_that_it_catches():
    random = np.random.default_rng(0)
    rows, doubts = outcomes(random, 6000, "dev", 2, -1), random.choice([0, 0.9], 6000)
    replies = [
        WeightedReply(
            r["signals"] | {"near_miss": d}, r["rank"] == 1 and random.random() > d, 1, True
        )
        for r, d in zip(rows, doubts, strict=True)
    ]
    ours = fit(replies, NOTHING.model_copy(update={"trust": 1}), 1e-6)
    assert (ours.weights["lead"], ours.bias) == pytest.approx((2, -1), abs=0.2)
    assert ours({"lead": 15, "near_miss": 0.9}) == pytest.approx(0.1)


def test_the_check_is_trusted_less_where_it_doubts_right_answers():
    def trust(alarms):
        doubts = [1.0] * alarms + [0.0] * (1000 - alarms)
        return fit_trust([{"signals": {"near_miss": doubt}, "rank": 1} for doubt in doubts])

    assert trust(0) > 0.99 and trust(5) > 0.9 and trust(200) < 0.3


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5])
def test_the_share_of_unanswerable_questions_is_found_without_labels(share):
    """The cosines are normal, so these weights are the true odds that there is an answer."""
    random, prior = np.random.default_rng(0), {"answerable": {"dense": 7.5, "bias": -3.375}}
    cosines = random.normal(np.where(random.random(2000) < share, 0.3, 0.6), 0.2)
    asked = [{"dense": cosine} for cosine in cosines]
    assert estimate_share(asked, [], prior) == pytest.approx(share, abs=0.04)
    assert estimate_share(asked + [True] * 2000, [], prior) < share


@pytest.mark.parametrize("split", ["dev", "traffic"])
def test_a_faqs_own_rows_take_over_from_the_prior(split):
    rows, start = outcomes(np.random.default_rng(0), 3000, split, 2, -3), PRIOR.calibration(0.1)
    none, few, many = (
        CalibrationData(rows[:n], 0.1, PRIOR.model_dump()).calibration() for n in (0, 10, 3000)
    )
    assert none == start and abs(few.bias - start.bias) < abs(few.bias + 3)
    assert (many.weights["lead"], many.bias) == pytest.approx((2, -3), abs=0.5)


def test_a_new_part_or_signal_cannot_misalign_a_saved_calibration(tmp_path, monkeypatch):
    class Length(Part):
        name = "length"

        def score(self, raw, settings):
            return 9 - raw["answer_cosine"]

    class Loud(Signal):
        name = "loud"

        def __call__(self, ranking):
            return 7.0

    def confidence(path, **more):
        ranking = Ranker(weights=more | PRIOR.weights).rank(listed)
        return Calibration.read(path)(SignalReader([])(ranking))

    listed = shortlist_of(np.random.default_rng(0).random((6, 20), np.float32))
    weights = {"dense": 0.5, "bm25": 0.25, "head": 0.125, "words": 1, "rerank": 2, "lead": 0.75}
    Calibration(weights=weights, bias=-1).write(named := tmp_path / "named.json")
    by_position = {"calibration": {"weights": [*weights.values()], "bias": -1}}
    write_json(older := tmp_path / "older.json", stamped("faq_calibration", by_position, 1))
    before = confidence(named)
    for name, part in {"length": Length(), **PARTS}.items():  # the new one comes first
        monkeypatch.delitem(PARTS, name, raising=False)
        monkeypatch.setitem(PARTS, name, part)
    monkeypatch.setattr("pipeline.features.faq.signals.SIGNALS", [Loud, *SIGNALS])
    assert fitted_names()[0] == "length" and "loud" in fitted_names() and 0.1 < before < 0.9
    for path in (named, older):
        assert [confidence(path), confidence(path, length=0)] == pytest.approx([before] * 2)


def test_outcomes_with_signals_by_position_give_the_same_confidence(tmp_path):
    def row(lead, code, rank):
        signals = [0.5, 0.25, 0, 0, 0, lead, 0, code]
        return {"split": "dev", "question": "q", "answerable": True, "rank": rank} | {
            "signals": signals,
            "hidden_signals": signals if rank == 1 else None,
        }

    prior = {"weights": {}, "shares": [0, 1], "confidence": [[2, 0, 0, 0, 0, 1, 0, -3]] * 2}
    table = pa.Table.from_pylist([row(2.0, 0, 1), row(2.0, 1, 2)])
    write_table(path := tmp_path / "outcomes.parquet", "faq_outcomes", table, prior=prior)
    outcomes, about = read_outcomes(path)
    calibration = Prior(**about["prior"]).calibration(0.1)
    assert [calibration(row["signals"]) for row in outcomes.to_pylist()] == [0.5, 0.5 * 0.4]
    assert outcomes["hidden_signals"].to_pylist() == [outcomes["signals"][0].as_py(), None]


def test_a_precision_counts_the_unanswerable_questions_at_their_share():
    facts = [(3, 1, True), (2, 0, False), (1, 2, True), (-1, 1, True)]
    rows = [
        {"signals": {"lead": s}, "hidden_signals": None, "rank": rank, "answerable": has}
        for s, rank, has in facts
    ]
    rows[0]["hidden_signals"] = {"lead": 2}
    for share, precision in ((0, 1 / 2), (0.25, 1 / 3), (0.5, 1 / 5)):
        found = graded(rows, Calibration(weights={"lead": 1}, bias=0, share=share)).at(0.5)
        assert found == pytest.approx({"precision": precision, "recall": 1 / 3})


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_has_the_most_recall_of_those_that_show_the_precision(seed):
    random = np.random.default_rng(seed)
    chances = random.integers(1, 30, 200) / 30
    right, wanted = random.random(200) < chances, random.uniform(0.4, 0.7)
    taken = [right[chances >= cut] for cut in set(chances)]
    shown = [binomtest(t.sum(), len(t)).proportion_ci(0.7995, "wilson").low for t in taken]
    most = max(t.sum() for t, low in zip(taken, shown, strict=True) if low >= wanted)
    found = (rows := Graded(right, chances)).at(rows.cut_for(wanted))
    assert found["precision"] > wanted and found["recall"] == most / right.sum()
    assert rows.cut_for(0.01, DEFAULT_THRESHOLD) >= DEFAULT_THRESHOLD


def test_a_precision_that_few_rows_cannot_show_is_refused():
    with pytest.raises(UserError, match=r"the most that these rows show is 0\.859"):
        Graded(np.ones(10, bool), np.linspace(0.6, 0.9, 10)).cut_for(0.95)


def test_the_scale_of_an_encoders_cosines_changes_no_score():
    scores = np.random.default_rng(0).random((6, 20)).astype(np.float32)
    narrow = np.concatenate([0.8 + 0.2 * scores[:2], scores[2:]])
    wide, near = (
        Ranker(weights=PRIOR.weights, floor=floor).rank(shortlist_of(raw))
        for floor, raw in ((0, scores), (0.8, narrow))
    )
    assert SignalReader([])(near) == pytest.approx(SignalReader([])(wide), abs=1e-4)
    assert near.answers.tolist() == wide.answers.tolist()


@pytest.mark.parametrize(
    ("question", "answer", "differs"),
    [
        ("How do I reset the Leaf 14?", 0, True),
        ("reset my ＬＥＡＦ １２", 0, False),
        ("reset my Leaf", 0, False),
        ("I reset the Leaf 12 3 times", 0, False),
        ("where is order 777", 1, False),
        ("what is error E-405", 2, True),
        ("error E-404 since 2 days", 2, False),
    ],
)
def test_a_code_differs_only_from_one_that_the_answer_is_about(question, answer, differs):
    known = [["Reset the Leaf 12"], ["track order 123", "is order 456 sent"], ["Error E-404"]]
    signals = SignalReader((text, [n]) for n, texts in enumerate(known) for text in texts)
    listed = shortlist_of(np.ones((6, 1), np.float32))._replace(answers=np.array([answer]))
    ranking = Ranker(weights={"dense": 1}).rank(listed, question)
    assert (Calibration(weights={}, bias=9)(signals(ranking)) < DEFAULT_THRESHOLD) == differs


@pytest.mark.parametrize("wordings", [1, 3, 200])
def test_no_fold_asks_what_it_knows_nor_hides_an_answers_only_wording(wordings):
    random = np.random.default_rng(wordings)
    splits = random.choice(["train", "dev", "test"], 12 * wordings, p=[0.8, 0.1, 0.1])
    own = [Question(f"q {n}", s, [n % 12], n, "", n, s != "train") for n, s in enumerate(splits)]
    real = [
        Question(f"Real {n % 40}{'?' * (n // 40)}", "traffic", [n % 10][: n % 2], -1, "", n)
        for n in range(60)
    ]
    folds = Folds(Bank([ServedEntry(f"a{n}", "", n) for n in range(12)], own), real)
    for fold in folds.for_scoring():
        known, asked = ([folds.questions[n] for n in some] for some in (fold.known, fold.asked))
        assert {q.text.strip("?") for q in known}.isdisjoint(q.text.strip("?") for q in asked)
        assert {a for q in asked for a in q.answers} <= {a for q in known for a in q.answers}
    asked = [n for fold in folds.for_scoring() for n in fold.asked]
    assert len(asked) == len(set(asked)) and {*range(len(own), len(own) + 60)} <= {*asked}
    assert len(folds.shipped()) == len(own) + 40
