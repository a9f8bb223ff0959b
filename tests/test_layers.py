"""Single models and layers, against torch's own and against their definitions."""

import subprocess
import sys

import pytest
import torch

from models.layers.attention import dots
from models.layers.convolution import Convolution
from models.layers.dropout import Dropout
from models.layers.pooling import max_pool
from models.layers.re2 import Block
from models.layers.recurrent import BiLSTM
from models.layers.unrolled import unrolled
from models.msmm import uncertainty
from tests.support import ROOT
from tests.test_models import CASES, MODELS, build, make_batch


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


@pytest.mark.parametrize("lengths", [[3, 0, 6, 1, 3], [1, 0], [2, 2], [0]], ids=str)
def test_the_unrolled_bilstm_has_the_states_and_gradients_of_torchs(lengths):
    torch.manual_seed(0)
    layer, shape = BiLSTM(9, 4).double(), (len(lengths), max(1, *lengths))
    mask = torch.arange(shape[1]) < torch.tensor(lengths).unsqueeze(1)
    parts = [torch.randn(*shape, size).double().requires_grad_(size != 3) for size in (2, 3, 4)]
    leaves, outer = [parts[0], parts[2], *layer.parameters()], torch.randn(*shape, 8).double()
    ours, theirs = (
        unrolled(layer.ahead, layer.behind, parts, mask),
        layer(torch.cat(parts, -1), mask),
    )
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, outer) for y in (ours, theirs)))


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize(("left", "right", "calls"), [(6, 3, 1), (1, 5, 1), (4, 4, 1), (2, 200, 2)])
def test_two_texts_in_one_call_have_the_states_and_gradients_of_two(left, right, calls, in_parts):
    torch.manual_seed(0)
    layer, made = BiLSTM(5, 4).double(), []
    a, b = (torch.randn(3, width, 5).double().requires_grad_() for width in (left, right))
    a_mask, b_mask = (torch.arange(n) < torch.tensor([[n], [1], [0]]) for n in (left, right))
    apart = layer(a, a_mask), layer(b, b_mask)
    layer.register_forward_hook(lambda *_: made.append(1))
    a_words, b_words = (x.chunk(2, -1) if in_parts else x for x in (a, b))
    together = layer.both(a_words, a_mask, b_words, b_mask)
    assert len(made) == (1 if in_parts else calls)
    torch.testing.assert_close(together, apart)
    leaves, outer = [a, b, *layer.parameters()], [torch.randn_like(y) for y in apart]
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, outer) for y in (together, apart)))


def test_a_bilstm_that_trains_in_bf16_stays_close_to_fp32():
    torch.manual_seed(0)
    layer, x = BiLSTM(48, 12), torch.randn(8, 40, 48)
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


@pytest.mark.parametrize("half", [False, True])
def test_dots_have_the_values_and_gradients_of_a_product(half):
    x, y = (torch.randn(2, words, 8, requires_grad=True) for words in (3, 5))
    with torch.autocast("cpu", torch.bfloat16, enabled=half):
        products = dots(x, y), x @ y.mT
    outer = torch.randn_like(products[0])
    torch.testing.assert_close(*[(p, *torch.autograd.grad(p, (x, y), outer)) for p in products])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_max_pool_reads_only_real_words(dtype):
    x = torch.tensor([[-900.0, -800, 3e4], [5, -3e4, 7]], dtype=dtype).unsqueeze(-1)
    pooled = max_pool(x.requires_grad_(), torch.tensor([[True, True, False], [False] * 3]))
    assert pooled.tolist() == [[-800], [0]]
    assert torch.autograd.grad(pooled.sum(), x)[0].squeeze().tolist() == [[0, 1, 0], [0, 0, 0]]


def test_fusion_is_re2s_three_comparisons():
    block = Block(3, 4, 1, 3, 0, None).double()
    q, a, attention, back = (torch.randn(2, *s).double() for s in ((3, 7), (5, 7), (3, 5), (5, 3)))
    for layer in block.comparisons:
        torch.nn.init.normal_(layer.bias)
    sides = (q, attention @ a), (a, back @ q)
    for fused, (x, y) in zip(block._fuse(q, attention, a, back), sides, strict=True):
        compared = [
            torch.nn.functional.gelu(layer(torch.cat([x, other], -1)))
            for layer, other in zip(block.comparisons, (y, x - y, x * y), strict=True)
        ]
        torch.testing.assert_close(fused, block.fusion(torch.cat(compared, -1)))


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
