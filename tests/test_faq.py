"""A FAQ's parts, against independent answers. tests/slow/test_faq.py runs them together."""

from itertools import product

import bm25s
import numpy as np
import pytest
import torch
from scipy.stats import binomtest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from pairflow.projects.faq_recipe import ENGLISH, FOR_PASSAGES
from pipeline.core.params import read_yaml
from pipeline.features.faq.bank import Bank, Question, ServedEntry
from pipeline.features.faq.confidence import Calibration
from pipeline.features.faq.entries import Letters
from pipeline.features.faq.heads import grams_of
from pipeline.features.faq.index import LocalIndex, Query
from pipeline.features.faq.ranking import DEPTH, Ranker, Reranker, Shortlist
from pipeline.features.retrieval.bm25 import Postings
from pipeline.learning.faq.batches import TrainingTexts
from pipeline.learning.faq.classifiers import fit_dense, fit_words
from pipeline.learning.faq.encoded import EncodedFaq
from pipeline.learning.faq.mining import mine, training_texts
from pipeline.learning.faq.ranks import rank_scores
from pipeline.learning.faq.scoring import with_intervals
from pipeline.learning.faq.trials import Trial, best_of, fit_softmax
from pipeline.learning.faq.tuning import contrast
from pipeline.serving.faq.asker import open_asker
from tests.desks import tiny_encoder
from tests.faqs import save


