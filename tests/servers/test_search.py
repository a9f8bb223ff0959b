"""The server engine against real OpenSearch servers."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
import requests

from pipeline.core.errors import PassingError, UserError
from pipeline.features.retrieval.server import connection
from pipeline.features.retrieval.server.connection import Connection
from pipeline.features.retrieval.server.index import Index
from tests.servers.gateway import gateway
from tests.servers.search_support import SAMPLE, assert_same_hits, build, engine, failure, passages
from tests.support import lay_out, real_data
from tests.test_stable_sets import assert_holds_still, questions


@pytest.mark.parametrize(
    ("dataset", "source"), [("wikiqa", "wikiqa"), ("insuranceqa_subset", "insuranceqa_pairs")]
)
def test_every_engine_writes_the_same_bytes(each_server, tmp_path, monkeypatch, dataset, source):
    real_data(source)
    project = lay_out(tmp_path, "paper")
    project.stages(f"ingest@{dataset}", f"segment@{dataset}")
    expected = build(project, dataset, monkeypatch)
    assert build(project, dataset, monkeypatch, each_server.url) == expected
    receipt = project.read(f"receipts/three_class@{dataset}_3.json")
    assert receipt["server"]["version"].startswith(each_server.version)
    assert receipt["server"]["client"] == "elastic-transport"
    [index] = receipt["server"]["indices"]
    requests.delete(f"{each_server.url}/{index}").raise_for_status()
    with gateway(each_server.url, elastic=True) as url:
        assert build(project, dataset, monkeypatch, url) == expected
    told = project.read(f"receipts/three_class@{dataset}_3.json")["server"]
    assert (told["client"], told["indices"]) == ("elasticsearch", {index: "built"})


@pytest.mark.parametrize(("preset", "dataset"), [("sample", "sample_bq"), ("paper", "afqmc")])
def test_both_engines_agree_on_chinese(each_server, tmp_path, monkeypatch, preset, dataset):
    """Question pairs, read as questions with right and wrong answers."""
    if dataset == "afqmc":
        real_data(dataset)
    project = lay_out(tmp_path, preset)
    project.stages(f"ingest@{dataset}")
    rows = project.rows(f"data/pairs/{dataset}.parquet")
    (project / "qa").mkdir()
    for split in ("train", "dev", "test"):
        chosen = [row for row in rows if row["split"] == split][:500]
        lines = [f"{row['left']}\t{row['right']}\t{row['label']}\n" for row in chosen]
        (project / f"qa/WikiQA-{split}.txt").write_text("".join(lines))
        refs = [f"{split}{n} 0 {n} {row['label']}\n" for n, row in enumerate(chosen)]
        (project / f"qa/WikiQA-{split}.ref").write_text("".join(refs))
    project.set(f"datasets.{dataset}.ingest", {"reader": "wikiqa", "path": "qa"})
    project.set(f"three_class.{dataset}_3", {"dataset": dataset})
    project.stages(f"ingest@{dataset}", f"segment@{dataset}")
    assert build(project, dataset, monkeypatch) == build(
        project, dataset, monkeypatch, each_server.url
    )
    assert {row["label"] for row in project.rows(f"data/pairs/{dataset}_3.parquet")} == {0, 1, 2}


def test_no_question_is_syntax_and_none_is_too_long(each_server):
    words = ["a*", "text:b", '"c', "(d", "AND", "e~2", "/f/", "g\\", "🦆x", "借呗", "h" * 400, "?"]
    words += [f"w{number}" for number in range(2000)]
    draw = random.Random(1)
    documents = [" ".join(draw.choices(words[:40], k=draw.randint(0, 90))) for _ in range(300)]
    queries = [*words[:12], "", " ".join(words), *(" ".join(["w1"] * n) for n in (2, 3, 45))]
    assert_same_hits(each_server.url, passages([*documents, " ".join(words)]), passages(queries))
    found = engine(each_server.url, "standard")(passages(documents), passages(queries), 5)
    assert (found.documents[13] >= 0).all() and (found.documents[12] < 0).all()


def test_the_standard_analyzer_splits_for_itself(server):
    documents, queries = passages(["Wu-Palmer score", "other words"]), passages(["PALMER"])
    assert engine(server.url, "standard")(documents, queries, 2).documents.tolist() == [[0, -1]]
    assert engine(server.url)(documents, queries, 2).documents.tolist() == [[-1, -1]]


def test_per_split_indices_agree_and_are_reused(server, sample, monkeypatch):
    sample.set(f"three_class.{SAMPLE}_3.per_split", True)
    expected = build(sample, SAMPLE, monkeypatch)
    for state in ("built", "reused"):
        assert build(sample, SAMPLE, monkeypatch, server.url) == expected
        indices = sample.read(f"receipts/three_class@{SAMPLE}_3.json")["server"]["indices"]
        assert list(indices.values()) == [state] * 3


def test_a_users_set_holds_still_on_a_server_too(server, bare, monkeypatch):
    bare.set("retrieval.engine", "server")
    monkeypatch.setenv("PAIRFLOW_SEARCH_URL", server.url)
    assert_holds_still(bare, questions(0, 40), questions(40, 60), questions(60, 150))
    assert len(bare.read("receipts/three_class@mine_3.json")["server"]["indices"]) == 5
    on_the_server = (bare / "data/pairs/mine_3.parquet").read_bytes()
    assert build(bare, "mine", monkeypatch) == on_the_server


def test_concurrent_runs_share_one_index(server):
    draw = random.Random(2)
    texts = passages(" ".join(draw.choices("abcdefghij", k=9)) for _ in range(9000))
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(assert_same_hits, server.url, texts, texts[:5]) for _ in range(3)]
        assert [run.result() for run in runs] == [None] * 3


def test_a_strangers_index_is_left_alone_and_an_edited_one_refused(server):
    link = Connection({"PAIRFLOW_SEARCH_URL": server.url})
    theirs, edited = Index(link, ["theirs"], "whitespace"), Index(link, ["a", "b"], "whitespace")
    requests.put(f"{server.url}/{theirs.name}/_doc/1?refresh", json={"x": 1}).raise_for_status()
    with pytest.raises(UserError, match="pairflow did not make"):
        theirs.ensure()
    assert requests.get(f"{server.url}/{theirs.name}/_count").json()["count"] == 1
    assert not edited.ensure()
    requests.delete(f"{server.url}/{edited.name}/_doc/0?refresh").raise_for_status()
    with pytest.raises(UserError, match="was edited"):
        edited.ensure()


def spoil(where, change, times=99):
    left = [times]

    def after(path, reply):
        items = reply.get("items") or reply.get("responses") or []
        if where in path and len(items) > 3 and left[0]:
            left[0] -= 1
            items[3].get("create", items[3]).update(change)

    return after


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        ("_bulk", failure(400), "failed an item: some_exception: planted"),
        ("_msearch", failure(500), "failed an item: some_exception: planted"),
        ("_msearch", {"timed_out": True}, "timed out"),
        ("_msearch", {"_shards": {"successful": 0, "failed": 1}}, "failed shard"),
    ],
)
def test_one_bad_item_fails_the_stage(server, sample, monkeypatch, elastic, where, change, message):
    expected = build(sample, SAMPLE, monkeypatch)
    with (
        gateway(server.url, after=spoil(where, change), elastic=elastic) as url,
        pytest.raises(UserError, match=message),
    ):
        build(sample, SAMPLE, monkeypatch, url)
    assert not list(sample.root.glob(f"*/**/*{SAMPLE}_3*"))
    assert build(sample, SAMPLE, monkeypatch, server.url) == expected


def test_passing_faults_are_retried_a_bounded_number_of_times(server, sample, monkeypatch, elastic):
    expected, seen = build(sample, SAMPLE, monkeypatch), []

    def flaky(request):
        seen.append(request.path)
        if len(seen) == 3:
            raise ConnectionError
        return (429, failure(429)) if len(seen) in (1, 6) else None

    with gateway(server.url, flaky, spoil("_", failure(429), times=3), elastic=elastic) as url:
        assert build(sample, SAMPLE, monkeypatch, url) == expected
    seen.clear()
    waits = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=waits.append))
    with (
        gateway(server.url, lambda request: seen.append(1) or (429, failure(429))) as url,
        pytest.raises(PassingError, match=r"HTTP 429: some_exception: planted \(tried 4 times"),
    ):
        build(sample, SAMPLE, monkeypatch, url)
    assert len(seen) == 4 and waits[-3:] == [0.01] * 3


def test_the_local_server_is_on_loopback_not_root_and_started_once(server):
    pid = server.folder.read("search/server.json")["pid"]
    process = psutil.Process(pid)
    listening = [item.laddr.ip for item in process.net_connections() if item.status == "LISTEN"]
    assert listening and all(ip.endswith("127.0.0.1") for ip in listening)
    assert process.uids().effective != 0
    server.start()
    assert server.folder.read("search/server.json")["pid"] == pid
    assert "search stop" in server.command("start", "--version", "2.19.1", code=1).stderr


def test_a_server_stopped_mid_build_leaves_nothing_and_the_next_run_succeeds(
    server, sample, monkeypatch
):
    expected = build(sample, SAMPLE, monkeypatch)
    monkeypatch.setattr("pipeline.features.retrieval.server.index._BULK_DOCUMENTS", 100)

    def stop_after_first_bulk(path, reply):
        if "_bulk" in path:
            time.sleep(0.1)
            assert "Stopped" in server.command("stop").stdout

    with (
        gateway(server.url, after=stop_after_first_bulk) as url,
        pytest.raises(PassingError, match="does not answer; check that it is running"),
    ):
        build(sample, SAMPLE, monkeypatch, url)
    assert not list(sample.root.glob(f"*/**/*{SAMPLE}_3*"))
    server.start()
    assert build(sample, SAMPLE, monkeypatch, server.url) == expected
