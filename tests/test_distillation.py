"""A teacher's scores as a derived dataset, and the runs that learn from them."""

import random
from collections import Counter
from contextlib import chdir

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, kl_div

import pairflow
from lineage.snapshot import Record
from models.base import Matcher, Output
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from pipeline.core.params import read_yaml
from pipeline.core.tables import read_about, read_table, write_table
from pipeline.features.wordnet.params import WordNetParams
from pipeline.features.wordnet.similarity import Similarity
from pipeline.learning.distillation.extended import extended
from pipeline.learning.distillation.mining import mine
from pipeline.learning.distillation.params import MinedParams
from pipeline.learning.matcher.dataset import load_dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.training.lessons import with_lessons

DATASET, TEACHER, STUDENT = "sample_bq", "sample_bq-maii", "sample_bq-overlap-taught"
SCORED = f"data/pairs/{TEACHER}_scored.parquet"


@pytest.mark.parametrize("seed", range(3))
def test_mined_pairs_are_new_and_made_of_training_texts_alone(seed):
    draw = random.Random(seed)
    texts = list({" ".join(draw.choices("abcdefghij", k=3)): None for _ in range(40)})
    words = {text: text.split() for text in texts}
    rows = [
        {"split": split, "left": draw.choice(among), "right": draw.choice(among), "group": None}
        | {"source_file": split, "source_line": line}
        for split, among in (("train", texts[:25]), ("dev", texts), ("test", texts))
        for line in range(80)
    ]
    mined = list(mine(rows, words, MinedParams(count=3), Counter()))
    pairs = [frozenset((row["left"], row["right"])) for row in mined]
    assert len(set(pairs)) == len(pairs) > 30 and all(len(pair) == 2 for pair in pairs)
    assert not {frozenset((row["left"], row["right"])) for row in rows} & set(pairs)
    assert max(Counter(row["left"] for row in mined).values()) == 3
    for row in mined:
        assert {*words[row["left"]]} & {*words[row["right"]]}
        assert rows[row["question_line"]]["left"] == row["left"]
        assert rows[row["source_line"]]["right"] == row["right"]
        assert row["source_file"] == row["question_file"] == "train"


@pytest.fixture(scope="module")
def taught(built, tmp_path_factory):
    project = built.copy(tmp_path_factory.mktemp("taught") / "project")
    project.pairflow("add-run", DATASET, "overlap", "--teacher", TEACHER)
    project.set(f"runs.{STUDENT}.epochs", 3)
    project.set(f"runs.{STUDENT}.teacher_weight", 1)
    project.ran = project.repro(f"evaluate@{STUDENT}")
    return project


@pytest.mark.slow
def test_adding_a_student_trains_nothing_else_again(taught):
    kinds = ("distil_mine", "distil_score")
    assert taught.ran == [
        *(f"{k}@{TEACHER}" for k in kinds),
        f"train@{STUDENT}",
        f"evaluate@{STUDENT}",
    ]


@pytest.mark.slow
def test_the_scores_are_the_teachers_answers_and_have_a_lineage(taught):
    scored = pairflow.dataset(f"{TEACHER}_scored", taught.root)
    source = pairflow.dataset(DATASET, taught.root).query("split == 'train'")
    columns, mined = ["left", "right", "label", "source_line"], scored[scored["mined"]]
    assert scored[~scored["mined"]][columns].values.tolist() == source[columns].values.tolist()
    some = scored.sample(100, random_state=1)
    with pairflow.load(taught / f"runs/{TEACHER}") as model:
        expected = model.predict(zip(some["left"], some["right"], strict=True))
    np.testing.assert_allclose(np.stack(some["probabilities"]), expected, atol=1e-4)
    assert len(mined) > 100 and (mined["label"] == np.stack(mined["probabilities"]).argmax(1)).all()

    traced = taught.pairflow("lineage", f"runs/{STUDENT}/metrics.json").stdout
    assert f"distil_mine@{TEACHER}" in traced and f"train@{TEACHER}" in traced
    row = taught.pairflow("lineage", SCORED, "--row", mined.index[0]).stdout
    assert "train.tsv" in row and str(mined.iloc[0]["source_line"]) in row


@pytest.mark.slow
def test_a_student_with_no_labels_learns_what_its_teacher_says(taught):
    """With the teacher's scores turned round, it must get most of dev wrong."""
    assert taught.read(f"runs/{STUDENT}/metrics.json")["dev"]["auc"] > 0.7
    copy = taught.copy(taught.root.with_name("contrary"))
    table, about = read_table(copy / SCORED, "pairs"), read_about(copy / SCORED, "pairs")
    turned = [row | {"probabilities": row["probabilities"][::-1]} for row in table.to_pylist()]
    (copy / SCORED).unlink()
    write_table(copy / SCORED, "pairs", table.from_pylist(turned, table.schema), **about)
    copy.stages(f"train@{STUDENT}", f"evaluate@{STUDENT}")
    assert copy.read(f"runs/{STUDENT}/metrics.json")["dev"]["auc"] < 0.3


