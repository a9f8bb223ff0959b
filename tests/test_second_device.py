"""What a GPU demands, checked without one. Meta tensors stand in for the second device."""

from dataclasses import is_dataclass

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from transformers import BertModel

from models.layers.recurrent import states_of
from models.roles.single_pass import SinglePassTagger
from models.roles.tagger import RoleTagger
from pipeline.compute.device import Compute, choose
from pipeline.core.errors import UserError
from pipeline.features.roles.labeler import Labeler
from pipeline.features.roles.passes import Cutter
from pipeline.learning.training.checkpoints import Checkpoint
from pipeline.stages.srl_train.lessons import Annotated, batch_loss, lessons
from tests.test_models import BERT, MODELS, build, make_batch

META = torch.device("meta")


class OneDevice(TorchDispatchMode):
    """Some meta kernels accept a CPU tensor that CUDA's would refuse. MPS has no float64."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [x for x in tree_leaves((args, kwargs)) if torch.is_tensor(x) and x.ndim]
        assert len({x.device for x in tensors}) < 2, f"{function} mixes devices"
        assert not any(x.is_meta and x.dtype == torch.float64 for x in tensors), function
        if function is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            return False  # transformers asks whether a batch is free of padding
        return function(*args, **kwargs or {})


@pytest.fixture(autouse=True)
def autocast_on_meta(monkeypatch):
    """The meta device has no autocast to ask about, so the CPU's answers for it."""
    enabled, dtype, autocast = torch.is_autocast_enabled, torch.get_autocast_dtype, torch.autocast
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: enabled("cpu"))
    monkeypatch.setattr(torch, "get_autocast_dtype", lambda _: dtype("cpu"))
    monkeypatch.setattr(torch, "autocast", lambda _, *a, **k: autocast("cpu", *a, **k))


def moved(value):
    if is_dataclass(value):
        return type(value)(**{name: moved(part) for name, part in vars(value).items()})
    return tree_map(lambda tensor: tensor.to(META), value)


def step(model):
    batch = moved(make_batch([(2, 3), (1, 2)]))
    with OneDevice():
        model.loss(model(batch), torch.tensor([0, 1]).to(META)).backward()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_trains_on_a_second_device(name):
    step(model := build(name, {}, match_features=True).to(META))
    assert all(weight.grad.is_meta for weight in model.parameters() if weight.requires_grad)


@pytest.mark.parametrize("design", [RoleTagger, SinglePassTagger])
def test_the_labeler_trains_on_a_second_device(monkeypatch, design):
    cutter = Cutter(lambda words: [[5, 6]] * len(words), [1], [2], 0, 3, 64)
    monkeypatch.setattr(Cutter, "of", lambda *_: cutter)
    tagger = design(BertModel(BERT, add_pooling_layer=False), 2, 4, 0.1)
    labeler = Labeler(tagger, None, ["O", "B-V"], Compute(META, "fp32"))
    item = Annotated(["dogs", "bark"], [1], [["O", "B-V"]])
    always, sometimes = lessons(labeler, [item])
    with OneDevice():
        batch_loss(labeler, always + sometimes, [item]).backward()
    assert all(weight.grad.is_meta for weight in tagger.parameters() if weight.requires_grad)


def test_a_tensor_left_on_the_cpu_is_caught():
    model = build("kablstm", {}).to(META)
    model.entities.vectors = torch.zeros(model.entities.vectors.shape)
    with pytest.raises(AssertionError, match="mixes devices"):
        step(model)


def test_under_bf16_a_second_devices_lstm_runs_in_fp32():
    layer, seen = torch.nn.LSTM(3, 2).to(META), []
    layer.register_forward_pre_hook(
        lambda _, given: seen.append((given[0].dtype, torch.is_autocast_enabled("meta")))
    )
    with Compute(META, "bf16").autocast():
        states = states_of(layer, torch.zeros(2, 1, 3, device=META).bfloat16())
    assert seen == [(torch.float32, False)] and states.dtype == torch.bfloat16


def test_weights_that_share_one_buffer_are_saved_and_give_the_same_answers(tmp_path):
    model, batch = build("esim", {}).eval(), make_batch([(4, 6)])
    weights = list(model.encoder.parameters())
    torch.nn.utils.vector_to_parameters(torch.nn.utils.parameters_to_vector(weights) * 2, weights)
    assert len({weight.untyped_storage().data_ptr() for weight in weights}) == 1
    checkpoint, other = Checkpoint(tmp_path / "a.safetensors"), build("esim", {}).eval()
    checkpoint.save(model.state_dict(), {})
    other.load_state_dict(checkpoint.load()[0])
    torch.testing.assert_close(other(batch).logits, model(batch).logits)


def test_apples_gpu_is_chosen_where_torch_offers_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose() == Compute(torch.device("mps"), "fp32")
    with pytest.raises(UserError, match="computes in fp32"):
        choose("mps", "bf16")
