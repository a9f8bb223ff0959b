"""Fields, filters, long answers, and an entry's lineage, in a FAQ that is built."""

import json
import random

import numpy as np
import pytest

import pairflow
from pipeline.core.errors import UserError
from pipeline.features.faq.encoder import Network
from pipeline.features.faq.filters import Filters
from pipeline.features.faq.index import LocalIndex, Query
from pipeline.features.faq.ranking import Ranker
from pipeline.features.faq.shortlist import shortlist
from pipeline.serving.faq.store import read_index
from tests.desks import FaqDesk, tiny_encoder
from tests.faqs import TOPICS, save

FILLER = "It is as it was, and so it is. " * 30
HEAD = ["id", "question", "product", "answer"]
ROWS = [
    [f"{topic}-{product}", f"how do I change my {topic} on the {product}", product, text]
    for topic in TOPICS[:7]
    for product in ("reader", "phone")
    for text in [f"Open the {product}, and change the {topic} there."]
]
ROWS += [["terms", "what are the terms", "phone", FILLER + "Stop a coupon from abroad. " * 12]]


class Shop(FaqDesk):
    def add(self):
        file = save(self.beside("shop.csv"), HEAD, ROWS)
        self.pairflow("add", "desk", "--task=faq", "--train", file, "--only", "--public=product")
        tiny_encoder(self / "encoder")
        self.set(f"faqs.{self.run}.encoder", {"path": "encoder"})


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop.start(tmp_path_factory.mktemp("shop") / "desk")


def test_a_filter_keeps_to_its_entries_and_the_confidence_follows(shop):
    model, asked = pairflow.load(shop / "runs/desk-faq"), "can I change my parcel"
    either = model.ask(asked)
    for product in ("reader", "PHONE"):
        reply = model.ask(asked, 100, {"Product": product})
        assert reply.answers[0].id == f"parcel-{product.lower()}"
        assert {one.fields["product"] for one in reply.answers} == {product.lower()}
        assert reply.confidence > either.confidence  # its twin is no rival any more
    stored = model.ask(ROWS[-1][1], where={"product": "reader"})
    assert not stored.confident and stored.answers[0].id != "terms"
    assert model.ask(asked, where={"product": "kettle"}).answers == []
    assert model.ask(asked, where={"product": ["reader", "phone"]}) == either
    assert shop.answer(asked, "--where", "product=reader").startswith("Open the reader")
    with pytest.raises(UserError, match=r"no field 'colour'\. They have 'product'"):
        shop.answer(asked, "--where", "colour=red")


@pytest.mark.parametrize("scanned", [2000, 0], ids=["scanned", "shortlisted"])
def test_a_filter_comes_before_the_shortlist_is_cut(monkeypatch, scanned):
    monkeypatch.setattr("pipeline.features.faq.shortlist._SCANNED", scanned)
    draw, count = np.random.default_rng(1), 9000
    vectors = draw.normal(size=(count, 16)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    index = LocalIndex.of(np.concatenate([vectors, vectors[:1]]), [["a"]] * (count + 1), [[0]])
    among = Filters(json.dumps({"n": str(n % 100)}) for n in range(count)).choose({"n": "7"})
    for asked in vectors[random.Random(1).sample(range(count), 20)]:
        listed = shortlist(index, None, Query("", asked, ["b"]), among)
        expected = 7 + 100 * np.argsort(-vectors[7::100] @ asked)
        assert Ranker(weights={"dense": 1}).rank(listed).answers.tolist() == expected.tolist()


def test_a_long_answer_is_found_by_its_end(shop):
    index, encoder = read_index(model := shop / "runs/desk-faq/model"), Network(model / "encoder")
    query, terms = Query("", encoder("Stop a coupon from abroad. " * 12), []), len(ROWS) - 1
    cosines = index.search(query, np.arange(len(ROWS)))[1][0]
    assert cosines.argmax() == terms and cosines[terms] > index.vectors[terms] @ query.vector


@pytest.mark.slow
def test_a_corrected_answer_is_served_and_traced(shop, tmp_path):
    shop, asked = shop.copy(tmp_path / "desk"), "my parcel needs another address"
    more = save(tmp_path / "week 12.csv", ["question", "id"], [[asked, "parcel-phone"]])
    shop.pairflow("append", "desk", more)
    shop.commit("Add a wording")
    shop.pairflow("entry", "edit", "desk", "parcel-phone", "--answer", "It costs 4 euros.")
    shop.pairflow("entry", "retire", "desk", "terms")
    shop.call("pairflow", "reindex", shop.run)
    shop.call("dvc", "status", "--quiet", f"faq_evaluate@{shop.run}", "--with-deps")
    changed = shop.commit("Correct a price")
    shop.pairflow("entry", "retire", "desk", "card-phone")
    shop.build()
    shop.commit("Retire another")
    assert shop.answer(asked) == "It costs 4 euros."
    assert shop.answer(ROWS[-1][1]) != ROWS[-1][3]
    said = shop.pairflow("lineage", shop.run, "--entry", "parcel-phone", "--json").stdout
    found = json.loads(said)
    assert (found["commit"]["hash"], found["fields"]) == (changed, {"product": "phone"})
    sources = {one["text"]: one["source"] for one in found["questions"]}
    assert sources[asked] == {"file": "week 12.csv", "line": 2}
    assert "Correct a price" in shop.pairflow("lineage", shop.run, "--entry", "parcel-phone").stdout
