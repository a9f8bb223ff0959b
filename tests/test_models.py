"""The check that every model must pass, yours too. Each project has a copy of this file."""

from dataclasses import asdict, replace

import pytest
import torch
from transformers import BertConfig, BertModel

from models.base import Batch, Graph, Inputs, Pieces, Text
from models.layers.overlap import Match
from pipeline.learning.matcher.examples import Limits
from pipeline.learning.matcher.registry import architecture, model_names
from pipeline.learning.matcher.store import ENCODER, SavedRun, save_graph, save_weights
from pipeline.learning.matcher.vocabulary import Vocabulary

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
        match = Match(found.round(), rarity, first.round())
        own = Pieces(words, 0 * words, mask | (torch.arange(mask.shape[1]) == 0))
        sides.append(Text(words, mask, roles, letters, match, own))
    shape = (*sides[0].mask.shape, sides[1].mask.shape[1])
    mask = torch.arange(1 + max(map(sum, lengths))) <= torch.tensor(lengths).sum(1, keepdim=True)
    ids = torch.randint(WORDS, mask.shape, generator=generator)
    return Batch(*sides, torch.rand(shape, generator=generator), Pieces(ids, ids % 2, mask))


def alone(batch, row):
    widths = [max(1, int(text.mask[row].sum())) for text in (batch.left, batch.right)]

    def cut(parts, width):
        return [part[row : row + 1, :width] for part in parts]

    texts = [
        Text(
            *cut([t.words, t.mask, t.roles, t.characters], width),
            Match(*cut(t.match, width)),
            Pieces(*cut(t.pieces, width)),
        )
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
    if "encoder" in small(name, options).options.needs:
        BERT.save_pretrained(tmp_path / ENCODER)
    assert SavedRun.load(tmp_path) == saved
    batch = make_batch([(4, 6), (7, 3)])
    torch.manual_seed(99)
    loaded = SavedRun.load(tmp_path).load_model(tmp_path, 1, torch.device("cpu"))
    assert torch.equal(loaded(batch).logits, model(batch).logits)


@pytest.mark.parametrize("name", MODELS)
def test_match_features_reach_every_model(name):
    model, batch = build(name, {}, match_features=True).eval(), make_batch([(4, 6), (7, 3)])
    unmatched = batch.left.match._replace(found=torch.zeros(2, 7))
    other = replace(batch, left=replace(batch.left, match=unmatched))
    assert not torch.allclose(model(batch).logits, model(other).logits)
