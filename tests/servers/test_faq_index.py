"""A FAQ's index on real OpenSearch servers, against the local one."""

import json
import os
from contextlib import chdir

import pytest
import requests

from benchmarks.service import serving
from tests.faqs import intents, save
from tests.servers.gateway import gateway
from tests.servers.prefect_support import wait_for
from tests.support import lay_out, pairflow

RUN, ROWS = "bank-faq", intents(900)
QUESTIONS = [row[0] for row in intents(2016) if row not in ROWS][:8]
QUESTIONS += ["is there duty on a parcel", "???", 'text:a* "b (', "借呗"]


@pytest.fixture(scope="module")
def faq(tmp_path_factory):
    """With more answers than a shortlist holds."""
    project = lay_out(tmp_path_factory.mktemp("faq"))
    spare = [[f"Form {n} is about your card, or else about page {7 * n}."] for n in range(150)]
    spare.append(["Nothing is said here. " * 40 + "A parcel from abroad is free of duty."])
    rows = [[*row, row[1][-1]] for row in ROWS]
    files = [
        "--train",
        save(project / "bank.csv", ["text", "intent", "team"], rows),
        "--public=team",
    ]
    files += ["--answers", save(project / "more.csv", ["answer"], spare)]
    project.pairflow("add", "bank", "--task", "faq", *files)
    project.set(f"faqs.{RUN}.tune.epochs", 0)
    kinds = ("encoder", "mine", "train", "select", "evaluate")
    project.stages("ingest@bank", *(f"faq_{kind}@{RUN}" for kind in kinds))
    save(project / "asked.csv", ["question"], [[text] for text in QUESTIONS])
    return project


def replies(project, index, *flags):
    with chdir(project.root):
        said = pairflow(
            "ask", RUN, "--file", "asked.csv", "--index", index, "--json", *flags
        ).stdout
    return json.loads(said)


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert [a["answer"] for a in one["answers"]] == [a["answer"] for a in other["answers"]]
        scores = [[a["score"] for a in side["answers"]] for side in (one, other)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_a_server_gives_the_local_replies_from_several_shards(faq, each_server, monkeypatch):
    monkeypatch.setattr("pipeline.serving.faq.server.ENTRIES_A_SHARD", 400)
    monkeypatch.setenv("PAIRFLOW_SEARCH_URL", each_server.url)
    before = requests.get(f"{each_server.url}/pairflow-*").json().keys()
    assert_same(expected := replies(faq, "local"), replies(faq, "server"))
    monkeypatch.setattr("pipeline.features.faq.shortlist._SCANNED", 0)
    chosen = replies(faq, "server", "--where=team=b")
    assert_same(replies(faq, "local", "--where=team=b"), chosen)
    assert {one["fields"]["team"] for reply in chosen for one in reply["answers"]} == {"b"}
    with gateway(each_server.url, elastic=True) as url:
        monkeypatch.setenv("PAIRFLOW_SEARCH_URL", url)
        assert_same(expected, replies(faq, "server"))
    [index] = requests.get(f"{each_server.url}/pairflow-*").json().keys() - before
    assert requests.get(f"{each_server.url}/{index}/_count").json()["_shards"]["total"] == 3


def test_an_outage_is_a_quick_503_and_a_lost_index_is_filled_again(desk_of, server, monkeypatch):
    def ask():
        return requests.post(f"{url}/ask", json={"questions": QUESTIONS[:1]}, timeout=60)

    def indexes():
        return requests.get(f"{server.url}/pairflow-*").json().keys() - others

    desk, others = desk_of("faq"), requests.get(f"{server.url}/pairflow-*").json().keys()
    monkeypatch.setenv("PAIRFLOW_SEARCH_URL", server.url)
    with serving(desk.root, desk.run, env=os.environ | {"PAIRFLOW_FAQ_INDEX": "server"}) as (
        url,
        _,
    ):
        expected, [first] = ask().json()[0]["answers"], indexes()
        server.command("stop")
        try:
            for refused in (ask(), ask(), requests.get(f"{url}/health")):
                assert refused.status_code == 503 and "127.0.0.1" not in refused.text
        finally:
            server.start()
        wait_for(lambda: ask().ok, "the index")
        requests.delete(f"{server.url}/{first}").raise_for_status()
        assert ask().status_code == 503
        wait_for(lambda: requests.get(f"{url}/health").ok, "the index")
        assert ask().json()[0]["answers"] == expected

    desk.pairflow("promote", desk.run)
    desk.correct()
    desk.build()
    desk.answer("a question", "--index=server")
    assert "Removed" not in desk.pairflow("search", "prune").stdout and len(indexes()) == 2
    desk.call("git", "tag", "--delete", *desk.call("git", "tag").stdout.split())
    assert f"Would remove {first}" in desk.pairflow("search", "prune", "--dry-run").stdout
    assert len(indexes()) == 2
    desk.pairflow("search", "prune")
    assert len(indexes()) == 1 and first not in indexes()
    assert others <= requests.get(f"{server.url}/pairflow-*").json().keys()
