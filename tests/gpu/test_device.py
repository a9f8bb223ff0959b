"""Each model and the labeler on a GPU, against the CPU. It needs no network.

DEVICE names another than `cuda`: `mps`, or `cpu` to stand in for one.
"""

import os
from contextlib import chdir

import numpy as np
import pytest
import torch

from benchmarks.offline import ENCODER, go_offline
from pipeline.compute.device import choose
from pipeline.compute.replay import Replays
from pipeline.features.roles.labeler import Labeler
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.matcher.registry import model_names
from pipeline.learning.training.checkpoints import Checkpoint
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import set_up
from pipeline.learning.training.trainer import train
from tests.support import lay_out
from tests.test_every_model import small_run

DEVICE = os.environ.get("DEVICE") or "cuda"
pytestmark = pytest.mark.skipif(
    not (os.environ.get("DEVICE") or torch.cuda.is_available()), reason="there is no CUDA GPU"
)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    project = lay_out(tmp_path_factory.mktemp("gpu"))
    go_offline(project.root, DEVICE, layers=2, width=64)
    for dataset in ("sample_bq", "sample_wikiqa"):
        project.stages(*(f"{stage}@{dataset}" for stage in ("ingest", "segment", "word2vec")))
    project.stages("three_class@sample_wikiqa_3", "wordnet@sample_wikiqa_3", "ingest_ewt")
    project.set("srl_train.encoder_rate", 0.002)  # its encoder starts from nothing
    project.set("graph", {"sample_wikiqa_3": {"size": 16, "epochs": 1}})
    project.stages("srl_train", "srl@sample_wikiqa_3", "graph@sample_wikiqa_3")
    return project


def prepare(sample, name, folder, device, **changes):
    run = small_run(name) | {"device": device} | changes
    if "encoder" in run:
        path = str(sample / ENCODER)
        run |= {"encoder": {"path": path}}
    params, compute = RunParams(**run), choose(device)
    with chdir(sample.root):
        return set_up(params, name, folder, compute.device), params, compute


def answers(model, setup):
    return predict(model, setup.examples, setup.dataset.rows("test")).probabilities


def test_the_labeler_is_saved_and_tags_as_on_the_cpu(sample):
    assert sample.read("receipts/srl_train.json")["device"] == DEVICE
    rows = sample.rows("data/frames.parquet")
    given = [row["words"] for row in rows], [row["predicates"] for row in rows]
    ours, cpu = (Labeler.load(sample / "data/labeler", choose(n, "fp32")) for n in (DEVICE, "cpu"))
    tags = ours.tag(*given)
    assert tags == cpu.tag(*given)
    assert len({tag for frames in tags for frame in frames for tag in frame}) > 2


@pytest.mark.parametrize("name", model_names())
def test_a_model_learns_and_answers_as_on_the_cpu(sample, name, tmp_path):
    setup, params, compute = prepare(sample, name, tmp_path, DEVICE)
    losses = []
    model = train(setup, params, 1, compute, lambda _, s: losses.append(s["train_loss"])).model
    assert losses[1] < losses[0]
    here = answers(model, setup)
    assert (
        np.abs(answers(model.cpu(), prepare(sample, name, tmp_path, "cpu")[0]) - here).max() < 1e-4
    )


@pytest.mark.parametrize("name", ["maii", "mriim", "msmm"])
def test_it_learns_as_well_as_on_the_cpu(sample, name, tmp_path):
    accuracy = []
    for device in (DEVICE, "cpu"):
        setup, params, compute = prepare(sample, name, tmp_path, device, epochs=4)
        predicted = answers(train(setup, params, 1, compute).model, setup).argmax(1)
        accuracy.append(
            np.mean(predicted == setup.dataset.column("label")[setup.dataset.rows("test")])
        )
    assert accuracy[0] == pytest.approx(accuracy[1], abs=0.1)  # they differ as two seeds do


@pytest.mark.parametrize("name", [name for name in model_names() if "encoder" not in name])
def test_replayed_steps_give_the_weights_of_plain_ones(sample, name, tmp_path, monkeypatch):
    changes = {"epochs": 3, "average": 0.9, "decay": 0.8, "clip": 1, "word_dropout": 0.1}
    setup, params, compute = prepare(sample, name, tmp_path, DEVICE, tune_vectors=True, **changes)
    if DEVICE != "cuda":
        pytest.skip("only CUDA has graphs")
    replay, replayed = torch.cuda.CUDAGraph.replay, []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replayed.append(replay(g)))
    weights = train(setup, params, 1, compute).model.state_dict()
    assert len(replayed) > len(setup.dataset.rows("train")) / params.batch_size
    monkeypatch.setattr(Replays, "run", lambda _, step, rows, __: step(torch.tensor(rows).cuda()))
    plain = train(setup, params, 1, compute).model.state_dict()
    assert [key for key in plain if not torch.equal(plain[key], weights[key])] == []


@pytest.mark.parametrize("name", ["mriim", "msmm", "cross_encoder"])
def test_a_resumed_training_gives_the_same_weights(sample, name, tmp_path, monkeypatch):
    setup, params, compute = prepare(sample, name, tmp_path, DEVICE)
    whole = train(setup, params, 1, compute).model.state_dict()
    step, path = Learner.step, tmp_path / "checkpoint.safetensors"

    def failing(learner, *batch):
        if learner.optimiser.steps == 5:
            raise KeyboardInterrupt
        step(learner, *batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "step", failing)
        patch.setattr(Checkpoint, "due", True)
        train(setup, params, 1, compute, checkpoint=Checkpoint(path))
    assert path.exists()
    resumed = train(setup, params, 1, compute, checkpoint=Checkpoint(path)).model.state_dict()
    assert all(torch.equal(resumed[key], weights) for key, weights in whole.items())
