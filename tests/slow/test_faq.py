"""A FAQ from its spreadsheet to a service, with a real encoder that is really tuned."""

import json
import sys

import numpy as np
import pytest
import requests

import pairflow as api
from benchmarks.service import serving, under_load
from flows.gate import decide
from pairflow.projects.project import create
from pipeline.core.errors import UserError
from pipeline.features.faq.encoder import Network
from pipeline.features.faq.migration import read_outcomes
from tests.faqs import intents, save
from tests.support import MINILM, Project, pairflow

RUN, ROWS = "bank-faq", intents(1600)
NEW = [row for row in intents(2016) if row not in ROWS][:120]
OTHERS = ["tell me a joke", "what is the weather in Oslo", "who won the match", "play some jazz"]
SPARE = "We are closed on public holidays."


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faq")
    create(folder / "desk")
    project = Project(folder / "desk")
    files = {
        "--train": save(folder / "bank.csv", ["text", "intent"], ROWS),
        "--answers": save(folder / "more.csv", ["answer"], [[SPARE]]),
        "--unanswerable": save(folder / "others.csv", ["text"], [[text] for text in OTHERS]),
    }
    project.pairflow("add", "bank", "--task", "faq", "--only", *sum(files.items(), ()))
    project.set(f"faqs.{RUN}.tune.epochs", 1)
    project.build()
    project.commit()
    return project


@pytest.fixture(scope="module")
def edited(bank, tmp_path_factory):
    """With two answers corrected, one of which tuning read, in a second commit."""
    project = bank.copy(tmp_path_factory.mktemp("edited") / "desk")
    ids = {entry["text"]: entry["id"] for entry in project.rows("data/answers/bank.parquet")}
    for old, new in {SPARE: "We shut at Christmas.", "card_a": "Cards are changed online."}.items():
        project.pairflow("entry", "edit", "bank", ids[old], "--answer", new)
    project.ran = project.repro(f"faq_evaluate@{RUN}")
    project.commit()
    return project


def ask(project, model, question, *flags):
    [reply] = json.loads(project.pairflow("ask", model, question, "--json", *flags).stdout)
    return reply


def test_the_onnx_encoder_is_sentence_transformers(bank):
    from sentence_transformers import SentenceTransformer

    texts = [ROWS[0][0], "怎么还款", "a long text " * 20]
    ours = np.stack([*map(Network(bank / f"data/faq/{RUN}/untrained"), texts)])
    assert ours == pytest.approx(SentenceTransformer(MINILM, device="cpu").encode(texts), abs=1e-5)


def test_it_beats_its_baselines_and_learnt_from_train_alone(bank):
    metrics = bank.read(f"runs/{RUN}/metrics.json")
    dev, test = metrics["dev"], metrics["test"]
    assert all(dev["p_at_1"] >= one["p_at_1"] for one in dev["baselines"].values())
    assert test["p_at_1"] > max(0.9, test["baselines"]["untrained"]["p_at_1"])
    assert len(bank.read(f"receipts/faq_train@{RUN}.json")["losses"]) == 1
    tried = {trial["name"]: trial["p_at_1"] for trial in metrics["selection"]["trials"]}
    assert tried["tuned encoder"] > dev["baselines"]["untrained"]["p_at_1"]
    held = {r["left"] for r in bank.rows("data/pairs/bank.parquet") if r["split"] != "train"}
    mined = api.dataset(f"{RUN}_mined", bank.root)
    assert held.isdisjoint([*mined.left, *mined.right]) and {*mined.label} == {0, 1}
    assert f"{test['p_at_1']:.4f}" in bank.pairflow("scores").stdout
    assert f"first for {test['p_at_1']:.1%}" in (bank / "reports/index.html").read_text()
    assert not bank.json("pairflow", "audit")["findings"]


def test_new_questions_get_the_score_and_their_answers_source_lines(bank, tmp_path):
    file = save(tmp_path / "new.csv", ["text", "intent"], NEW)
    found = json.loads(bank.pairflow("evaluate", RUN, file, "--json").stdout)
    questions = save(tmp_path / "ask.csv", ["question"], [row[:1] for row in NEW])
    replies = json.loads(bank.pairflow("ask", RUN, "--file", questions, "--json").stdout)
    best = [reply["answers"][0] for reply in replies]
    right = np.mean([one["answer"] == row[1] for one, row in zip(best, NEW, strict=True)])
    assert right == found["p_at_1"] > 0.9 and found["warnings"] == []
    for one in best:
        assert (
            (bank / one["file"]).read_text().splitlines()[one["line"] - 1].endswith(one["answer"])
        )


