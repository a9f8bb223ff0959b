"""The near-miss check and `calibrate`. The questions are model-labelled, and none was fitted on."""

import json
import time

import numpy as np
import pytest

import pairflow as api
from pairflow.projects.project import create
from pipeline.core.errors import UserError
from pipeline.core.formats import stamped, write_json
from pipeline.core.params import read_yaml
from pipeline.features.faq.check.model import CheckWeights, Inspection
from pipeline.features.faq.params import FaqEncoderParams, SelectParams
from pipeline.features.faq.ranking import Ranker, Shortlist
from pipeline.features.wordnet.lexicon import Lexicon
from pipeline.learning.faq.prevalence import estimate_share
from pipeline.stages.faq_select.check import wants_check
from tests.faqs import save
from tests.support import Project

RUN = "gym-faq"
ENTRIES = {
    "How do I switch on the alarm?": "Type your code.",
    "How much is a day pass for students?": "Six euros.",
    "Can I bring a guest on Sundays?": "Yes, one.",
    "How do I cancel my class?": "Press Cancel in the timetable.",
    "Where can I park my car?": "Behind the hall.",
    "How do I start the treadmill?": "Press the green button.",
    "How do I stop the treadmill?": "Press the red button.",
    "Do you have towels for hire?": "Yes, at the desk.",
}
REWRITES = {
    "how can I turn the alarm on": "Type your code.",
    "what does a student day pass cost": "Six euros.",
    "I want to cancel a class": "Press Cancel in the timetable.",
    "is there parking for cars": "Behind the hall.",
}
NEAR_MISSES = [
    "How do I switch off the alarm?",
    "How much is a day pass for pensioners?",
    "Can I bring a guest on Mondays?",
    "Do not cancel my class",
]
OTHERS = [
    f"{opening} {thing}"
    for opening in ("sing about", "who painted", "draw me", "a poem on")
    for thing in ("mountains", "zebras", "Jupiter", "jazz", "volcanoes")
]


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    create(folder := tmp_path_factory.mktemp("near") / "gym")
    file = save(folder.with_name("faq.csv"), ["question", "answer"], [*ENTRIES.items()])
    (project := Project(folder)).pairflow("add", "gym", "--task=faq", "--train", file, "--only")
    project.build()
    return project


@pytest.mark.slow
def test_a_near_miss_is_declined_and_a_rewrite_answered(gym):
    model = api.load(gym / "runs" / RUN)
    assert [question for question in NEAR_MISSES if model.ask(question).confident] == []
    replies = {question: model.ask(question) for question in REWRITES}
    assert {q: r.answers[0].answer for q, r in replies.items() if r.confident} == REWRITES
    selection = gym.read(f"runs/{RUN}/metrics.json")["selection"]
    assert {"entry", "tokens"} < {*selection["weights"]} and selection["precision"] == "int8"


@pytest.mark.slow
def test_of_two_opposite_entries_the_right_one_is_first(gym):
    model, green, red = api.load(gym / "runs" / RUN), *[*ENTRIES.values()][5:7]
    asked = {"how to turn the treadmill on": green, "how do I switch off the treadmill": red}
    asked |= {"how do I get the treadmill going": green, "make the treadmill halt": red}
    assert {question: model.ask(question).answers[0].answer for question in asked} == asked


def test_the_weights_of_a_check_without_a_probe_are_read(tmp_path):
    weights = {"contradiction": 4, "bias": -1}
    write_json(tmp_path / "weights.json", stamped("faq_check", {"weights": weights}))
    check, inspection = CheckWeights.read(tmp_path), Inspection({"contradiction": 0.25}, [0], 1)
    assert check.near_miss(check.evidence(inspection)) == pytest.approx((0.5 - 0.2) / 0.8)


@pytest.mark.parametrize("share", [0, 0.4])
def test_the_share_is_found_where_the_prior_doubts_the_faqs_own_wordings(share):
    random = np.random.default_rng(0)

    def drawn(count, dense):
        return [{"dense": value, "lead": 0.0} for value in random.normal(dense, 0.15, count)]

    row = {"split": "dev", "answerable": True, "rank": 1}
    prior, estimates = {"answerable": {"dense": 7, "lead": 0, "bias": -5}}, []
    for _ in range(40):
        both = zip(drawn(70, 0.5), drawn(70, 0.2), strict=True)
        rows = [row | {"signals": seen, "hidden_signals": hidden} for seen, hidden in both]
        asked = drawn(round(500 * (1 - share)), 0.5) + drawn(round(500 * share), 0.2)
        estimates.append(estimate_share(asked, rows, prior))
    assert np.mean(estimates) == pytest.approx(share, abs=0.06 + share / 5)


