"""Trains each model and the labeler on CUDA and on the CPU. Needs neither DVC nor Prefect."""

from contextlib import chdir
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import torch

from models.base import Inputs
from pipeline.compute.device import choose
from pipeline.labeler.labeler import Labeler
from pipeline.matcher.dataset import load_dataset
from pipeline.matcher.examples import Examples, Limits
from pipeline.matcher.params import RunParams
from pipeline.matcher.predict import predict
from pipeline.matcher.registry import checked_architecture
from pipeline.matcher.vocabulary import build_vocabulary
from pipeline.train.trainer import train
from pipeline.vectors import Vectors
from tests.support import lay_out, preset

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
DEVICES = ("cpu", "cuda")


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    project = lay_out(tmp_path_factory.mktemp("gpu"))
    for dataset in ("sample_bq", "sample_wikiqa"):
        project.stages(*(f"{stage}@{dataset}" for stage in ("ingest", "segment", "word2vec")))
    project.stages("three_class@sample_wikiqa_3", "wordnet@sample_wikiqa_3", "ingest_ewt")
    project.span_f1 = []
    for device in DEVICES:
        project.set("srl_train.device", device)
        project.stages("srl_train")
        assert project.read("receipts/srl_train.json")["device"] == device
        project.span_f1.append(project.read("runs/labeler.json")["test"]["span_f1"])
    project.stages("srl@sample_wikiqa_3")
    return project


def test_the_labeler(sample):
    assert sample.span_f1[1] == pytest.approx(sample.span_f1[0], abs=0.1)
    rows = sample.rows("data/frames.parquet")
    given = [row["words"] for row in rows], [row["predicates"] for row in rows]
    cpu, cuda = (Labeler.load(sample / "data/labeler", choose(name, "fp32")) for name in DEVICES)
    assert cpu.tag(*given) == cuda.tag(*given)


@pytest.mark.parametrize("run", preset("sample")["runs"])
def test_a_model(sample, run):
    params = RunParams(**preset("sample")["runs"][run])
    with chdir(sample.root):
        dataset = load_dataset(params.dataset, params.needs)
        vectors = Vectors.load(Path(params.needs.vectors))
    tags = [tag for frames in (dataset.frames or {}).values() for row in frames for tag in row]
    vocabulary, table = build_vocabulary(vectors, chain(*dataset.words.values()), tags, True)
    inputs = Inputs(table, len(dataset.about["classes"]), len(vocabulary.role_tags), 3)
    architecture, rows = checked_architecture(params, run), dataset.rows("test")
    examples, accuracy = [], []
    for compute in map(choose, DEVICES):
        examples.append(Examples(dataset, vocabulary, Limits(50, 50, 3), compute.device))
        model = train(
            lambda: architecture.build(inputs), dataset, examples[-1], params, 1, compute
        ).model
        probabilities = predict(model, examples[-1], rows).probabilities
        accuracy.append((probabilities.argmax(1) == dataset.column("label")[rows]).mean())
    # Two trainings differ as two seeds do; one set of weights must agree closely.
    assert accuracy[1] == pytest.approx(accuracy[0], abs=0.1)
    on_cpu = predict(model.cpu(), examples[0], rows).probabilities
    assert np.abs(on_cpu - probabilities).max() < 1e-4