def test_it_declines_what_it_has_no_answer_to(bank):
    for question in ("how tall is the Eiffel Tower", "???"):
        reply = ask(bank, RUN, question)
        assert not reply["confident"] and len(reply["answers"]) == 3
    assert "Nothing fits" in bank.pairflow("ask", RUN, "recommend a film").stdout
    assert ask(bank, RUN, ROWS[0][0].upper())["confidence"] == 1


def test_an_export_answers_alike_from_python_and_over_http_with_no_torch(bank, tmp_path):
    bank.pairflow("export", RUN, folder := tmp_path / "model")
    expected = ask(bank, RUN, question := NEW[0][0], "--top", "2")
    for model in (folder, bank / "runs" / RUN):
        reply = api.load(model).ask(question, top=2)
        assert vars(reply) | {"answers": [*map(vars, reply.answers)]} == expected
    with serving(tmp_path, folder) as (url, process):
        sent = {"questions": [question], "top": 2}
        [reply] = requests.post(f"{url}/ask", json=sent).json()
        assert reply.pop("reply_id") and reply == expected
        assert requests.post(f"{url}/predict", json={"pairs": []}).status_code == 400
        if sys.platform == "linux":
            assert not [part for part in process.memory_maps() if "libtorch" in part.path]
    with pytest.raises(UserError, match="Use `pairflow ask`"):
        pairflow("predict", folder, save(tmp_path / "a.csv", ["q1", "q2"], [["a b", "c d"]]))
    (folder / "model/heads.safetensors").write_bytes(b"")
    (folder / "model/index.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="missing or damaged"):
        pairflow("ask", folder, question)


def test_an_edited_answer_is_indexed_without_training(bank, edited):
    assert edited.ran == ["ingest@bank", "check@bank", f"faq_select@{RUN}", f"faq_evaluate@{RUN}"]
    assert edited.read(f"receipts/faq_select@{RUN}.json")["encoded"] == {"untrained": 2, "tuned": 2}
    assert "We shut at Christmas." in api.load(edited / "runs" / RUN).classes
    assert SPARE in api.load(bank / "runs" / RUN).classes
    assert edited.json("pairflow", "diff", "HEAD~")["flipped"][RUN]["compared"] == 160


def test_reindex_takes_up_a_wording_and_trains_only_when_told(edited, tmp_path):
    def tuned_on():
        return {row["right"] for row in project.rows(f"data/pairs/{RUN}_mined.parquet")}

    project, receipt = edited.copy(tmp_path / "desk"), f"receipts/faq_train@{RUN}.json"
    project.pairflow("append", "bank", save(tmp_path / "more.csv", ["text", "intent"], NEW[:9]))
    project.call("pairflow", "reindex", RUN)
    assert project.read(receipt) == edited.read(receipt)
    assert ask(project, RUN, NEW[0][0])["confidence"] == 1 and "card_a" in tuned_on()
    project.set(f"faqs.{RUN}.tune.epochs", 0)
    project.call("pairflow", "reindex", RUN, "--retrain")
    assert project.read(receipt) != edited.read(receipt)
    assert "Cards are changed online." in tuned_on() and "card_a" not in tuned_on()


def test_a_promotion_under_load_and_the_nightly_rule(edited, tmp_path):
    project = edited.copy(tmp_path / "desk")
    found = under_load(project.root, RUN, "HEAD~", "HEAD", [row[0] for row in NEW[:32]], seconds=2)
    assert list(found["replies"]) == ["v0.0.1", "v0.0.2"]
    assert (found["errors"], found["other_answers"]) == (0, 0)
    assert decide(project.root, RUN, "HEAD", 0, 0.02) is None
    verdict = decide(project.root, RUN, "HEAD~", 0.5, 0.02)
    assert verdict.promoted and "P@1" in verdict.reason and "160 rows" in verdict.reason


def test_a_threshold_is_set_and_an_unscored_model_refused(bank, tmp_path):
    project = bank.copy(tmp_path / "desk")
    with pytest.raises(UserError, match="the most that these rows show"):
        project.pairflow("threshold", RUN, "--precision", "1")
    found = project.json("pairflow", "threshold", RUN, "--precision", "0.98")
    assert found["dev"]["precision"] > 0.98
    assert api.load(project / "runs" / RUN).threshold == found["threshold"] >= 0.5
    project.set(f"faqs.{RUN}.select.precision", "fp32")
    project.set(f"faqs.{RUN}.select.rerank.name", "cross-encoder/ms-marco-MiniLM-L6-v2")
    project.build(f"faq_select@{RUN}")
    selection = read_outcomes(project / f"data/faq/{RUN}/outcomes.parquet")[1]["selection"]
    assert "rerank" in selection["trials"][-1]["name"]
    assert (project / f"runs/{RUN}/model/reranker").exists() == ("rerank" in selection["weights"])
    with pytest.raises(UserError, match="trained again after it was scored"):
        project.pairflow("ask", RUN, "a question")
