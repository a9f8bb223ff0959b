"""The one test that every model, and each of its ablations, must pass."""

import subprocess
import sys
from dataclasses import asdict, replace

import pytest
import torch
from transformers import BertConfig, BertModel

from models.base import Batch, Graph, Inputs, Pieces, Text
from models.layers.convolution import Convolution
from models.layers.dropout import Dropout
from models.layers.overlap import Match
from models.layers.re2 import Block
from models.layers.recurrent import BiLSTM
from models.layers.unrolled import unrolled
from models.msmm import uncertainty
from pipeline.learning.matcher.examples import Limits
from pipeline.learning.matcher.registry import architecture, model_names
from pipeline.learning.matcher.store import ENCODER, SavedRun, save_graph, save_weights
from pipeline.learning.matcher.vocabulary import Vocabulary
from tests.support import ROOT

MODELS = model_names()
ABLATIONS = {
    "maii": [
        {"word_view": False},
        {"phrase_view": False},
        {"whole_view": False},
        {"max_pooling": True},
    ],
    "mriim": [
        {"self_attention": False},
        {"co_attention": "parallel"},
        {"score": "bilinear"},
        {"score": "scaled_dot"},
    ],
    "msmm": [{"last_stage_only": True}, {"wordnet": "off"}, {"wordnet": "boost"}, {"srl": False}],
    "cross_encoder": [{"layers": 1}],
    "re2": [{"blocks": 3}],
}
CASES = [(name, options) for name in MODELS for options in [{}, *ABLATIONS.get(name, [])]]
every_model = pytest.mark.parametrize(("name", "options"), CASES, ids=map(str, CASES))
WORDS, TAGS, LETTERS = 40, 7, 12
BERT = BertConfig(
    vocab_size=WORDS,
    hidden_size=16,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=24,
    initializer_range=0.2,
)


def small_options(name):
    defaults = asdict(architecture(name, {}, name).options)
    sizes = {key: 24 for key in ("hidden", "filters", "mlp_hidden") if key in defaults}
    if name == "diin":
        sizes |= {"layers": 2, "growth": 6}
    return sizes


def small(name, options):
    return architecture(name, small_options(name) | options, name)


def make_graph():
    generator = torch.Generator().manual_seed(0)
    candidates = torch.randint(9, (WORDS, 3), generator=generator)
    candidates[:5] = 0
    return Graph(candidates, *(torch.randn(9, 6, generator=generator) for _ in range(2)))


def build(name, options, classes=3, match_features=False):
    torch.manual_seed(0)
    vectors = torch.randn(WORDS, 16) / 2
    vectors[0] = 0
    built = small(name, options)
    encoder = BertModel(BERT) if "encoder" in built.options.needs else None
    if "vectors" not in built.options.needs:
        vectors = torch.zeros(WORDS, 0)
    inputs = Inputs(vectors, classes, TAGS, 3, LETTERS, match_features, make_graph(), encoder)
    return built.build(inputs)


def make_batch(lengths, seed=0):
    generator = torch.Generator().manual_seed(seed)
    sides = []
    for side in zip(*lengths, strict=True):
        mask = torch.arange(max(1, *side)) < torch.tensor(side).unsqueeze(1)
        words = torch.randint(1, WORDS, mask.shape, generator=generator) * mask
        # The padding holds noise wherever it can, so that any leak shows.
        roles = torch.randint(TAGS, (*mask.shape, 3), generator=generator)
        letters = torch.randint(1, LETTERS, (*mask.shape, 4), generator=generator)
        letters *= torch.arange(4) < (words % 5).unsqueeze(-1)
        found, rarity, first = torch.rand(3, *mask.shape, generator=generator) * mask
        sides.append(Text(words, mask, roles, letters, Match(found.round(), rarity, first.round())))
    shape = (*sides[0].mask.shape, sides[1].mask.shape[1])
    mask = torch.arange(1 + max(map(sum, lengths))) <= torch.tensor(lengths).sum(1, keepdim=True)
    ids = torch.randint(WORDS, mask.shape, generator=generator)
    return Batch(*sides, torch.rand(shape, generator=generator), Pieces(ids, ids % 2, mask))


