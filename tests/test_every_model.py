"""Every model through the pipeline's own stages, on the sample."""

import math

import numpy as np
import pytest
from sklearn.metrics import f1_score

from pipeline.features.vectors.store import Vectors
from pipeline.features.wordnet.entities import Entities
from pipeline.learning.matcher.registry import architecture, model_names
from pipeline.stages.graph.params import GraphParams
from pipeline.stages.graph.transe import train_transe
from tests.support import MINILM, preset
from tests.test_models import small_options
from tests.test_predict import assert_reproduces, scored

PAIRS, ANSWERS = "sample_bq", "sample_wikiqa_3"


def small_run(model):
    """On three classes if it can read English features or is a ranker; else on two."""
    needs = architecture(model, {}, model).options.needs
    english = needs - {"vectors"} or model.startswith("qa_")
    dataset = ANSWERS if english else PAIRS
    run = {"dataset": dataset, "model": model, "seeds": [1], "options": small_options(model)}
    if "encoder" in needs:
        options = {"layers": 1} if model == "cross_encoder" else {"frozen_layers": 5}
        run |= {"encoder": {"name": MINILM}, "options": options, "match_features": True}
    return run | {"epochs": 2, "batch_size": 32, "learning_rate": 0.005}


@pytest.fixture(scope="module")
def shared(built, tmp_path_factory):
    project = built.copy(tmp_path_factory.mktemp("models") / "project")
    project.set("graph", {ANSWERS: {"size": 16, "epochs": 2}})
    project.stages(f"graph@{ANSWERS}")
    return project


@pytest.mark.parametrize("model", model_names())
def test_a_model_trains_is_scored_and_predicts(shared, model, tmp_path):
    run = small_run(model)
    name = f"{run['dataset']}-{model}-small"
    shared.set(f"runs.{name}", run)
    shared.stages(f"train@{name}", f"evaluate@{name}")
    losses = np.loadtxt(
        shared / f"runs/{name}/curves/seed-1/plots/metrics/train_loss.tsv", skiprows=1
    )
    assert losses[1, 1] < min(losses[0, 1], math.log(3 if run["dataset"] == ANSWERS else 2))
    rows = [
        row for row in shared.rows(f"runs/{name}/predictions.parquet") if row["split"] == "test"
    ]
    answers = ([row[key] for row in rows] for key in ("label", "predicted"))
    recorded = shared.read(f"runs/{name}/metrics.json")["test"]["macro_f1"]
    assert recorded == pytest.approx(f1_score(*answers, average="macro"))
    expected = scored(shared, name, tmp_path / "a.csv")
    assert_reproduces(shared.pairflow("predict", name, tmp_path / "a.csv").stdout, expected)


def test_chinese_can_be_read_by_character(shared, tmp_path):
    shared.set("vectors.letters", preset("sample")["vectors"][PAIRS] | {"characters": True})
    run, name = small_run("bilstm") | {"match_features": True}, f"{PAIRS}-letters"
    run["vectors"] = "letters"
    shared.set(f"runs.{name}", run)
    shared.stages("word2vec@letters", f"train@{name}", f"evaluate@{name}")
    words = Vectors.load(shared / "data/vectors/letters").words
    assert "款" in words and all(len(word) == 1 or word.isascii() for word in words)
    expected = scored(shared, name, tmp_path / "a.csv")
    assert_reproduces(shared.pairflow("predict", name, tmp_path / "a.csv").stdout, expected)


def test_the_graph_gives_a_word_its_first_senses(shared):
    graph = Entities.load(shared / f"data/graph/{ANSWERS}")
    assert "the" not in graph.words and not graph.vectors[0].any()
    assert np.count_nonzero(graph.candidates[graph.words.index("founded")]) == 3  # found.v
    assert np.linalg.norm(graph.vectors[1:], axis=1) == pytest.approx(4, abs=1e-3)


def test_transe_puts_the_true_tail_nearest():
    triples = np.array([(child, 0, 40 + child % 4) for child in range(40)])
    entities, relations, _ = train_transe(triples, 44, GraphParams(size=8, epochs=200))
    distances = np.linalg.norm((entities[:40] + relations[0])[:, None] - entities[40:], axis=2)
    assert distances.argmin(1).tolist() == [child % 4 for child in range(40)]
