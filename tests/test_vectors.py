import bz2
import gzip

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from pipeline.core.errors import UserError
from pipeline.features.pretrained.hub import locate
from pipeline.features.pretrained.params import EncoderParams
from pipeline.features.vectors.encoder import input_embeddings
from pipeline.features.vectors.files import read_vector_file
from pipeline.features.vectors.params import SkipGram
from pipeline.features.vectors.skipgram import train_skipgram
from pipeline.features.vectors.store import Vectors
from pipeline.learning.matcher.dataset import Dataset
from pipeline.learning.matcher.params import RunParams
from pipeline.learning.matcher.vocabulary import build_vocabulary
from tests.support import MINILM
from tests.test_layouts import tarred, zipped

GLOVE = "the 1 2\n. . . 3 4\nat name@example.org 5 6\n. 7 8\n猫 9 1e-1\nthe 0 0\n"


@pytest.mark.parametrize("form", ["plain", "windows", "header", "tabs", "gz", "bz2", "zip", "tgz"])
def test_glove_with_spaces_in_its_tokens(tmp_path, form):
    path = tmp_path / f"vectors.{form}"
    text = {"windows": "\ufeff" + GLOVE.replace("\n", " \r\n") + "\r\n", "header": "6 2\n" + GLOVE}
    data = (
        (text | {"tabs": GLOVE.replace("the ", "the\t").replace("猫 ", "猫\t")})
        .get(form, GLOVE)
        .encode()
    )
    packed = {"gz": gzip.compress(data), "bz2": bz2.compress(data), "zip": zipped({"a.txt": data})}
    packed["tgz"] = tarred({"v/README.txt": b"Hello", "v/a.txt": data})
    path.write_bytes(packed.get(form, data))
    vectors = read_vector_file(path, [".", "at", "猫", "the"])
    assert vectors.words == [".", "猫", "the"]
    assert np.allclose(vectors.matrix, [[7, 8], [9, 0.1], [1, 2]])


@pytest.mark.parametrize("binary", [False, True])
def test_files_that_gensim_writes(tmp_path, binary):
    theirs = KeyedVectors(5)
    theirs.add_vectors(["a", "猫", "c"], np.random.default_rng(0).normal(size=(3, 5)))
    theirs.save_word2vec_format(str(path := tmp_path / "vectors"), binary=binary)
    assert np.array_equal(read_vector_file(path, ["c", "猫"], binary).matrix, theirs[["c", "猫"]])
    assert read_vector_file(path, ["c"], binary, also_first=2).words == ["c", "a", "猫"]
    advice = "is text, .* Unset `binary`" if not binary else "binary format. Set `binary: true`"
    with pytest.raises(UserError, match=advice):
        read_vector_file(path, ["c"], not binary)
    path.write_bytes(path.read_bytes().replace(b"3 5", b"4 5", 1))
    with pytest.raises(UserError, match="announces 4 vectors and holds 3"):
        read_vector_file(path, ["c"], binary)