def unit_vectors(random, count):
    vectors = random.normal(size=(count, 16)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def texts(random, count):
    return [
        [f"w{n}" for n in random.integers(40, size=random.integers(1, 12))] for _ in range(count)
    ]


def random_bank(random):
    """Some questions have two answers, and some answers no question."""
    questions = [
        Question(f"q{n}", split, [*{*random.integers(15, size=2 - n % 4 // 2).tolist()}], n, "f", n)
        for n, split in enumerate(["train"] * 60 + ["dev", "test"] * 10)
    ]
    return Bank([ServedEntry(f"a{n}", "f", n) for n in range(20)], questions)


def test_bm25_agrees_with_bm25s():
    random = np.random.default_rng(0)
    documents, theirs = texts(random, 200), bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    theirs.index(documents, show_progress=False)
    for query in texts(random, 10):
        assert Postings.of(documents).scores(query) == pytest.approx(
            theirs.get_scores(query), abs=1e-5
        )


def test_the_index_scores_an_answer_by_itself_and_by_its_nearest_question():
    random, answers = np.random.default_rng(0), 3 * DEPTH
    links = [random.integers(answers, size=2).tolist() for _ in range(200)]
    vectors, terms = unit_vectors(random, answers + 200), texts(random, answers + 200)
    query = Query("", unit_vectors(random, 1)[0], ["w1", "w2"])
    listed, scores = LocalIndex.of(vectors, terms, links).search(query, np.array([7]))
    cosines = vectors @ query.vector
    nearest = [
        max((cosines[answers + n] for n, own in enumerate(links) if a in own), default=-1)
        for a in range(answers)
    ]
    assert {7, *np.argsort(-cosines[:answers])[:DEPTH]} <= {*listed} < {*range(answers)}
    assert scores[:2] == pytest.approx(np.array([cosines[:answers], nearest])[:, listed], abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_no_right_answer_and_no_held_out_question_is_a_negative(seed):
    random = np.random.default_rng(seed)
    bank = random_bank(random)
    rows = list(mine(bank, unit_vectors(random, len(training_texts(bank))), 5))
    fits = {entry.text: {n} for n, entry in enumerate(bank.answers)}
    fits |= {q.text: {*q.answers} for q in bank.questions if q.split == "train"}
    right, wrong = ([(r["left"], r["right"]) for r in rows if r["label"] == n] for n in (1, 0))
    assert len(wrong) > 200 and all(fits[a].isdisjoint(fits[b]) for a, b in wrong)
    assert all(fits[answer] <= fits[question] for question, answer in right)

    lessons = TrainingTexts(right, wrong)
    batches = lessons.batches(8, random)
    assert {text for batch in batches for text in batch} == {*range(len(lessons.texts))}
    for batch in batches:
        together, compared = lessons.relations(batch)
        for a, b in product(range(len(batch)), repeat=2):
            share = not fits[lessons.texts[batch[a]]].isdisjoint(fits[lessons.texts[batch[b]]])
            assert not compared[a, b] or together[a, b] == share


def test_with_one_partner_each_the_loss_is_cross_entropy():
    scores = torch.randn(6, 6, generator=torch.Generator().manual_seed(0))
    partners, others = torch.tensor([1, 0, 3, 2, 5, 4]), ~torch.eye(6, dtype=torch.bool)
    expected = torch.nn.functional.cross_entropy(scores.masked_fill(~others, -1e9), partners)
    assert contrast(scores, torch.eye(6, dtype=torch.bool)[partners], others) == pytest.approx(
        float(expected)
    )


@pytest.mark.parametrize("answers", [2, 5])
def test_the_word_head_learns_each_answers_own_word(answers):
    random = np.random.default_rng(0)
    labels = [n % answers for n in range(100)]
    own = ["mattress", "delivery", "warranty", "payment", "cushion"][:answers]
    rows = [[*t, own[n]] for t, n in zip(texts(random, 100), labels, strict=True)]
    head = fit_words([grams_of(" ".join(row), row) for row in rows], labels)
    for words in (own, [word[:3] + word[4:] for word in own]):  # and with a typing error
        assert [head(f"{w} unseen", [w, "unseen"]).argmax() for w in words] == [*range(answers)]


def test_the_dense_head_is_the_same_on_any_number_of_threads():
    vectors = np.random.default_rng(0).normal(size=(600, 384)).astype(np.float32) / 20
    heads = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            heads.append(fit_dense(vectors, [n % 28 for n in range(600)], 0.2))
    assert np.array_equal(*heads)


def test_the_weights_are_a_logistic_regression_that_gives_noise_no_weight():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(3000, 3, 2))
    gaps = inputs[..., 1] - inputs[..., 0]
    second = random.random(3000) < 1 / (1 + np.exp(-gaps @ [2, 0.5, -1]))
    weights, _ = fit_softmax(list(inputs), list(np.stack([~second, second], 1)))
    theirs = LogisticRegression(C=1e6, fit_intercept=False).fit(gaps[:, :2], second).coef_[0]
    assert weights == pytest.approx([*theirs, 0], abs=0.02)


def test_no_trial_is_kept_that_a_baseline_beats_and_no_part_that_gains_nothing():
    def trial(p_at_1, loss, *parts):
        ranker = Ranker(weights=dict.fromkeys(parts, 1))
        return Trial("untrained", ranker, {"p_at_1": p_at_1, "mrr": 1}, loss)

    plain, padded = trial(0.7, 1, "dense"), trial(0.71, 0.999, "dense", "bm25")
    assert best_of([padded, plain], [trial(0.6, None, "bm25")], 100) is plain
    assert best_of([padded, plain], [bm25 := trial(0.8, None, "bm25")], 100) is bm25


def test_a_reranker_orders_only_the_first_answers():
    raw = {"answer_cosine": np.linspace(0.9, 0.5, 5), "question_cosine": np.zeros(5)}
    ranker = Ranker(weights={"dense": 1, "rerank": 1}, depth=3)
    reranker = Reranker(lambda _, some: np.array(some) - 50.0)
    ranking = ranker.rank(Shortlist(np.arange(5), raw), "", reranker)
    assert ranking.answers.tolist() == [2, 1, 0, 3, 4] and (np.diff(ranking.scores) <= 0).all()


def test_the_letters_cosine_is_that_of_scikit_learns_tf_idf():
    random = np.random.default_rng(0)
    entries, theirs = texts(random, 50), TfidfVectorizer(analyzer=list, sublinear_tf=True)
    matrix, ours = theirs.fit_transform(entries), Letters.of(entries)
    for asked in [*texts(random, 10), ["w1", "unseen"], []]:
        expected = (matrix @ theirs.transform([asked]).T).toarray()[:, 0]
        assert ours.cosines(asked, 50) == pytest.approx(expected, abs=1e-6)


def test_a_held_out_question_is_no_part_of_its_whole_entry():
    questions = [Question(f"q{n}", "train", [n % 3], n, "f", n) for n in range(4)]
    bank = Bank([ServedEntry(f"a{n}", "f", n) for n in range(3)], questions)
    vectors = unit_vectors(np.random.default_rng(0), 11)
    faq = EncodedFaq(bank, [], [[text] for text in bank.texts], {"": vectors[:7]})
    faq.entry_vectors = {(n % 3, n): vectors[7 + n] for n in range(4)}
    query = Query("", vectors[10], [])
    with_it, without = (faq.fit("", known).entries(query) for known in ((0, 1, 2, 3), (0, 1)))
    assert with_it["entry"][0] == pytest.approx(1)
    assert without["entry"] == pytest.approx(vectors[[7, 8, 2]] @ query.vector, abs=1e-6)


def test_more_entries_than_a_classifier_takes_are_ranked_by_their_letters(bare):
    words = ["".join(letters) for letters in product("bdfgklmnprs", "aeiou", "bdfgk", "aeio")]
    rows = [[f"What is rule {n}?", f"It is about {word}ware."] for n, word in enumerate(words)]
    file = save(bare / "faq.csv", ["question", "answer"], rows)
    bare.pairflow("add", "rules", "--task=faq", "--train", file)
    tiny_encoder(bare / "encoder")
    bare.set("faqs.rules-faq.encoder", {"path": "encoder"})
    kinds = ("encoder", "mine", "train", "select", "evaluate")
    bare.stages("ingest@rules", *(f"faq_{kind}@rules-faq" for kind in kinds))
    calibration = Calibration.read(bare / "runs/rules-faq/calibration.json")
    with open_asker(bare / "runs/rules-faq/model", calibration) as asker:
        assert [*asker.ranker.weights] == ["dense", "bm25", "entry", "letters"]
        [matches] = asker.find([f"it is about {words[700]}ware"])
        assert asker.answers["text"][matches.answers[0]] == rows[700][1]
        assert matches.signals["letters"] > 0.5
        questions = [
            "",
            "?",
            *(f"is {word} {'far. ' * n * 9}" for n, word in enumerate(words[:19])),
        ]
        alone = [asker([question], top=9)[0] for question in questions]
    with open_asker(bare / "runs/rules-faq/model", calibration, threads=2) as asker:
        assert asker(questions[2:3], top=9) == alone[2:3]
        assert asker(questions, top=9) == alone  # whatever the company and the threads
    with open_asker(bare / "runs/rules-faq/model", calibration, threads=2) as asker:
        (bare / "runs/rules-faq/model/encoder/model.onnx").write_text("a later build")
        assert asker(questions * 9, top=9) == alone * 9


@pytest.mark.parametrize("right", [0, 1, 7, 20])
def test_the_interval_of_p_at_1_is_scipys(right):
    ours = with_intervals([1] * right + [2] * (20 - right))["intervals"]["p_at_1"]
    assert ours == pytest.approx([*binomtest(right, 20).proportion_ci(method="wilson")], abs=1e-12)


def test_scores_of_ranks():
    expected = {"p_at_1": 0.25, "mrr": (1 + 1 / 2 + 1 / 20) / 4, "hit_at_10": 0.5}
    assert rank_scores([1, 2, 20, 0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("answers", "words", "reranks"), [(600, 30, True), (600, 5, False), (60, 30, False)]
)
def test_only_passages_with_few_wordings_get_a_reranker_and_their_encoder(
    bare, answers, words, reranks
):
    rows = [[f"What is rule {n}?", f"See {n % answers}." + " more" * words] for n in range(600)]
    file = save(bare / "faq.csv", ["question", "answer"], rows)
    bare.pairflow("add", "rules", "--task", "faq", "--train", file)
    faq = read_yaml(bare / "params.yaml")["faqs"]["rules-faq"]
    assert ("revision" in faq["select"].get("rerank", {})) == reranks
    assert faq["encoder"]["name"] == (FOR_PASSAGES if reranks else ENGLISH)
