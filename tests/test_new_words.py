"""A word outside the training set gets in `predict` what it got in the evaluation."""

import warnings
from contextlib import chdir

import numpy as np
import pytest

from lineage.kinds.pairs import PairRun
from lineage.recorded import Recorded
from pipeline.features.vectors.reserve import RESERVE, Reserve
from pipeline.features.vectors.store import Vectors
from pipeline.serving.language import ForeignTextWarning, is_foreign
from pipeline.serving.predictor import open_predictor
from tests.support import preset
from tests.test_every_model import small_run

ENGLISH = ["whale", "volcano", "piano", "giraffe", "telescope", "submarine", "kumquat"]


def words_of(project, dataset, split):
    words = {r["text"]: r["words"] for r in project.rows(f"data/tokens/{dataset}.parquet")}
    rows = [r for r in project.rows(f"data/pairs/{dataset}.parquet") if r["split"] == split]
    return {word for row in rows for side in ("left", "right") for word in words[row[side]]}


def add_new_words(project):
    """The sample's test rows have next to no word that its training rows lack."""
    chinese = "鲸鱼 火山 钢琴 长颈鹿 望远镜 沙漠 博物馆 潜水艇"
    for name in ("test.csv", "test.tsv"):
        project.replace(f"sample/bq/{name}", "利息高不高", chinese)
    file, question = project / "sample/wikiqa/WikiQA-test.txt", "season does Ashfordale"
    file.write_text(file.read_text().replace(question, f"{question} {' '.join(ENGLISH)}"))


@pytest.mark.parametrize(
    ("dataset", "changes", "tolerance"),
    [
        ("sample_wikiqa", {"center": True}, 2e-3),
        ("sample_wikiqa", {"center": True, "same_length": True}, 2e-3),
        ("sample_bq", {"subwords": [1, 3]}, 0.1),
    ],
)
def test_the_reserve_gives_a_test_word_its_vector(bare, dataset, changes, tolerance):
    add_new_words(bare)
    bare.set(f"vectors.{dataset}", preset("sample")["vectors"][dataset] | changes)
    bare.stages(*(f"{stage}@{dataset}" for stage in ("ingest", "segment", "word2vec")))
    stored = Vectors.load(folder := bare / f"data/vectors/{dataset}")
    unseen = words_of(bare, dataset, "test") - words_of(bare, dataset, "train")
    rows = [row for row, word in enumerate(stored.words) if word in unseen]
    found = Reserve.load(folder / RESERVE).vectors([stored.words[row] for row in rows])
    assert len(rows) > 5
    gaps = np.linalg.norm(np.stack(list(found.values())) - stored.matrix[rows], axis=1)
    assert (gaps / np.linalg.norm(stored.matrix, axis=1).mean()).max() < tolerance
    assert (np.ptp(np.linalg.norm(stored.matrix, axis=1)) < 1e-4) == ("same_length" in changes)


def test_a_file_gives_test_words_only_the_vectors_that_new_text_gets(bare):
    add_new_words(bare)
    bare.stages("ingest@sample_bq", "segment@sample_bq")
    training = words_of(bare, "sample_bq", "train")
    common, rare = sorted(words_of(bare, "sample_bq", "test") - training)[:2]
    listed = [common, "elsewhere", rare, trained := max(training)]
    (bare / "v.txt").write_text("".join(f"{word} {n} 1\n" for n, word in enumerate(listed)))
    source = {"dataset": "sample_bq", "source": "file", "path": "v.txt", "keep_first": 2}
    bare.set("vectors.mine", source)
    bare.stages("word2vec@mine")
    assert set(Vectors.load(bare / "data/vectors/mine").words) == {common, trained}
    kept = Reserve.load(bare / "data/vectors/mine" / RESERVE).vectors(["elsewhere", rare])
    assert {word: vector.tolist() for word, vector in kept.items()} == {"elsewhere": [1, 1]}


def test_a_model_answers_alike_whether_or_not_its_dataset_had_the_words(project):
    """KABLSTM reads both vectors and entities. Renaming a word makes the run forget it."""
    run, name = small_run("kablstm") | {"epochs": 1}, "sample_wikiqa_3-kablstm"
    add_new_words(project)
    project.stages(*(f"{stage}@sample_wikiqa" for stage in ("ingest", "segment", "word2vec")))
    project.stages("three_class@sample_wikiqa_3")
    project.set("graph", {"sample_wikiqa_3": {"size": 8, "epochs": 1}})
    project.set(f"runs.{name}", run)
    project.stages("graph@sample_wikiqa_3", f"train@{name}")
    rows = [r for r in project.rows("data/pairs/sample_wikiqa_3.parquet") if r["split"] == "test"]
    pairs = [(row["left"], row["right"]) for row in rows]
    with chdir(project.root):
        bundle = PairRun(name, Recorded(project.root)).bundle

    def answers():
        with open_predictor(bundle) as predictor, warnings.catch_warnings(action="ignore"):
            return predictor(pairs), predictor.new_words

    expected = answers()[0]
    unseen = words_of(project, "sample_wikiqa_3", "test") - words_of(
        project, "sample_wikiqa_3", "train"
    )
    for word in unseen & set(project.read(f"runs/{name}/model/vocabulary.json")["words"]):
        if word.isalpha() and word.isascii() and len(word) > 1:
            project.replace(f"runs/{name}/model/vocabulary.json", f'"{word}"', f'"was {word}"')
    found, new = answers()
    assert {*ENGLISH} <= new and np.abs(found - expected).max() < 1e-3


@pytest.mark.parametrize(
    ("text", "chinese", "foreign"),
    [
        ("how do i pay", True, True),
        ("iphone 怎么 下载 app", True, False),
        ("怎么 还款", False, True),
        ("как мне заплатить", False, True),
        ("comment puis je changer mon mot", False, True),
        ("how do i pay for zanzibar kumquats", False, False),
        ("404 ?", False, False),
    ],
)
def test_another_language_is_noticed(text, chinese, foreign):
    new = set(text.split()) - {"how", "do", "i", "pay", "for", "怎么", "下载"}
    assert is_foreign(text.split(), chinese, new) == foreign


def test_predict_warns_of_another_language(built, tmp_path):
    (file := tmp_path / "a.csv").write_text("q1,q2\nhow do I pay,怎么还款\n怎么借钱,如何还款\n")
    said = built.pairflow("predict", "sample_bq-maii", file).stderr
    assert "learnt Chinese, and 1 of the texts look like another language" in said
    bundle = PairRun("sample_bq-maii", Recorded(built.root)).bundle
    with open_predictor(bundle) as predictor, pytest.warns(ForeignTextWarning):
        predictor([("how do I pay", "where is my card")])