@pytest.mark.slow
def test_the_gradient_is_that_of_hintons_loss(taught):
    entry = read_yaml(taught / "params.yaml")["runs"][STUDENT]
    params = RunParams(**entry | {"teacher_weight": 0.25, "teacher_temperature": 3})
    with chdir(taught.root):
        dataset, lessons = with_lessons(load_dataset(DATASET, ()), params, "cpu")
    first, *_, last = taught.rows(SCORED)
    logits = torch.tensor([[0.3, -1.0], [2.0, 0.5]], requires_grad=True)
    ours = lessons.of(dataset.rows("train")[[0, -1]]).loss(Matcher.__new__(Matcher), Output(logits))
    soft = [
        9 * kl_div((z / 3).log_softmax(0), (p.log() / 3).softmax(0), reduction="sum")
        for z, p in zip(
            logits, torch.tensor([first["probabilities"], last["probabilities"]]), strict=True
        )
    ]
    hard = cross_entropy(logits[0], torch.tensor(first["label"]))
    expected = (0.25 * soft[0] + 0.75 * hard + soft[1]) / 2
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, expected)))


def test_a_mined_pair_gets_its_own_wordnet_matrix(built):
    name = "sample_wikiqa_3"
    with chdir(built.root):
        dataset = load_dataset(name, {"wordnet"})
        pair = dataset.pairs.slice(0, 1).to_pylist()[0] | {"right": dataset.column("right")[-1]}
        grown = extended(dataset, dataset.pairs.from_pylist([pair], dataset.pairs.schema), name)
    left, right = (dataset.words[pair[side]] for side in ("left", "right"))
    expected = Similarity([*left, *right], WordNetParams()).matrix(left, right).ravel()
    np.testing.assert_allclose(grown.similarity[len(dataset.similarity) :], expected, atol=1e-6)


def test_a_teachers_scores_are_never_taken_for_the_students_dataset():
    deps = {"data/pairs/d-big_scored.parquet": "1", "data/pairs/d.parquet": "2"}
    assert Record("", deps, {}, {"runs.d-small": {"teacher": "d-big"}}).inputs == {
        "data/pairs/d.parquet": "2"
    }


@pytest.mark.parametrize(
    ("teacher", "cause"),
    [
        ("nobody", "is no run"),
        (TEACHER, "its own scores"),
        ("sample_wikiqa_3-msmm", "may have been trained on the test rows"),
    ],
)
def test_an_unfit_teacher_is_refused(bare, teacher, cause):
    bare.set(f"runs.{TEACHER}.teacher", teacher)
    with pytest.raises(UserError, match=cause):
        bare.pairflow("check", "--fix")


def test_a_teachers_entry_comes_and_goes_with_its_students(bare):
    student, before = "sample_bq-mriim", read_yaml(bare / "params.yaml")["runs"]
    bare.set(f"runs.{student}.teacher", TEACHER)
    with pytest.raises(UserError, match="check --fix"):
        bare.pairflow("check")
    bare.pairflow("check", "--fix")
    bare.set(f"teachers.{TEACHER}.mine.count", 9)
    bare.set(f"runs.{TEACHER}.model", "esim")
    bare.set(f"runs.{TEACHER}.options", {})
    bare.pairflow("check", "--fix")
    assert read_yaml(bare / "params.yaml")["teachers"][TEACHER]["mine"]["count"] == 9
    assert "models/esim.py" in read_graph(bare.root)[f"distil_score@{TEACHER}"].deps
    with pytest.raises(UserError, match=f"is the teacher of {student}"):
        bare.pairflow("remove", TEACHER)
    bare.set(f"runs.{student}.teacher", None)
    bare.pairflow("check", "--fix")
    after = read_yaml(bare / "params.yaml")
    assert after["runs"][student] == before[student] and after["teachers"] == {}


def test_class_weights_are_torchs_and_must_fit_the_classes(built):
    entry = read_yaml(built / "params.yaml")["runs"][TEACHER]
    with chdir(built.root):
        dataset = load_dataset(DATASET, ())
    _, lessons = with_lessons(dataset, RunParams(**entry, class_weights=[1, 3]), "cpu")
    logits, rows = torch.randn(50, 2), dataset.rows("train")[:50]
    labels, weights = torch.tensor(dataset.column("label")[rows]), torch.tensor([1.0, 3.0])
    ours = lessons.of(rows).loss(Matcher.__new__(Matcher), Output(logits))
    torch.testing.assert_close(ours, cross_entropy(logits, labels, weights, reduction="sum") / 50)
    with pytest.raises(UserError, match="each of different, same"):
        with_lessons(dataset, RunParams(**entry, class_weights=[1]), "cpu")
