"""`pairflow api`, as a process on loopback."""

import json
import os
import queue
import socket
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
import requests
from fastapi import FastAPI
from fastapi.testclient import TestClient
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from benchmarks.service import serving, under_load
from pairflow.service.batching import MOST_WAITING, Batcher, Request
from pairflow.service.guard import MOST_BYTES
from pairflow.service.served import Served
from pairflow.service.web import new_app
from pipeline.core.errors import UserError
from tests.test_predict import MAII, scored

TOKEN = "a token of some length"
JSON = {"Content-Type": "application/json"}
H2C = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}


def held_out_pairs(project):
    rows = project.rows("data/pairs/sample_bq.parquet")
    return [[row["left"], row["right"]] for row in rows if row["split"] == "test"]


@pytest.fixture(scope="module")
def url(built):
    with serving(built.root, MAII) as (address, _):
        yield address


def test_it_gives_the_recorded_answers(built, url, tmp_path):
    reply = requests.post(f"{url}/predict", json={"pairs": held_out_pairs(built)})
    assert reply.json()["classes"] == ["different", "same"]
    expected = scored(built, MAII, tmp_path / "a.csv")
    assert np.abs(reply.json()["probabilities"] - expected).max() < 1e-5
    health = requests.get(f"{url}/health").json()
    assert health == {"status": "ok", "version": reply.headers["Pairflow-Version"]}
    assert requests.post(f"{url}/predict", json={"pairs": []}).json()["probabilities"] == []


@pytest.mark.parametrize(
    ("path", "sent", "status", "said"),
    [
        ("predict", {"json": {"pairs": [["a"]]}}, 422, "pairs.0.1"),
        ("predict", {"json": {"pairs": [["a", 1]]}}, 422, "valid string"),
        ("predict", {"json": {"pairs": [["a", "\ud800"]]}}, 422, "pairs.0.1"),
        ("predict", {"json": {"pairs": [["a", "b"]] * 257}}, 422, "at most 256"),
        ("predict", {"json": {"pairs": [["a", "b" * 10_001]]}}, 422, "at most 10000"),
        ("predict", {"data": "{}"}, 415, "Content-Type"),
        ("predict", {"data": "{", "headers": {"Content-Type": "application/json"}}, 422, "JSON"),
        ("predict", {"json": {"pairs": []}, "headers": {"Host": "a.example"}}, 403, "localhost"),
        ("ask", {"json": {"questions": ["a"]}}, 400, "/predict"),
    ],
)
def test_a_bad_request_is_told_why(url, path, sent, status, said):
    reply = requests.post(f"{url}/{path}", **sent)
    assert reply.status_code == status and said in reply.json()["detail"]


def test_a_large_body_is_refused_before_it_is_sent(url):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60) as line:
        line.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n\r\n"
        )
        assert line.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("offer", [{}, H2C])
def test_a_body_arrives_however_a_client_frames_it(url, chunked, offer):
    parts = [b'{"pairs": [["a",', b' "b"]]}']
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as line:
        for _ in "ab":  # the connection stays usable
            line.request("POST", "/predict", parts if chunked else b"".join(parts), JSON | offer)
            reply = line.getresponse()
            assert reply.status == 200 and len(json.load(reply)["probabilities"]) == 1


