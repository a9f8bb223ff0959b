"""A FAQ as teams have one: few wordings, any language, and then real questions."""

import csv
import json
import os
from pathlib import Path

import pytest

import pairflow as api
from pairflow.datasets.language import detect_language
from pairflow.projects.faq_recipe import GRANITE
from pairflow.projects.project import create
from pairflow.projects.recipes import MULTILINGUAL
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from tests.desks import FaqDesk
from tests.faqs import intents, save

RUN, HEAD, NONE = FaqDesk.run, ["question", "answer"], "no idea"
PRODUCTS = ["Leaf 12", "Stem 30", "Root X5"]
ONE_EACH = [
    [f"How do I {verb} the {product}?", f"To {verb} the {product}, see its manual."]
    for product in PRODUCTS
    for verb in ("reset", "charge", "clean", "return", "register", "update", "mount", "pair")
]
GERMAN = [
    [f"Wie kann ich {what} {verb}?", f"Sie können {what} in den Einstellungen {verb}."]
    for what in ("meine Adresse", "mein Passwort", "die Rechnung", "den Vertrag", "die Karte")
    for verb in ("ändern", "löschen", "ansehen", "bestätigen")
]
OTHERS = [
    f"{opening} {thing}"
    for opening in ("sing about", "who painted", "draw me", "a poem on", "the height of")
    for thing in (
        "mountains",
        "zebras",
        "Jupiter",
        "jazz",
        "volcanoes",
        "kings",
        "glaciers",
        "Rome",
    )
]


def said(desk, *command):
    return json.loads(desk.pairflow(*command, "--json").stdout)


@pytest.mark.slow
def test_a_faq_of_one_wording_each_claims_no_score_and_answers(tmp_path):
    create(tmp_path / "desk")
    desk, file = FaqDesk(tmp_path / "desk"), save(tmp_path / "faq.csv", HEAD, ONE_EACH)
    desk.pairflow("add", "desk", "--task=faq", "--train", file, "--only")
    desk.build()
    assert "p_at_1" not in desk.read(f"runs/{RUN}/metrics.json")["test"]
    page = (desk / "reports/index.md").read_text()
    assert "Not measured yet" in page and "Questions to label" in page
    assert "### Declining" not in page and "What was tried" not in page
    assert "estimates" in desk.pairflow("scores").stdout
    ask, chat = api.load(desk / "runs" / RUN).ask, "We had a lovely week by the sea. " * 30
    meant = ask("can I register my Stem 30?")
    assert ask("can I regsiter my Stemm 30?").answers == meant.answers
    assert ask("can I register my Stem-30?").answers == meant.answers
    letter = ask(f"{chat}can I register my Stem 30? Thank you.")
    assert letter.truncated and letter.answers == meant.answers

    model = api.load(desk / "runs" / RUN)
    for question, answer in ONE_EACH:
        stored, reworded = (
            model.ask(text)
            for text in (question[:-1].upper(), question.replace("How do I", "I need to"))
        )
        assert (stored.confidence, stored.answers[0].answer) == (1, answer)
        assert reworded.confident and reworded.answers[0].answer == answer
    assert model.ask("Ｈｏｗ ｄｏ Ｉ reset the Leaf １２？").confidence == 1
    assert not any(model.ask(q).confident for q in ("How do I reset the Leaf 14?", *OTHERS[:8]))
    assert model.ask("reset " * 300).truncated and not model.ask("reset it").truncated
    with pytest.raises(UserError, match="No cut is sure"):
        desk.pairflow("threshold", RUN, "--precision=0.9")
    desk.commit()
    assert "v0.0.1" in desk.pairflow("promote", RUN).stdout
    desk.pairflow("export", RUN, tmp_path / "model")
    assert api.load(tmp_path / "model").ask(ONE_EACH[0][0]).confident


@pytest.fixture(scope="module")
def busy(desks, tmp_path_factory):
    """With 100 real questions, of which 30 have no answer."""
    desk = desks("faq").copy(tmp_path_factory.mktemp("busy") / "desk")
    rows = [*FaqDesk.ROWS[300:370], *([text, NONE] for text in OTHERS[:30])]
    file = save(desk.beside("real.csv"), HEAD, rows)
    desk.pairflow("append", "desk", file, "--traffic", "--out-of-scope", NONE)
    desk.build()
    desk.commit()
    return desk


