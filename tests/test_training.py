from contextlib import chdir

import numpy as np
import pyarrow as pa
import pytest
import torch

from pipeline.compute import device
from pipeline.compute.buckets import shuffled_batches
from pipeline.compute.optimiser import exponential_decay
from pipeline.core.errors import UserError
from pipeline.learning.caveats import still_improving
from pipeline.learning.curves import add_epoch, read_curves
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.examples import Examples, Limits
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.predict import predict
from pipeline.learning.matcher.vocabulary import Vocabulary
from pipeline.learning.training.learner import Learner
from pipeline.learning.training.setup import set_up
from tests.support import preset

RUN = "sample_bq-mriim"


def test_buckets_hold_every_row_once_with_little_padding():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 40, (20_001, 2))
    batches = shuffled_batches(lengths, 64, random)
    assert sorted(np.concatenate(batches)) == list(range(20_001)) and len(batches) == 313
    assert sum(len(rows) * lengths[rows].max(0).sum() for rows in batches) < 1.15 * lengths.sum()


def test_a_batch_cuts_words_roles_and_matrices_alike():
    pairs = pa.table({"left": ["a b c", ""], "right": ["b a b", "b a b"], "label": [1, 0]})
    words = {text: text.split() for text in ("a b c", "b a b", "")}
    frames = {"a b c": [[*"OOV"], [*"AVO"]], "b a b": [[*"?OO"]], "": [[]]}
    dataset = Dataset(pairs, {}, words, frames, np.arange(1, 10, dtype="f"))
    vocabulary = Vocabulary(["", *"abc"], [*"OAV"], 0)
    examples = Examples(dataset, vocabulary, Limits(3, 2, 2), torch.device("cpu"))
    batch, labels = examples.batch(np.array([1, 0]))
    assert labels.tolist() == [0, 1] and examples.truncated == 2
    assert batch.left.words.tolist() == [[0, 0, 0], [1, 2, 3]]
    assert batch.right.words.tolist() == [[2, 1], [2, 1]]
    assert batch.left.roles[1].tolist() == [[1, 0], [2, 0], [0, 2]]  # the wider frame first
    assert batch.similarity.tolist() == [[[0, 0]] * 3, [[1, 2], [4, 5], [7, 8]]]


def test_rounded_widths_only_add_padding_and_come_in_few_shapes():
    texts = {str(length): ["a"] * length for length in range(201)}
    pairs = pa.table({"left": [*texts], "right": [*texts][::-1], "label": [0] * len(texts)})
    vocabulary, limits = Vocabulary(["", "a"], [], 0), Limits(200, 200, 1)
    examples = Examples(Dataset(pairs, {}, texts), vocabulary, limits, torch.device("cpu"))
    widths = [examples.rounded_widths(np.array([row])) for row in range(len(texts))]
    assert len({width.left for width in widths}) == 19
    for length, width in enumerate(widths):
        assert length <= width.left <= max(length + 4, 1.25 * length)
        batch = examples.gather(torch.tensor([length]), width)
        assert batch.left.words[0].tolist() == [1] * length + [0] * (width.left - length)
        assert batch.right.mask.sum() == 200 - length


def test_the_rate_warms_up_then_decays():
    schedule = exponential_decay(warmup=3, factor=0.5, every=10)
    assert [schedule(step) for step in (0, 1, 3, 13, 23)] == [0.25, 0.5, 1, 0.5, 0.25]