def alone(batch, row):
    widths = [max(1, int(text.mask[row].sum())) for text in (batch.left, batch.right)]

    def cut(parts, width):
        return [part[row : row + 1, :width] for part in parts]

    texts = [
        Text(*cut([t.words, t.mask, t.roles, t.characters], width), Match(*cut(t.match, width)))
        for t, width in zip((batch.left, batch.right), widths, strict=True)
    ]
    pieces = Pieces(*cut(batch.pieces, int(batch.pieces.mask[row].sum())))
    return Batch(*texts, batch.similarity[row : row + 1, : widths[0], : widths[1]], pieces)


@every_model
@pytest.mark.parametrize("match_features", [False, True])
def test_padding_changes_nothing(name, options, match_features):
    model = build(name, options, match_features=match_features).eval()
    batch = make_batch([(3, 5), (30, 41), (1, 1), (0, 4), (6, 0), (0, 0)])
    together = model(batch).logits
    for row in range(len(together)):
        assert torch.allclose(model(alone(batch, row)).logits[0], together[row], atol=1e-5)


@every_model
@pytest.mark.parametrize("mixed", [False, True])
def test_every_parameter_gets_a_finite_gradient_even_beside_empty_texts(
    name, options, mixed, monkeypatch
):
    if not torch.cpu._is_avx512_bf16_supported():  # oneDNN would refuse, so torch emulates it
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", not mixed)
    model = build(name, options).requires_grad_(True)
    with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
        output = model(make_batch([(4, 6), (7, 3), (0, 2), (0, 0)]))
        loss = model.loss(output, torch.tensor([0, 1, 2, 0]))
    loss.backward()
    assert loss.isfinite()
    for part, weight in model.named_parameters():
        assert not weight.numel() or (weight.grad.isfinite().all() and weight.grad.any()), part


@every_model
def test_overfits_a_batch(name, options):
    classes = 3 if options else 2
    assert_overfits(build(name, options, classes), classes)


@pytest.mark.parametrize("name", MODELS)
def test_learns_three_classes_with_match_features(name):
    assert_overfits(build(name, {}, 3, match_features=True), 3)


