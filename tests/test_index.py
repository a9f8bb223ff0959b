"""The local index's quick scans, against plain sums in NumPy."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from pipeline.features.faq.encoder import Tokens
from pipeline.features.faq.filters import Chosen
from pipeline.features.faq.index import Later, LocalIndex, Query
from pipeline.features.faq.ranking import DEPTH
from pipeline.features.faq.rounded import PRODUCT, RoundedVectors
from pipeline.features.faq.tokens import TokenIndex


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def test_the_graph_is_one_product_of_integers():
    types = {"q": TensorProto.UINT8, "v": TensorProto.INT8, "s": TensorProto.INT32}
    *given, result = (helper.make_tensor_value_info(*named, None) for named in types.items())
    node = helper.make_node("MatMulInteger", ["q", "v"], ["s"])
    graph, versions = helper.make_graph([node], "g", given, [result]), [helper.make_opsetid("", 17)]
    model = helper.make_model(graph, opset_imports=versions, ir_version=8)
    assert model.SerializeToString() == PRODUCT


def test_the_largest_products_do_not_overflow():
    vectors = unit(np.array([[1.0] * 384, [-1.0] * 384]))
    assert RoundedVectors.of(vectors).products(vectors) == pytest.approx(vectors @ vectors.T, 1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_rounding_changes_no_listed_answer_and_no_score(seed):
    """The vectors lie in tight clusters, where rounding alone would change their order."""
    random, answers, count = np.random.default_rng(seed), 5 * DEPTH, 2500
    centres = random.normal(size=(4, 48)) + seed % 2 * 3
    vectors = unit(centres[random.integers(4, size=count)] + random.normal(0, 0.03, (count, 48)))
    right = [[*{*random.integers(400, size=2).tolist()}] for _ in range(count - answers - 50)]
    later = Later(vectors[-50:], random.integers(answers, size=50))
    plain = LocalIndex.of(vectors[:-50], [["a"]] * (count - 50), right)
    index = LocalIndex(plain.vectors, plain.by_answer, plain.by_question, plain.links, later)
    for asked in unit(centres + random.normal(0, 0.5, (4, 48))):
        cosines, expected = np.vecdot(vectors, asked), np.full((2, answers), -1, np.float32)
        expected[0] = cosines[:answers]
        np.maximum.at(expected[0], later.answers, cosines[-50:])
        for question, own in enumerate(right, answers):
            expected[1, own] = np.maximum(expected[1, own], cosines[question])
        chosen, best = random.random(answers) < 0.4, {3}
        for some in (np.arange(answers), np.flatnonzero(chosen)):
            for row in expected[:, some]:
                best |= {*some[np.argsort(-row, kind="stable")[: min(DEPTH, (row > -1).sum())]]}
        listed, scores = index.search(Query("", asked, []), np.array([3]), Chosen(chosen, []))
        assert {*listed} == best and np.array_equal(scores[:2], expected[:, listed])


def test_each_token_finds_its_nearest_and_counts_by_its_rarity():
    random = np.random.default_rng(0)
    texts = [
        Tokens(random.integers(12, size=n), unit(random.normal(size=(n, 64))))
        for n in random.integers(1, 6, size=9)
    ]
    owners, pieces = [n % 4 for n in range(9)], [{} for _ in range(4)]
    for text, answer in zip(texts, owners, strict=True):
        for piece, state in zip(*text, strict=True):
            pieces[answer][piece] = pieces[answer].get(piece, 0) + state
    asked = Tokens(np.array([*texts[1].ids, 500]), np.stack([*texts[1].states, texts[2].states[0]]))
    idf = [np.log(5 / (sum(piece in held for held in pieces) + 0.5)) for piece in asked.ids]
    expected = [
        np.average([max(unit(v) @ state for v in held.values()) for state in asked.states], 0, idf)
        for held in pieces
    ]
    assert TokenIndex.of(texts, owners)(asked) == pytest.approx(expected, abs=0.01)