def test_bf16_is_never_chosen_where_it_is_emulated(monkeypatch):
    monkeypatch.setattr(device, "cpu_has_bf16", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert device.choose().describe()["precision"] == "fp32"
    with pytest.raises(UserError, match="finds no GPU"):
        device.choose("cuda")


@pytest.fixture
def prepared(bare):
    bare.set(f"runs.{RUN}.epochs", 2)
    bare.stages("ingest@sample_bq", "segment@sample_bq", "word2vec@sample_bq")
    return bare


def test_training_repeats_and_never_reads_the_test_labels(prepared):
    prepared.stages(f"train@{RUN}")
    first = prepared.read(f"receipts/train@{RUN}.json")["outputs"]
    labelled = prepared / "sample/bq/test.csv"
    labelled.write_text(labelled.read_text().replace(",1\n", ",0\n"))
    prepared.stages("ingest@sample_bq", f"train@{RUN}")
    assert prepared.read(f"receipts/train@{RUN}.json")["outputs"] == first


def test_several_seeds_are_averaged_and_each_keeps_its_best_epoch(prepared):
    settings = {"seeds": [1, 2], "epochs": 30, "patience": 1, "learning_rate": 0.03, "average": 0.5}
    for key, value in settings.items():
        prepared.set(f"runs.{RUN}.{key}", value)
    prepared.stages(f"train@{RUN}", f"evaluate@{RUN}")
    metrics = prepared.read(f"runs/{RUN}/metrics.json")
    assert "best epoch" not in str(prepared.read(f"receipts/evaluate@{RUN}.json")["caveats"])
    losses = [scores["test"]["loss"] for scores in metrics["seeds"].values()]
    assert len(set(losses)) == 2 and metrics["test"]["loss"] == pytest.approx(np.mean(losses))
    for seed, epochs in prepared.read(f"receipts/train@{RUN}.json")["epochs"].items():
        path = prepared / f"runs/{RUN}/curves/seed-{seed}/plots/metrics/dev_accuracy.tsv"
        curve = np.loadtxt(path, skiprows=1)
        assert curve[:, 0].tolist() == list(range(1, epochs["best"] + 2))
        assert metrics["seeds"][seed]["dev"]["accuracy"] == curve[:, 1].max()


def test_a_run_whose_best_epoch_is_its_last_is_warned_of(prepared):
    prepared.set(f"runs.{RUN}.select_by", "loss")
    prepared.stages(f"train@{RUN}", f"evaluate@{RUN}")
    assert prepared.read(f"receipts/train@{RUN}.json")["epochs"] == {"1": {"best": 2, "run": 2}}
    warning = "Its best epoch was its last (2), so"
    assert warning in str(prepared.read(f"receipts/evaluate@{RUN}.json")["caveats"])
    assert "for 1 of its 3 seeds" in still_improving([[1, 2, 3], [1, 3, 2], [1, 2, 2]])[0]


def test_word_dropout_blanks_its_share_of_words_in_training_alone(prepared, tmp_path):
    params = RunParams(**preset("sample")["runs"][RUN], word_dropout=0.3, device="cpu")
    with chdir(prepared.root):
        setup = set_up(params, RUN, tmp_path, torch.device("cpu"))
    learner, rows, blank = Learner(setup, params, 1, device.choose("cpu")), np.arange(300), []

    def note(_, given):
        blank.append(float((given[0].left.words == 0)[given[0].left.mask].float().mean()))

    learner.model.register_forward_pre_hook(note)
    learner.step(rows)
    predict(learner.model, setup.examples, rows)
    assert blank[0] == pytest.approx(0.3, abs=0.05) and set(blank[1:]) == {0}


def test_curves_are_written_as_dvclive_writes_them(tmp_path, monkeypatch):
    from dvclive import Live

    monkeypatch.chdir(tmp_path)
    epochs = {
        1: {"dev_loss": 1 / 3, "dev_accuracy": 1.0},
        2: {"dev_loss": 1e-9, "dev_accuracy": 0.5},
    }
    with Live("theirs", dvcyaml=False, save_dvc_exp=False) as live:
        for live.step, scores in epochs.items():
            add_epoch(tmp_path / "ours", live.step, scores)
            for name, value in scores.items():
                live.log_metric(name, value)
    ours, theirs = (
        {path.relative_to(top): path.read_bytes() for path in top.rglob("*.tsv")}
        for top in (tmp_path / "ours", tmp_path / "theirs")
    )
    assert ours == theirs and read_curves(tmp_path / "ours")["dev_loss"] == [(1, 1 / 3), (2, 1e-9)]
