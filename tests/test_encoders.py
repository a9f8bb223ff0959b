"""Encoders against sentence-transformers' own vectors. Tiny random models stand for large ones."""

import json

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from pipeline.compute.device import choose
from pipeline.core.errors import UserError
from pipeline.core.formats import write_json
from pipeline.features import tracing
from pipeline.features.faq import conversion
from pipeline.features.faq.conversion import CrossEncoder, SentenceEncoder
from pipeline.features.faq.encoder import Network, copy_network
from pipeline.features.faq.params import FaqEncoderParams, TuneParams
from pipeline.features.faq.vectors import encode, encode_tokens
from pipeline.features.pretrained.hub import Pretrained
from pipeline.learning.faq.batches import TrainingTexts
from pipeline.learning.faq.tuning import tune
from tests.support import lay_out

WORDS = "[UNK] [PAD] [CLS] [SEP] how do i pay by card we open at nine query passage Find find : ?"
TEXTS = ["how do i pay ?", "we open at nine", "by card " * 200]
SMALL = {"vocab_size": 20, "hidden_size": 32, "num_hidden_layers": 2, "intermediate_size": 32}
SMALL |= {"num_attention_heads": 2, "pad_token_id": 1, "initializer_range": 0.3}
DECODER = SMALL | {"num_key_value_heads": 1, "head_dim": 16}
CONFIGS = {
    "bert": lambda **more: transformers.BertConfig(**SMALL | more),
    "roberta": lambda: transformers.RobertaConfig(**SMALL, max_position_embeddings=42),
    "qwen3": lambda: transformers.Qwen3Config(**DECODER),
    "gemma3": lambda: transformers.Gemma3TextConfig(
        **DECODER,
        sliding_window=16,
        use_bidirectional_attention=True,
        layer_types=["sliding_attention", "full_attention"],
    ),
}


def words():
    made = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS.split())}, "[UNK]"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    made.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return made


def saved(folder, config, auto=transformers.AutoModel):
    """Its tokenizer is cased, and states no limit."""
    torch.manual_seed(len(folder.name))
    auto.from_config(config).save_pretrained(folder)
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "pad", "cls", "sep")}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words(), **special)
    tokenizer.save_pretrained(folder)
    return str(folder)


def stack(folder, kind="bert", pooling=None, **options):
    body = modules.Transformer(saved(folder, CONFIGS[kind]()), **options)
    return [body, modules.Pooling(32, **pooling or {})]


def static():
    return [modules.StaticEmbedding(words(), embedding_dim=32)]


def routed(at):
    return [modules.Router.for_query_document(static(), stack(at / "documents"))]


PROMPTS = {"prompts": {"query": "Find : ", "document": "passage : "}}
MODELS = {
    "prompts": lambda at: (stack(at), PROMPTS),
    "default prompt": lambda at: (
        stack(at),
        {"prompts": {"other": "find : "}, "default_prompt_name": "other"},
    ),
    "unpooled prompt": lambda at: (
        stack(at, pooling={"include_prompt": False}),
        {"prompts": {"query": "Find by card : ", "document": "passage : "}},
    ),
    "lower case": lambda at: (stack(at, do_lower_case=True), PROMPTS),
    "truncated": lambda at: (stack(at), {"truncate_dim": 8}),
    "router": lambda at: (routed(at), {}),
    "static": lambda at: (static(), PROMPTS),
    "qwen3": lambda at: (stack(at, "qwen3", {"pooling_mode": "lasttoken"}), PROMPTS),
    "gemma3": lambda at: ([*stack(at, "gemma3"), modules.Dense(32, 16)], PROMPTS),
}


def defined(tmp_path, name):
    parts, options = MODELS[name](tmp_path / "body")
    SentenceTransformer(modules=parts, device="cpu", **options).save(str(tmp_path / "model"))
    return str(tmp_path / "model")


def loaded(path, **params):
    return SentenceEncoder(Pretrained(path, None), FaqEncoderParams(path=path, **params))


@pytest.mark.parametrize("name", MODELS)
def test_the_vectors_are_those_of_sentence_transformers(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    loaded(path := defined(tmp_path, name), max_tokens=512).write(tmp_path / "onnx")
    theirs = SentenceTransformer(path, device="cpu")
    options = {"normalize_embeddings": True, "batch_size": 1}
    expected = [*theirs.encode_query(TEXTS, **options), *theirs.encode_document(TEXTS, **options)]
    ours, _ = encode(tmp_path / "onnx", [*map(str.upper, TEXTS), *TEXTS], range(3, 6))
    assert np.allclose(ours, expected, atol=1e-4)


def test_the_tokens_are_those_of_sentence_transformers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaded(path := saved(tmp_path / "bert", CONFIGS["bert"]())).write(folder := tmp_path / "onnx")
    theirs = SentenceTransformer(path, device="cpu").encode(TEXTS[0], output_value=None)
    for expected_new in (3, 0):  # the second time, from the cache
        vectors, tokens, new = encode_tokens(folder, TEXTS)
        assert new == expected_new and np.array_equal(vectors, encode(folder, TEXTS)[0])
        assert tokens[0].ids.tolist() == theirs["input_ids"].tolist() and len(tokens[2].ids) == 32
        assert np.allclose(tokens[0].states, theirs["token_embeddings"], atol=1e-4)


def test_params_give_the_prefixes_that_a_model_does_not_declare(tmp_path):
    path = saved(tmp_path / "e5", CONFIGS["bert"]())
    loaded(path, query_prefix="query : ", document_prefix="passage : ").write(tmp_path / "onnx")
    copy_network(tmp_path / "onnx", tmp_path / "shipped", int8=False)
    theirs = SentenceTransformer(path, device="cpu").encode
    for network, prefix in (
        (Network(tmp_path / "shipped"), "query : "),
        (Network(tmp_path / "onnx", "document"), "passage : "),
    ):
        expected = theirs(prefix + TEXTS[0], normalize_embeddings=True)
        assert np.allclose(network(TEXTS[0]), expected, atol=1e-4)


def test_an_encoder_that_would_give_other_vectors_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "_PROMPT_NAMES", {"query": [], "document": []})
    with pytest.raises(UserError, match="encode_query"):
        loaded(defined(tmp_path, "prompts")).write(tmp_path / "onnx")


