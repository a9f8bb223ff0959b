"""MAII, MRIIM and MSMM with fixed weights, against their papers' equations in NumPy."""

import math

import numpy as np
import pytest
import torch

from tests.test_models import build, make_batch

LEFT, RIGHT = 4, 6
BATCH = make_batch([(LEFT, RIGHT), (7, 9)])  # the second row pads the first


def fixed(name, options):
    """The model, its weights by name, and the first pair's word vectors."""
    model, random = build(name, options).eval(), np.random.default_rng(0)
    w = {}
    for key, value in model.state_dict().items():
        scale = 1.5 * value.shape[-1] ** -0.5 if value.ndim == 2 else 0.2
        w[key] = np.array(0.3) if value.ndim == 0 else random.normal(0, scale, value.shape)
    model.double().load_state_dict({key: torch.tensor(value) for key, value in w.items()})
    table = w["embedding.weight"]
    return model, w, table[BATCH.left.words[0, :LEFT]], table[BATCH.right.words[0, :RIGHT]]


def assert_close(ours, expected):
    np.testing.assert_allclose(ours.detach().numpy(), expected, atol=1e-6, rtol=1e-5)


def join(*parts):
    return np.concatenate(parts, -1)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2


def dense(w, name, x):
    return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)


def convolve(w, name, x, margin):
    x = np.pad(x, [(margin, margin), (0, 0)])
    return np.array([dense(w, f"{name}.filters", x[i : i + 3].ravel()) for i in range(len(x) - 2)])


def bilstm(w, x):
    def run(side, words):
        wi, wh, bi, bh = (
            w[f"encoder.{side}.{kind}_{part}_l0"]
            for kind in ("weight", "bias")
            for part in ("ih", "hh")
        )
        h = c = np.zeros(wh.shape[1])
        for word in words:
            gates = (wi @ word + bi + wh @ h + bh).reshape(4, -1)
            i, f, _, o = 1 / (1 + np.exp(-gates))
            c = f * c + i * np.tanh(gates[2])
            yield (h := o * np.tanh(c))

    return join(list(run("ahead", x)), list(run("behind", x[::-1]))[::-1])


@pytest.mark.parametrize("change", ["", "word_view", "phrase_view", "whole_view", "max_pooling"])
def test_maii(change):
    model, w, p, h = fixed("maii", {change: change == "max_pooling"} if change else {})

    def phrases(x):
        wide = np.tanh(convolve(w, "convolution", x, margin=2))
        return np.array([wide[i : i + 3].mean(0) for i in range(len(x))])

    def summary(x, other):
        views = [x]
        if change != "word_view":
            views.append(softmax(x @ other.T) @ other)
        if change != "phrase_view":
            views.append(softmax(phrases(x) @ phrases(other).T) @ phrases(other))
        if change != "whole_view":
            views.append(softmax(x @ x.T / x.shape[1] ** 0.5) @ x)
        states = bilstm(w, join(*views))
        return join(states.mean(0), states.max(0) if change == "max_pooling" else [])

    hidden = dense(w, "head.1", join(summary(p, h), summary(h, p))).clip(0)
    assert_close(model(BATCH).logits[0], dense(w, "head.3", hidden))


@pytest.mark.parametrize("self_attention", [True, False])
@pytest.mark.parametrize("co_attention", ["alternating", "parallel"])
@pytest.mark.parametrize(
    "reading",
    [
        {},
        {"cosine_gain": 7},
        {"residual": True},
        {"second_values": "first_text"},
        {"mlp_hidden": 5},
    ],
    ids=str,
)
def test_mriim(self_attention, co_attention, reading):
    options = {"self_attention": self_attention, "co_attention": co_attention, "mlp_hidden": None}
    model, w, a, b = fixed("mriim", options | reading)

    def encode(x, other):
        cosines = x @ other.T / np.outer(*(np.linalg.norm(y, axis=1) for y in (x, other)))
        states = bilstm(w, join(x, cosines.max(1, keepdims=True) * reading.get("cosine_gain", 1)))
        if not self_attention:
            return states
        q, k, v = np.split(dense(w, "query_key_value", states), 3, 1)
        return softmax(q @ k.T / k.shape[1] ** 0.5) @ v + states * ("residual" in reading)

    a_s, b_s = encode(a, b), encode(b, a)
    a_c = softmax(a_s @ b_s.T) @ b_s
    through = {"alternating": a_c, "parallel": a_s}[co_attention]
    b_c = softmax(b_s @ through.T) @ (a_s if "second_values" in reading else through)
    pooled = join(a_s.max(0), a_c.max(0), b_s.max(0), b_c.max(0))
    logits = dense(w, "head.1", pooled)
    if "mlp_hidden" in reading:
        logits = dense(w, "head.3", logits.clip(0))
    assert_close(model(BATCH).logits[0], logits)


@pytest.mark.parametrize(
    ("wordnet", "compare"), [("product", True), ("boost", True), ("off", True), ("boost", False)]
)
def test_msmm(wordnet, compare):
    model, w, q, a = fixed("msmm", {"wordnet": wordnet, "compare": compare})
    t = BATCH.similarity[0, :LEFT, :RIGHT].numpy()
    factor = {"product": t, "boost": 1 + t, "off": 1}[wordnet]

    def with_roles(x, text):
        tags = w["role_embedding.weight"][text.roles[0, : len(x)].numpy()]
        return join(x, dense(w, "role_projection", tags.reshape(len(x), -1)))

    def block(name, q, a):
        def encode(x):
            states = x
            for layer in range(3):
                states = gelu(convolve(w, f"{name}.encoder.{layer}", states, margin=1))
            return join(x, states)

        def fuse(x, y):
            others = enumerate((y, x - y, x * y))
            parts = [gelu(dense(w, f"{name}.comparisons.{n}", join(x, z))) for n, z in others]
            return gelu(dense(w, f"{name}.fusion.0", join(*parts)))

        q, a = encode(q), encode(a)
        f_q, f_a = (gelu(dense(w, f"{name}.projection.0", x)) for x in (q, a))
        s = f_q @ f_a.T * w[f"{name}.temperature"] * factor
        return fuse(q, softmax(s) @ a), fuse(a, softmax(s.T) @ q)

    def head(n, q, a):
        q, a = q.max(0), a.max(0)
        features = join(q, a, q - a, q * a) if compare else join(q, a)
        hidden = gelu(dense(w, f"heads.{n}.layers.1.0", features))
        return dense(w, f"heads.{n}.layers.3", hidden)

    q, a = with_roles(q, BATCH.left), with_roles(a, BATCH.right)
    q1, a1 = block("first", q, a)
    logits = np.array([head(0, q1, a1), head(1, *block("second", join(q1, q), join(a1, a)))])
    p, output = softmax(logits), model(BATCH)
    assert_close(torch.stack(output.stage_logits)[:, 0], logits)
    assert_close(output.logits[0], logits[(-p * np.log(p)).sum(1).argmin()])
    first_row = torch.tensor([2, -100])  # the loss ignores -100
    assert_close(model.loss(output, first_row), -np.log(p[:, 2]) @ [0.2, 0.8])