def test_chunks_are_refused_as_soon_as_they_pass_the_limit(url):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as line:
        line.request("POST", "/predict", headers=JSON | {"Transfer-Encoding": "chunked"})
        line.send((b"%x\r\n%s\r\n" % (MOST_BYTES // 2 + 1, b" " * (MOST_BYTES // 2 + 1))) * 2)
        assert line.getresponse().status == 413


def test_head_is_answered_as_get_is_but_with_no_body(url):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as line:
        line.request("HEAD", "/health")
        (head := line.getresponse()).read()
        line.request("GET", "/health")
        assert head.status == 200 and int(head.headers["Content-Length"]) == len(
            line.getresponse().read()
        )


def test_its_page_works_with_no_internet(url, page):
    assert requests.get(f"{url}/openapi.json").json()["paths"].keys() == {
        "/ask",
        "/feedback",
        "/health",
        "/metrics",
        "/predict",
    }
    page.goto(f"{url}/docs")
    form = page.locator("form[data-path=predict]")
    form.get_by_role("button").click()
    form.get_by_text("probabilities").wait_for()
    assert not page.errors and all(address.startswith(url) for address in page.asked)


def test_only_a_token_opens_it_to_others(built, tmp_path):
    with pytest.raises(UserError, match="set PAIRFLOW_API_TOKEN"):
        built.pairflow("api", MAII, "--host", "192.0.2.1")
    built.pairflow("export", MAII, "--", folder := tmp_path / "model")
    with serving(tmp_path, folder, env=os.environ | {"PAIRFLOW_API_TOKEN": TOKEN}) as (address, _):
        tried = {f"Bearer {TOKEN}": 200, f"bEARER {TOKEN}": 200, f"Basic {TOKEN}": 401}
        for sent, status in (tried | {"Bearer é": 401, "Bearer": 401}).items():
            headers = {"Authorization": sent, "Host": "a.example"}
            reply = requests.post(
                f"{address}/predict", json={"pairs": [["a", "b"]]}, headers=headers
            )
            assert reply.status_code == status


def test_an_opentelemetry_agent_in_the_process_hears_of_no_request(monkeypatch):
    provider, heard = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(heard))
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: provider)
    TestClient(new_app("ours")).get("/ask")
    assert not heard.get_finished_spans()
    TestClient(FastAPI()).get("/ask")
    assert heard.get_finished_spans()


def test_waiting_requests_share_a_batch_but_not_a_fault():
    entered, go, sizes = threading.Event(), threading.Event(), []

    def predict(items):
        entered.set()
        go.wait()
        sizes.append(len(items))
        return np.array([[1 / item] for item in items])

    batcher = Batcher(Served("v", predict=predict))
    batcher.submit(Request([1]))
    entered.wait()
    replies = [batcher.submit(Request([n])) for n in range(MOST_WAITING)]
    with pytest.raises(queue.Full):
        batcher.submit(Request([1]))
    go.set()
    assert [r.result()[1] for r in replies[1:]] == [[[1 / n]] for n in range(1, MOST_WAITING)]
    assert sizes[1] == MOST_WAITING and isinstance(replies[0].exception(), ZeroDivisionError)


def test_a_small_request_passes_a_large_one_and_an_abandoned_one_is_dropped(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    entered, go, asked = threading.Event(), threading.Event(), []

    def ask(questions, top, where):
        entered.set()
        go.wait()
        asked.extend(questions)
        return questions

    batcher = Batcher(Served("v", ask=ask))
    large = batcher.submit(Request(["large"] * 50, 1))
    entered.wait()
    batcher.submit(Request(["left"] * 50, 1)).cancel()
    small = batcher.submit(Request(["small"], 1))
    go.set()
    assert (small.result()[1], large.result()[1]) == (["small"], ["large"] * 50)
    assert asked.index("small") <= 2 and "left" not in asked


def test_waiting_questions_go_together_only_under_the_same_filter_and_top(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    entered, go, sizes = threading.Event(), threading.Event(), []

    def ask(questions, top, where):
        entered.set()
        go.wait()
        sizes.append(len(questions))
        return [(question, top, where) for question in questions]

    batcher = Batcher(Served("v", ask=ask))
    batcher.submit(Request(["first"], 1))
    entered.wait()
    kinds = [(1, None)] * 3 + [(1, {"team": "a"})] * 2 + [(1, {"team": "b"}), (2, {"team": "b"})]
    replies = [batcher.submit(Request([n], *kind)) for n, kind in enumerate(kinds)]
    go.set()
    assert [r.result()[1] for r in replies] == [[(n, *kind)] for n, kind in enumerate(kinds)]
    assert sizes == [1, 3, 2, 1, 1]


@pytest.mark.slow
def test_a_promotion_under_load_drops_no_request(project):
    project.set(f"runs.{MAII}.epochs", 1)
    project.build(f"evaluate@{MAII}")
    project.commit()
    found = under_load(project.root, MAII, "HEAD~", "HEAD", held_out_pairs(project)[:32], seconds=2)
    assert list(found["replies"]) == ["v0.0.1", "v0.0.2"]
    assert (found["errors"], found["other_answers"]) == (0, 0)
