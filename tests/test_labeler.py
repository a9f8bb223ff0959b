from itertools import product

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from models.roles.single_pass import SinglePassTagger
from models.roles.tagger import RoleTagger
from pipeline.compute.device import choose
from pipeline.features.roles.bio import span_scores, spans, viterbi
from pipeline.features.roles.decoding import Decoder
from pipeline.features.roles.labeler import Labeler

TAGS = ["O", "B-A", "I-A", "B-V", "I-V", "I-ORPHAN"]


def is_valid(tags):
    pairs = zip(["O", *tags], tags, strict=False)
    return all(tag[0] != "I" or before[2:] == tag[2:] for before, tag in pairs)


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_finds_the_best_valid_sequence(seed):
    scores, lengths = np.random.default_rng(seed).normal(size=(4, 4, 6)).astype("f"), [4, 1, 3, 4]
    for row, length, found in zip(scores, lengths, viterbi(scores, lengths, TAGS), strict=True):
        valid = filter(is_valid, product(TAGS, repeat=length))
        totals = {p: sum(row[at, TAGS.index(tag)] for at, tag in enumerate(p)) for p in valid}
        assert tuple(found) == max(totals, key=totals.get)
    coarse = Decoder(TAGS)(torch.from_numpy(scores * 1000), lengths)
    assert coarse == viterbi(scores, lengths, TAGS)


def test_allennlps_decoder_cannot_tell_close_scores_apart():
    tags = ["O", *(f"B-{number}" for number in range(70))]
    scores = torch.zeros(2, 1, len(tags))
    scores[:, 0, :2] = torch.tensor([[0.499, 0.501], [0.49, 0.51]])
    assert Decoder(tags)(scores, [1, 1]) == [["O"], ["B-0"]]


def test_span_f1_needs_exact_spans_and_leaves_out_the_predicate():
    gold, ours = ["B-A", "I-A", "B-V", "B-B", "B-B"], ["B-A", "O", "B-V", "B-B", "O"]
    assert spans(gold) == [("A", 0, 2), ("V", 2, 3), ("B", 3, 4), ("B", 4, 5)]
    assert span_scores([(ours, gold)]) == {"precision": 1 / 2, "recall": 1 / 3, "f1": 0.4}


@pytest.fixture(scope="module")
def labeler(built):
    return Labeler.load(built / "data/labeler", choose("cpu", "fp32"))


def test_the_sample_labeler_learns_roles_and_predicates(built, labeler):
    scores = built.read("runs/labeler.json")["test"]
    assert min(scores["span_f1"], scores["predicate_f1"]) > 0.85
    words = ["The", "miners", "founded", "Oakford", "in", "1750", "."]
    assert labeler.find_predicates([words]) == [[2]]
    expected = [("ARG0", 0, 2), ("V", 2, 3), ("ARG1", 3, 4), ("ARGM-TMP", 4, 6)]
    assert spans(labeler.tag([words], [[2]])[0][0]) == expected


def test_a_sentence_is_encoded_once_for_finding_and_tagging_all_its_predicates(labeler):
    calls, words = (
        [],
        ["the", "monks", "founded", "oakford", "and", "the", "miners", "built", "a", "wall", "."],
    )
    hook = labeler.tagger.encoder.register_forward_hook(lambda *_: calls.append(1))
    [(predicates, _)], [frames] = labeler.label([words]), labeler.tag([words], [[2, 7]])
    hook.remove()
    assert len(calls) == 2 and 2 in predicates and [*map(len, frames)] == [11, 11]


def test_a_labeler_with_one_pass_a_predicate_still_trains_and_keeps_its_format(bare):
    for key, value in {"single_pass": None, "epochs": 1, "batch_size": 16}.items():
        bare.set(f"srl_train.{key}", value)
    bare.stages("ingest_ewt", "srl_train")
    assert bare.read("data/labeler/labeler.json")["version"] == 1
    old = Labeler.load(bare / "data/labeler", choose("cpu", "fp32"))
    [(predicates, [tags])] = old.label([["the", "miners", "founded", "oakford", "."]])
    assert isinstance(old.tagger, RoleTagger) and predicates == [2] and tags[2] == "B-V"


def test_awkward_sentences_get_one_tag_a_word(labeler):
    long = ["unpronounceable"] * 300 + ["the", "miners", "founded", "it"] + ["xqzj"] * 200
    sentences = [[], ["?"], long, ["\u200b", "[SEP]", "🦆", "a" * 5000, "." * 900]]
    found = labeler.find_predicates(sentences)
    assert all(set(at) <= set(range(len(row))) for at, row in zip(found, sentences, strict=True))
    frames = labeler.tag(sentences, [[], [], [0, 302, 503], [1]])
    assert [[len(tags) for tags in row] for row in frames] == [[], [], [504] * 3, [5]]
    assert frames[2][1][302] == "B-V" and all(map(is_valid, frames[2]))
    assert labeler.label(sentences) == list(zip(found, labeler.tag(sentences, found), strict=True))
    assert labeler.find_predicates([]) == labeler.tag([], []) == []


@pytest.mark.parametrize("family", ["roberta", "distilbert", "albert", "electra"])
def test_other_families_of_encoder_see_the_predicate_and_not_the_padding(labeler, family):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(family, vocab_size=30_522, intermediate_size=32, **sizes)
    tagger = RoleTagger(AutoModel.from_config(config), len(TAGS), 8, 0.1).eval()
    cutter = labeler.cutter
    passes = cutter.marked([["dogs", "chase", "cats"], ["word"] * 20], [[0, 1], [3]])
    together, alone = (tagger.encode(cutter.collate(chosen)) for chosen in (passes, passes[:1]))
    assert torch.allclose(together[0, :3], alone[0], atol=1e-5)
    assert not torch.allclose(together[0, :3], together[1, :3], atol=1e-3)

    single = SinglePassTagger(tagger.encoder, len(TAGS), 8, 0.1).eval()

    def logits(sentences):
        batch = cutter.collate(cutter.unmarked(sentences))
        frames = torch.tensor([0, 0]), torch.tensor([0, 1])
        return single.role_logits(single.views(single.encode(batch)), batch.word_mask, *frames)

    alone = logits([["dogs", "chase", "cats"]])
    assert torch.allclose(logits([["dogs", "chase", "cats"], ["a"] * 20])[:, :3], alone, atol=1e-4)
    assert not torch.allclose(alone[0], alone[1], atol=1e-3)


def test_lstm_weights_that_share_one_buffer_are_saved_and_reloaded(built, tmp_path):
    """As cuDNN lays them out."""
    labeler = Labeler.load(built / "data/labeler", compute := choose("cpu", "fp32"))
    weights = list(labeler.tagger.context.parameters())
    buffer = torch.cat([weight.detach().flatten() for weight in weights])
    for weight, part in zip(weights, buffer.split([w.numel() for w in weights]), strict=True):
        weight.data = part.view_as(weight)
    labeler.save(tmp_path)
    words = [["the", "monks", "founded", "oakford", "."]]
    assert Labeler.load(tmp_path, compute).tag(words, [[2]]) == labeler.tag(words, [[2]])
    saved, original = (
        place / "weights.safetensors" for place in (tmp_path, built / "data/labeler")
    )
    assert saved.read_bytes() == original.read_bytes()