def test_no_share_is_guessed_where_nearly_all_questions_look_unanswerable():
    asked, prior = [{"dense": 0.2, "lead": 0.0}] * 50, {"answerable": {"dense": 7, "bias": -3}}
    with pytest.raises(UserError, match="nothing has changed"):
        estimate_share(asked, [], prior)


@pytest.mark.slow
def test_a_long_mail_is_answered_by_its_question_and_not_by_its_footer(gym):
    news = "My sister and I moved to this town in the spring, and we like it very much. " * 4
    mail = f"{news}Could we rent some towels from you? {news}Regards. Cancel my class here."
    assert api.load(gym / "runs" / RUN).ask(mail).answers[0].answer == "Yes, at the desk."


@pytest.mark.slow
def test_calibrate_keeps_a_share_and_no_text(gym, tmp_path):
    project, question = gym.copy(tmp_path / "gym"), "is there parking for cars"
    before = api.load(project / "runs" / RUN).ask(question).confidence
    with pytest.raises(UserError, match="has 20 questions, and it takes 30"):
        project.pairflow("calibrate", RUN, save(tmp_path / "a.csv", ["question"], zip(OTHERS)))
    (log := tmp_path / "log").mkdir()
    lines = [
        json.dumps({"reply_id": str(n), "time": n, "question": text})
        for n, text in enumerate(OTHERS + [*REWRITES] * 5)
    ]
    (log / f"questions-{time.strftime('%Y%m%d')}-a.jsonl").write_text("\n".join(lines))
    said = project.json("pairflow", "calibrate", RUN, log)
    assert said == {"questions": 40, "share": pytest.approx(0.5, abs=0.1)}
    assert read_yaml(project / "params.yaml")["faqs"][RUN]["decline"] == {"share": said["share"]}
    assert api.load(project / "runs" / RUN).ask(question).confidence < before


@pytest.mark.parametrize(
    ("cosines", "doubts", "order", "near_miss"),
    [
        ([0.9, 0.88, 0.5], [0.95, 0.0], [1, 0, 2], 0),  # the right one of two opposites
        ([0.9, 0.88, 0.5], [0.95, 0.9], [0, 1, 2], 0.95),  # it is neither
        ([0.9, 0.6, 0.5], [0.95], [0, 1, 2], 0.95),  # the second is too far behind to be checked
        ([0.9, 0.88, 0.5], [0.1], [0, 1, 2], 0.1),
        ([0.3, 0.2, 0.1], [], [0, 1, 2], 0),  # nothing looks like it
    ],
)
def test_the_check_runs_only_where_it_can_change_the_reply(cosines, doubts, order, near_miss):
    def check(_, answer, dense):
        assert dense == cosines[answer]
        checked.append(answer)
        return doubts[answer]

    raw, checked = dict.fromkeys(["answer_cosine", "question_cosine"], np.array(cosines)), []
    ranking = Ranker(weights={"dense": 20}).rank(Shortlist(np.arange(3), raw), check=check)
    assert (ranking.answers.tolist(), ranking.near_miss) == (order, near_miss)
    assert checked == [*range(len(doubts))] and (np.diff(ranking.scores) <= 0).all()
    assert ranking.parts["dense"] == cosines[order[0]]


def test_only_english_is_checked_and_a_folder_of_an_encoder_needs_no_hub():
    hub, folder = FaqEncoderParams(name="a/b"), FaqEncoderParams(path="encoder")
    auto, on, off = (SelectParams(check=check) for check in ("auto", True, False))
    assert wants_check(auto, hub, True) and wants_check(on, folder, True)
    assert not any([wants_check(auto, hub, False), wants_check(auto, folder, True)])
    assert not wants_check(off, hub, True)
    with pytest.raises(UserError, match="English only"):
        wants_check(on, hub, False)


def test_wordnet_has_the_antonyms_of_each_part_of_speech():
    def opposed(word, other):
        antonyms = {a for sense in lexicon.synsets(word) for a in lexicon.antonyms(sense)}
        return not antonyms.isdisjoint(lexicon.synsets(other))

    lexicon = Lexicon()
    pairs = [("buying", "sold"), ("hotter", "cold"), ("quickly", "slowly"), ("profit", "profit")]
    assert [opposed(*pair) for pair in pairs] == [True, True, True, False]