@pytest.mark.slow
def test_traffic_is_the_headline_and_teaches_what_to_decline(desks, busy, tmp_path):
    metrics = busy.read(f"runs/{RUN}/metrics.json")
    real = metrics[metrics["headline"]]
    assert (real["rows"], real["questions"], real["declining"]["share"]) == (100, 70, 0.3)
    rows = [r for r in busy.rows(f"runs/{RUN}/predictions.parquet") if r["split"] == "traffic"]
    sure = [row["answer"] == row["expected"] for row in rows if row["confident"]]
    assert real["declining"]["precision"] == sum(sure) / len(sure)
    assert (
        "Of all 100 real questions, 30% have no answer" in (busy / "reports/index.md").read_text()
    )

    later = [*FaqDesk.ROWS[400:440], *([text, NONE] for text in OTHERS[30:])]
    command = "evaluate", RUN, save(tmp_path / "later.csv", HEAD, later), "--out-of-scope", NONE
    before, after = said(desks("faq"), *command), said(busy, *command)
    assert after["share"] == 0.2 and after["out_of_scope_recall"] == 1
    assert after["decisions_right"] >= before["decisions_right"]
    assert after["p_at_1"] == pytest.approx(real["p_at_1"], abs=0.15)
    assert not busy.json("pairflow", "audit")["findings"]


@pytest.mark.slow
def test_a_precision_never_loosens_the_cut_and_a_threshold_does(busy):
    found = said(busy, "threshold", RUN, "--precision=0.3", "--rev=HEAD")
    assert found["threshold"] >= 0.5 and "30% have no answer" in found["basis"]
    found = said(busy, "threshold", RUN, "--threshold=0.2", "--rev=HEAD")
    assert found["threshold"] == 0.2


@pytest.mark.slow
def test_traffic_is_taken_once_and_outlives_a_replacement(busy, tmp_path):
    desk, real = busy.copy(tmp_path / "desk"), busy.beside("real.csv")
    with pytest.raises(UserError, match=f"line 72: the FAQ has no answer '{NONE}'"):
        desk.pairflow("append", "desk", real, "--traffic")
    again = desk.pairflow("append", "desk", real, "--traffic", "--out-of-scope", NONE)
    assert "appended before" in again.stdout
    assert desk.call("git", "status", "--short").stdout == ""
    first = save(tmp_path / "first.csv", HEAD, FaqDesk.ROWS[:300])
    desk.pairflow("add", "desk", "--task=faq", "--train", first, "--replace")
    desk.stages("ingest@desk")
    assert desk.rows("data/asked/desk.parquet") == busy.rows("data/asked/desk.parquet")


def test_a_label_marks_unanswerable_rows_in_add_and_in_later_batches(bare):
    rows = [*intents(60), *([text, NONE] for text in OTHERS[:10])]
    file = save(bare / "a.csv", ["text", "intent"], rows)
    bare.pairflow("add", "desk", "--task=faq", "--train", file, "--out-of-scope", NONE)
    bare.pairflow("append", "desk", save(bare / "b.csv", ["text", "intent"], [[OTHERS[10], NONE]]))
    bare.stages("ingest@desk")
    assert [row["text"] for row in bare.rows("data/asked/desk.parquet")] == OTHERS[:11]
    assert NONE not in {row["right"] for row in bare.rows("data/pairs/desk.parquet")}


@pytest.mark.parametrize(
    ("rows", "flags", "language", "encoder"),
    [
        (GERMAN, [], "de", GRANITE),
        (GERMAN + ONE_EACH, [], "mul", MULTILINGUAL),
        (ONE_EACH, ["--language=tr"], "tr", MULTILINGUAL),
    ],
)
def test_other_languages_get_a_multilingual_encoder(bare, rows, flags, language, encoder):
    bare.pairflow("add", "desk", "--task=faq", "--train", save(bare / "a.csv", HEAD, rows), *flags)
    params = read_yaml(bare / "params.yaml")
    own = params["datasets"]["desk"]
    assert (own["ingest"]["table"]["language"], own["segment"]["tokenizer"]) == (
        language,
        "unicode",
    )
    assert params["faqs"][RUN]["encoder"]["name"] == encoder


def test_terse_english_is_english():
    assert detect_language([text for text, _ in intents(800)]) == "en"


def test_a_pair_model_that_needs_english_says_so(bare):
    rows = [[f"{question} ({n})", f"{answer} ({n})"] for question, answer in GERMAN for n in (1, 2)]
    file = save(bare / "a.csv", HEAD, rows)
    with pytest.raises(UserError, match="English only, and its language is 'de'"):
        bare.pairflow("add", "desk", "--task=qa", "--train", file, "--model=msmm")


@pytest.mark.parametrize(
    ("file", "language"),
    [
        *((f"xsid/{code}_valid.csv", code) for code in ("de", "it", "tr", "ar", "ja")),
        *((f"hint3/{bot}_train.csv", "en") for bot in ("sofmattress", "curekart")),
        ("banking77/train.csv", "en"),
    ],
)
def test_the_language_of_public_faqs(file, language):
    if not (path := Path(os.environ.get("PAIRFLOW_DATA", ""), file)).exists():
        pytest.skip(f"PAIRFLOW_DATA has no {file}")
    with path.open(encoding="utf-8", newline="") as opened:
        assert detect_language([row[0] for row in csv.reader(opened)]) == language
