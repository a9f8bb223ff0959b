"""The cache of role tags, and training that goes on after a kill."""

import hashlib
import os
import random
import shutil
import time
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest

from models.roles.tagger import RoleTagger
from pipeline.compute.device import choose
from pipeline.core import hashing
from pipeline.core.errors import UserError
from pipeline.core.memory import remembered
from pipeline.features.roles.labeler import Labeler
from pipeline.features.roles.texts import label_texts
from pipeline.learning.training import checkpoints
from pipeline.learning.training.learner import Learner
from pipeline.stages.srl.cache import CachedLabels

DERIVED, RUN = "sample_wikiqa_3", "sample_bq-mriim"


def test_a_rebuilt_dataset_tags_only_its_new_sentences(project):
    def tag():
        project.stages(f"srl@{DERIVED}")
        receipt = project.read(f"receipts/srl@{DERIVED}.json")
        texts = {tuple(row["words"]) for row in project.rows(f"data/tokens/{DERIVED}.parquet")}
        return receipt["sentences"], receipt["outputs"], texts

    shutil.rmtree(project / ".pairflow/roles", ignore_errors=True)  # a cached build has none
    project.set(f"three_class.{DERIVED}.related.count", 1)
    project.stages(f"three_class@{DERIVED}")
    *_, before = tag()
    project.set(f"three_class.{DERIVED}.related.count", 4)
    project.stages(f"three_class@{DERIVED}")
    counts, warm, after = tag()
    assert counts == {"tagged": len(after - before), "cached": len(before)} and after > before
    (project / "data/labeler/changed").write_text("another labeler")
    counts, cold, _ = tag()
    assert counts == {"tagged": len(after), "cached": 0} and cold == warm


@pytest.mark.parametrize("single_pass", [True, False])
def test_a_sentences_scores_do_not_depend_on_its_neighbours_by_a_single_bit(
    built, monkeypatch, single_pass
):
    labeler = Labeler.load(built / "data/labeler", choose("cpu"))
    if not single_pass:
        labeler.tagger = RoleTagger(labeler.tagger.encoder, len(labeler.tags), 192, 0)

    def scores_as_tags(scores, lengths, tags):
        return [[*map(bytes, row[:length])] for row, length in zip(scores, lengths, strict=True)]

    for module in ("labeler", "single_pass"):
        monkeypatch.setattr(f"pipeline.features.roles.{module}.viterbi", scores_as_tags)
    sentences = [row["words"] for row in built.rows(f"data/tokens/{DERIVED}.parquet")][:120]
    predicates = [[1, 0, 2][: 1 + row % 3] for row in range(120)]
    together, few = labeler.tag(sentences, predicates), random.Random(1).sample(range(120), 40)
    apart = labeler.tag([sentences[row] for row in few], [predicates[row] for row in few])
    assert apart == [together[row] for row in few]


def test_an_interrupted_tagging_keeps_its_finished_parts(tmp_path):
    sentences, calls = [[str(n)] for n in range(100)], []

    def label(part):
        calls.append(len(part))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return [([0], [[f"B-{words[0]}"]]) for words in part]

    with chdir(tmp_path):
        with pytest.raises(KeyboardInterrupt):
            CachedLabels(label, "a")(sentences)
        again = CachedLabels(label, "a")
        assert again(sentences) == [([0], [[f"B-{n}"]]) for n in range(100)]
        assert again.counts == {"cached": calls[0], "tagged": 100 - calls[0]}
        again.path.write_bytes(b"damaged" * 100)
        with pytest.raises(UserError, match="delete it"):
            again(sentences)


def test_a_paragraph_can_be_tagged_by_sentence():
    def label(sentences):
        return [
            ([0], [["B-V", *"O" * (len(s) - 1)]]) if len(s) > 1 else ([], []) for s in sentences
        ]

    assert label_texts([[*"go.up."], ["x"]], label, by_sentence=True) == (
        [[0, 3], []],
        [[["B-V", *"OOOOO"], [*"OOO", "B-V", *"OO"]], [["O"]]],
    )