@pytest.mark.parametrize("name", ["a.bin", "a.bin.gz", "a.zip"])
def test_fasttexts_own_format_gives_unknown_words_a_vector(tmp_path, name, capsys):
    theirs = FastText([["repay", "loan"]] * 9, vector_size=6, min_count=1, bucket=50, workers=1)
    save_facebook_model(theirs, str(tmp_path / "plain"))
    data = (tmp_path / "plain").read_bytes()
    packed = {"a.bin": data, "a.bin.gz": gzip.compress(data), "a.zip": zipped({"a.bin": data})}
    (path := tmp_path / name).write_bytes(packed[name])
    for binary in (False, True):
        found = read_vector_file(path, ["repaying", "loan"], binary)
        assert np.allclose(found.matrix, theirs.wv[["repaying", "loan"]])
    assert "warning" not in capsys.readouterr().err
    read_vector_file(path, [*"一二三四五"])
    assert "has only 0 of the dataset's 5 words" in capsys.readouterr().err
    (tmp_path / "cut.bin").write_bytes(data[: len(data) // 2])
    with pytest.raises(UserError, match="cut short"):
        read_vector_file(tmp_path / "cut.bin", ["loan"])


def test_few_known_words_get_a_warning_and_a_pickle_is_not_opened(tmp_path, capsys):
    (path := tmp_path / "v.txt").write_text(GLOVE)
    read_vector_file(path, ["the", *"abcdefghi"])
    assert "has only 1 of the dataset's 10 words" in capsys.readouterr().err
    KeyedVectors(5).save(str(path))
    with pytest.raises(UserError, match="save_word2vec_format"):
        read_vector_file(path, ["the"])


@pytest.mark.parametrize("line", ["b 1", "b 1 x", "b nan 1"])
def test_a_malformed_vector_names_its_line(tmp_path, line):
    (path := tmp_path / "v.txt").write_text(f"a 1 2\n{line}\n")
    with pytest.raises(UserError, match=r"v\.txt, line 2"):
        read_vector_file(path, ["a", "b"])


def test_skipgram_repeats_and_sees_training_text_only(bare):
    bare.replace("sample/bq/dev.tsv", "\t", " heldout\t")
    bare.stages("ingest@sample_bq", "segment@sample_bq", "word2vec@sample_bq")
    first = bare.read("receipts/word2vec@sample_bq.json")["outputs"]
    bare.call("python", "-m", "pipeline", "word2vec@sample_bq", env={"PYTHONHASHSEED": "7"})
    assert bare.read("receipts/word2vec@sample_bq.json")["outputs"] == first
    vectors = Vectors.load(bare / "data/vectors/sample_bq")
    assert "heldout" not in vectors.words
    assert np.linalg.norm(vectors.matrix, axis=1).mean() == pytest.approx(4)


def test_skipgram_trains_words_past_the_ten_thousandth():
    text = [*map(str, range(10_500))]

    def last(epochs):
        params = SkipGram(dataset="d", source="skipgram", size=4, epochs=epochs)
        vectors = train_skipgram([text], text, params)
        return vectors.matrix[vectors.words.index("10400")]

    assert not np.array_equal(last(1), last(2))


def test_subwords_give_an_unseen_word_a_vector_near_its_parts():
    texts = [["还款", "日期"], ["密码", "忘记"]] * 20
    params = SkipGram(dataset="d", source="skipgram", size=50, subwords=(1, 3))
    unseen, near, far = train_skipgram(texts, ["还款日", "还款", "密码"], params).matrix
    assert unseen @ near > unseen @ far


def test_an_encoders_word_is_the_mean_of_its_pieces():
    pretrained = locate(EncoderParams(name=MINILM))
    table = pretrained.encoder().embeddings.word_embeddings.weight.detach().numpy()
    ids = pretrained.tokenizer().convert_tokens_to_ids(["em", "##bed", "##ding", "##s"])
    vectors = input_embeddings(pretrained, ["embeddings", "🦆"])
    assert vectors.words == ["embeddings"] and len(pretrained.revision) == 40
    assert np.allclose(vectors.matrix[0], table[ids].mean(0))


def test_an_unknown_words_vector_depends_on_the_word_alone():
    vectors = Vectors(["a"], np.random.default_rng(0).normal(size=(1, 900)).astype("f"))

    def build(words, unknown="random"):
        pairs = pa.table({"split": ["train"], "left": ["text"], "right": ["text"]})
        params = RunParams(dataset="d", model="maii", seeds=[1], unknown_words=unknown)
        return build_vocabulary(vectors, Dataset(pairs, {}, {"text": words}, None, None), params)

    (_, few), (vocabulary, many) = build(["z"]), build(["z", "y", "a"])
    assert vocabulary.words == ["", "a", "y", "z"]
    assert many[3].equal(few[2]) and not many[3].equal(many[2]) and not many[0].any()
    assert many[3].std().item() == pytest.approx(1, abs=0.1)
    assert not build(["z"], "zero")[1][2].any()