def assert_overfits(model, classes):
    batch = make_batch([(3 + row % 4, 8 - row % 5) for row in range(12)])
    labels = torch.arange(12) % classes
    adam = torch.optim.Adam(model.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(adam, 1, 0, total_iters=100)
    for _ in range(100):  # at a fixed rate, a late jump can lose a row on some processors
        adam.zero_grad()
        model.loss(model(batch), labels).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        adam.step()
        schedule.step()
    assert model.eval()(batch).logits.argmax(1).tolist() == labels.tolist()


@every_model
def test_save_and_load_give_the_same_scores(name, options, tmp_path):
    model = build(name, options).eval()
    vocabulary = Vocabulary(
        [*map(str, range(WORDS))], [*map(str, range(TAGS))], 0.1, "x" * (LETTERS - 1)
    )
    settings = asdict(small(name, options).options)
    saved = SavedRun(name, settings, [*"abc"], [1], Limits(9, 9, 3), vocabulary, {})
    saved.save(tmp_path)
    save_weights(model, tmp_path, 1)
    save_graph(make_graph(), tmp_path)
    if name == "cross_encoder":
        BERT.save_pretrained(tmp_path / ENCODER)
    assert SavedRun.load(tmp_path) == saved
    batch = make_batch([(4, 6), (7, 3)])
    torch.manual_seed(99)
    loaded = SavedRun.load(tmp_path).load_model(tmp_path, 1, torch.device("cpu"))
    assert torch.equal(loaded(batch).logits, model(batch).logits)


@pytest.mark.parametrize(("name", "options"), [case for case in CASES if case[1]])
def test_each_ablation_changes_the_model(name, options):
    batch = make_batch([(4, 6), (7, 3)])
    whole, ablated = (build(name, chosen).eval()(batch).logits for chosen in ({}, options))
    assert not torch.equal(whole, ablated)


def test_msmm_answers_from_its_surer_stage_and_weighs_the_losses():
    assert uncertainty(torch.zeros(1, 3)).item() == pytest.approx(1)
    assert uncertainty(torch.tensor([[0.0, 0.0, -99.0]])).item() == pytest.approx(0.63093, abs=1e-5)
    model, labels = build("msmm", {}).eval(), torch.arange(30) % 3
    output = model(make_batch([(1 + row % 7, 9) for row in range(30)]))
    stages = torch.stack(output.stage_logits)
    surer = torch.distributions.Categorical(logits=stages).entropy().argmin(0)
    assert torch.equal(output.stage, surer + 1)
    assert torch.equal(output.logits, stages[surer, torch.arange(30)])
    first, second = (torch.nn.functional.cross_entropy(logits, labels) for logits in stages)
    assert torch.allclose(model.loss(output, labels), 0.2 * first + 0.8 * second)


def test_msmm_skips_its_second_stage_only_where_the_first_is_sure():
    batch = make_batch([(1 + row % 7, 9) for row in range(30)])
    whole = build("msmm", {}).eval()(batch)
    doubt = uncertainty(whole.stage_logits[0])
    model, seen = build("msmm", {"sure": doubt.median().item()}).eval(), []
    model.second.register_forward_hook(lambda _, inputs, output: seen.append(len(inputs[0])))
    quick, sure = model(batch), doubt < doubt.median()
    assert seen == [16] and (quick.stage[sure] == 1).all()
    expected = torch.where(sure.unsqueeze(1), whole.stage_logits[0], whole.logits)
    assert torch.allclose(quick.logits, expected, atol=1e-6)


def test_msmm_skips_in_half_precision_too(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        output = build("msmm", {"sure": 0.01}, match_features=True).eval()(make_batch([(4, 6)]))
    assert output.logits.isfinite().all()


@pytest.mark.parametrize("name", MODELS)
def test_match_features_reach_every_model(name):
    model, batch = build(name, {}, match_features=True).eval(), make_batch([(4, 6), (7, 3)])
    unmatched = batch.left.match._replace(found=torch.zeros(2, 7))
    other = replace(batch, left=replace(batch.left, match=unmatched))
    assert not torch.allclose(model(batch).logits, model(other).logits)


def test_frozen_layers_are_the_bottom_ones():
    model = build("cross_encoder", {"frozen_layers": 1})
    trained = {
        name.split(".")[3]
        for name, weight in model.named_parameters()
        if weight.requires_grad and ".layer." in name
    }
    assert trained == {"1"}


def test_bilstm_equals_torchs_on_packed_sequences():
    ours, theirs = BiLSTM(5, 4), torch.nn.LSTM(5, 4, batch_first=True, bidirectional=True)
    behind = {f"{name}_reverse": value for name, value in ours.behind.state_dict().items()}
    theirs.load_state_dict(ours.ahead.state_dict() | behind)
    x, lengths = torch.randn(3, 6, 5), torch.tensor([6, 3, 1])
    packed = torch.nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True)
    expected, _ = torch.nn.utils.rnn.pad_packed_sequence(theirs(packed)[0], batch_first=True)
    assert torch.allclose(ours(x, torch.arange(6) < lengths.unsqueeze(1)), expected, atol=1e-6)


@pytest.mark.parametrize("lengths", [[6, 3, 1, 0], [1, 0], [2, 2]], ids=str)
def test_the_unrolled_bilstm_has_the_states_and_gradients_of_torchs(lengths):
    torch.manual_seed(0)
    layer, shape = BiLSTM(9, 4).double(), (len(lengths), max(lengths))
    mask = torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
    parts = [torch.randn(*shape, size).double().requires_grad_(size != 3) for size in (2, 3, 4)]
    leaves, outer = [parts[0], parts[2], *layer.parameters()], torch.randn(*shape, 8).double()
    ours, theirs = unrolled(layer.ahead, layer.behind, parts, mask), layer(parts, mask)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, outer) for y in (ours, theirs)))