def test_training_goes_on_after_kills_and_ends_with_the_same_weights(bare, monkeypatch):
    for key, value in {"seeds": [1, 2], "epochs": 2, "average": 0.9, "decay": "linear"}.items():
        bare.set(f"runs.{RUN}.{key}", value)
    bare.stages("ingest@sample_bq", "segment@sample_bq", "word2vec@sample_bq")
    step, steps, kills = Learner.step, [], set()

    def counted(self, *batch):
        steps.append(None)
        if len(steps) in kills:
            raise KeyboardInterrupt
        step(self, *batch)

    monkeypatch.setattr(Learner, "step", counted)
    bare.stages(f"train@{RUN}")
    whole, total = bare.read(f"receipts/train@{RUN}.json")["outputs"], len(steps)

    monkeypatch.setattr(checkpoints.Checkpoint, "due", True)
    steps.clear()
    kills.update([total // 8, total * 3 // 8, total * 7 // 8])
    for _ in kills:
        with pytest.raises(KeyboardInterrupt):
            bare.stages(f"train@{RUN}")
    bare.stages(f"train@{RUN}")
    assert bare.read(f"receipts/train@{RUN}.json")["outputs"] == whole
    assert len(steps) == total + len(kills) and not list(bare.root.glob(".pairflow/checkpoints/*"))


def test_a_checkpoint_outlasts_a_change_in_the_number_of_threads(bare, monkeypatch):
    bare.set(f"runs.{RUN}.epochs", 1)
    bare.stages("ingest@sample_bq", "segment@sample_bq", "word2vec@sample_bq")
    step, begun_at = Learner.step, []

    def two_steps(self, *batch):
        begun_at.append(self.optimiser.steps)
        if len(begun_at) % 3 == 0:
            raise KeyboardInterrupt
        step(self, *batch)

    monkeypatch.setattr(Learner, "step", two_steps)
    monkeypatch.setattr(checkpoints.Checkpoint, "due", True)
    for threads in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        with pytest.raises(KeyboardInterrupt):
            bare.stages(f"train@{RUN}")
    assert begun_at == [0, 1, 2, 2, 3, 4]


def test_a_result_is_remembered_only_for_the_same_inputs_and_only_exactly(bare):
    made = []

    def ask(inputs, result):
        return remembered("test", inputs, lambda: made.append(inputs) or result)

    with chdir(bare.root):
        assert [ask(b"a", [1 / 3]), ask(b"a", None), ask(b"b", [2])] == [[1 / 3], [1 / 3], [2]]
        assert ask(b"c", {1: 2}) == ask(b"c", {1: 2}) == {1: 2}  # JSON would make the key a text
        for file in (bare / ".pairflow/memory/test").iterdir():
            file.write_text("[0.3")
        assert ask(b"a", [1 / 3]) == [1 / 3]
    assert made == [b"a", b"b", b"c", b"c", b"a"]


def test_a_large_file_is_hashed_once_and_again_after_any_edit(bare, monkeypatch):
    reads, digest, file = [], hashing.file_digest, bare / "weights"
    monkeypatch.setattr(hashing, "file_digest", lambda path: reads.append(path) or digest(path))
    with chdir(bare.root):
        for content in (b"a" * 2**23, b"b" * 2**23):
            file.write_bytes(content)
            os.utime(file, (1, 1))  # the same size, inode and mtime
            time.sleep(0.1)
            found = {hashing.remembered_md5(file) for _ in range(3)}
            assert found == {hashlib.md5(content).hexdigest()}
    assert len(reads) == 2


@pytest.mark.parametrize(("changed", "now"), [(7.25, 7.26), (7, 8.9)])
def test_a_hash_is_not_kept_while_an_edit_could_share_its_timestamp(
    bare, monkeypatch, changed, now
):
    file, stat = bare / "weights", Path.stat
    file.write_bytes(b"a" * 2**23)
    status = {name: getattr(file.stat(), name) for name in ("st_size", "st_ino", "st_mtime_ns")}
    status = SimpleNamespace(**status, st_ctime=changed, st_ctime_ns=int(changed * 1e9))
    monkeypatch.setattr(Path, "stat", lambda path: status if path == file else stat(path))
    monkeypatch.setattr(hashing, "time", SimpleNamespace(time=lambda: now))
    with chdir(bare.root):
        hashing.remembered_md5(file)
        file.write_bytes(content := b"b" * 2**23)
        assert hashing.remembered_md5(file) == hashlib.md5(content).hexdigest()