def test_a_tokenizer_with_no_limit_stops_at_the_last_position(tmp_path):
    loaded(saved(tmp_path / "short", CONFIGS["roberta"]())).write(tmp_path / "onnx")
    network = Network(tmp_path / "onnx")
    assert len(network.pieces(TEXTS[2]).ids) == 40 and network.cuts(TEXTS[2])
    assert np.isfinite([network(TEXTS[2]), network("")]).all()


@pytest.mark.parametrize("int8", [False, True])
def test_weights_beside_the_graph_are_copied_hashed_and_read_through_links(
    tmp_path, monkeypatch, int8
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tracing, "LARGEST_FILE", 1000)
    vectors = []
    for name in ("one", "other"):  # they differ in nothing but their weights
        loaded(saved(tmp_path / name, CONFIGS["bert"]())).write(folder := tmp_path / f"{name}.out")
        vectors.append(encode(folder, TEXTS)[0])
    assert not np.allclose(*vectors, atol=0.01)
    (linked := tmp_path / "linked").mkdir()
    for file in folder.iterdir():
        (linked / file.name).symlink_to(file)
    copy_network(linked, shipped := tmp_path / "shipped", int8)
    assert (shipped / "model.onnx.data").stat().st_size > 1000
    for place in (linked, shipped):
        assert Network(place)(TEXTS[0]) @ vectors[1][0] > 0.98


@pytest.mark.parametrize("name", ["router", "static", "unpooled prompt"])
def test_each_side_is_tuned(tmp_path, name):
    encoder = loaded(defined(tmp_path, name))
    right = [("how do i pay ?", "by card"), ("pay ?", "by card"), ("open ?", "we open at nine")]
    params = TuneParams(epochs=12, learning_rate=0.01)
    losses = tune(encoder, TrainingTexts(right, []), params, choose("cpu", "fp32"))
    assert losses[-1] < 0.7 * losses[0]
    encoder.write(tmp_path / "tuned")  # which holds it against the library once more


@pytest.mark.parametrize(
    ("labels", "read"),
    [
        (["contradiction", "entailment", "neutral"], 1),
        (["ENTAILMENT", "not_entailment"], 0),
        (["LABEL_0", "LABEL_1"], 1),
        (["LABEL_0", "LABEL_1", "LABEL_2"], None),
    ],
)
def test_a_reranker_is_read_by_the_label_that_says_match(tmp_path, labels, read):
    auto = transformers.AutoModelForSequenceClassification
    path = saved(tmp_path / "nli", CONFIGS["bert"](id2label=dict(enumerate(labels))), auto)
    if read is None:
        with pytest.raises(UserError, match="LABEL_2"):
            CrossEncoder(Pretrained(path, None), 32)
        return
    CrossEncoder(Pretrained(path, None), 32).write(tmp_path / "onnx")
    pieces = words().encode(*TEXTS[:2])
    ids, types = torch.tensor([pieces.ids]), torch.tensor([pieces.type_ids])
    expected = auto.from_pretrained(path)(ids, token_type_ids=types).logits.log_softmax(-1)[0, read]
    assert Network(tmp_path / "onnx")(*TEXTS[:2])[-1] == pytest.approx(expected.item(), abs=1e-4)


def test_a_folder_migrated_from_the_first_format_reads_texts_as_they_stand(tmp_path):
    loaded(saved(tmp_path / "cased", CONFIGS["bert"]())).write(folder := tmp_path / "onnx")
    assert json.loads((folder / "prefixes.json").read_text()) == {"query": "", "document": ""}
    assert Network(folder).pieces("Find").tokens[1] == "find"
    (folder / "prefixes.json").write_text('{"query": "", "document": "", "as_typed": true}')
    assert Network(folder).pieces("Find").tokens[1] == "Find"


def test_a_pinned_encoder_is_converted_once_for_all_projects(tmp_path, monkeypatch):
    def convert(name):
        project = lay_out(tmp_path / name)
        project.pairflow("add", "a", "--task=faq", "--train=sample/faq/help.csv")
        project.stages("faq_encoder@a-faq")
        receipt = project.read("receipts/faq_encoder@a-faq.json")
        return receipt["reused"], receipt["outputs"], receipt["pretrained"]

    def write(self, folder):
        write_json(folder / "model.onnx", "weights")

    monkeypatch.setenv("PAIRFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(SentenceEncoder, "write", write)
    first, second = convert("first"), convert("second")
    [kept] = tmp_path.glob("cache/encoders/*/*/model.onnx")
    kept.write_text("damaged")
    assert (first[0], second, convert("third")) == (False, (True, *first[1:]), first)