@pytest.mark.parametrize(("left", "right", "calls"), [(6, 3, 1), (1, 5, 1), (4, 4, 1), (2, 200, 2)])
def test_two_texts_in_one_call_have_the_states_and_gradients_of_two_calls(left, right, calls):
    torch.manual_seed(0)
    layer, made = BiLSTM(5, 4).double(), []
    a, b = (torch.randn(3, width, 5).double().requires_grad_() for width in (left, right))
    a_mask, b_mask = (torch.arange(n) < torch.tensor([[n], [1], [0]]) for n in (left, right))
    apart = layer(a, a_mask), layer(b, b_mask)
    layer.register_forward_hook(lambda *_: made.append(1))
    together = layer.both(a, a_mask, b, b_mask)
    assert len(made) == calls
    torch.testing.assert_close(together, apart)
    leaves, outer = [a, b, *layer.parameters()], [torch.randn_like(y) for y in apart]
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, outer) for y in (together, apart)))


def test_a_bilstm_that_trains_in_bf16_stays_close_to_fp32():
    torch.manual_seed(0)
    layer, x = BiLSTM(16, 12), torch.randn(8, 40, 16)
    mask, outer = torch.arange(40) < torch.randint(41, (8, 1)), torch.randn(8, 40, 24)
    with torch.autocast("cpu", torch.bfloat16):
        half = layer(x.chunk(2, -1), mask)
    assert half.dtype == torch.bfloat16
    assert not half[~mask].any()
    gradients = (
        torch.autograd.grad(y.float(), list(layer.parameters()), outer)
        for y in (half, layer(x, mask))
    )
    for ours, exact in zip(*gradients, strict=True):
        assert (ours - exact).norm() < 0.02 * exact.norm()


def test_fusion_is_re2s_three_comparisons():
    block, (x, a) = Block(3, 4, 1, 3, 0, None).double(), torch.randn(2, 2, 5, 7).double()
    for layer in block.comparisons:
        torch.nn.init.normal_(layer.bias)
    compared = [
        torch.nn.functional.gelu(layer(torch.cat([x, other], -1)))
        for layer, other in zip(block.comparisons, (a, x - a, x * a), strict=True)
    ]
    torch.testing.assert_close(block._fuse(x, a), block.fusion(torch.cat(compared, -1)))


@pytest.mark.parametrize("wide", [False, True])
def test_convolution_equals_torchs(wide):
    ours, x = Convolution(5, 4, 3, wide), torch.randn(2, 6, 5)
    weight = ours.filters.weight.view(4, 3, 5).mT
    expected = torch.nn.functional.conv1d(x.mT, weight, ours.filters.bias, padding=1 + wide).mT
    assert torch.allclose(ours(x, torch.ones(2, 6, dtype=torch.bool)), expected, atol=1e-6)


@pytest.mark.parametrize("rate", [1e-9, 0.1, 0.5, 0.9])
def test_dropout_drops_its_share_at_every_position_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(100_001, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)


def test_models_trainer_and_labeler_import_without_dvc_or_prefect():
    modules = [*(f"models.{name}" for name in MODELS), "pipeline.learning.training.trainer"]
    blocked = "import sys; sys.modules.update(dvc=None, dvclive=None, prefect=None)"
    program = f"{blocked}; import {', '.join(modules)}, pipeline.stages.srl_train.fit"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
