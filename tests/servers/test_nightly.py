"""Scheduled nights, against a real Prefect server and a local webhook."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lineage.releases import production
from tests.desks import FaqDesk, batch
from tests.servers.conftest import free_port
from tests.servers.prefect_support import api, background, query, wait_for
from tests.support import Project

RUN = "desk-bigru"


@pytest.fixture
def webhook():
    heard = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/s3cret", heard
        server.shutdown()


def night(url, heard):
    [served] = wait_for(
        lambda: query(url, "deployments", flows={"name": {"any_": ["reproduce"]}}), "serving"
    )
    told, run = len(heard), api("POST", f"{url}/deployments/{served['id']}/create_flow_run")

    def final():
        state = api("GET", f"{url}/flow_runs/{run['id']}")["state"]
        return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

    state = wait_for(final, "the night's end")
    wait_for(lambda: len(heard) > told, f"a notification after {state}", 60)
    assert len(heard) == told + 1 and len(heard[-1]["text"].splitlines()) <= 10
    return state["name"], heard[-1]["text"]


def test_three_nights(tmp_path, webhook):
    (address, heard), port, log = webhook, free_port(), tmp_path / "log"
    subprocess.run(["pairflow", "init", tmp_path / "desk"], check=True)
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "shared"], check=True)
    project, url = Project(tmp_path / "desk"), f"http://127.0.0.1:{port}/api"
    project.call("git", "remote", "add", "origin", tmp_path / "shared")
    first = batch(tmp_path / "first.csv", range(6), 300, 1)
    project.pairflow(
        "add", "desk", "--task", "pairs", "--train", first, "--model", "bigru", "--only"
    )
    project.drop_baselines()
    project.set(f"runs.{RUN}.options.hidden", 16)
    project.set(f"runs.{RUN}.learning_rate", 0.01)
    project.set(f"runs.{RUN}.epochs", 6)
    project.build()
    project.commit()
    project.call("git", "push", "--quiet", "origin", "HEAD")
    project.pairflow("promote", RUN)
    asked = batch(tmp_path / "asked.csv", range(20), 50, 2)

    def answers():
        return project.pairflow("predict", RUN, asked, "--rev", "production").stdout

    at_first = answers()
    options = ["--port", str(port), "--promote", RUN, "--git-remote", "origin", "--notify", address]
    with background(project, "pairflow", "serve", "--cron", "0 2 29 2 *", *options, log=log):
        project.pairflow("append", "desk", batch(tmp_path / "better.csv", range(20), 700, 3))
        state, said = night(url, heard)
        assert state == "Completed" and f"desk: {RUN} was promoted" in said and "v0.0.2" in said
        assert answers() != at_first
        pushed = project.call("git", "ls-remote", "origin").stdout
        assert "refs/heads/pairflow/scheduled" in pushed and f"{RUN}#production#2" in pushed

        poison = batch(tmp_path / "poison.csv", range(20), 2000, 4, poisoned=True)
        project.pairflow("append", "desk", poison)
        state, said = night(url, heard)
        assert state == "Rejected" and "rejected" in said and "accuracy fell from" in said

        with next((project / "sources/desk").glob("*.csv")).open("a") as source:
            source.write("一丁,一七,perhaps\n")
        project.commit()
        project.call("git", "push", "--quiet", "origin", "HEAD")
        state, said = night(url, heard)
        assert state == "Failed" and "failed" in said and "line 302" in said and "perhaps" in said

    assert production(project.root, RUN).version == "v0.0.2"
    assert "Traceback" not in log.read_text()
    assert "s3cret" not in log.read_text() + (project / ".pairflow/serve.json").read_text()
    project.pairflow("rollback", RUN)
    assert answers() == at_first

    # The poisoned model scores well on its own dev rows. Even if accepted, it is not promoted.
    from flows.gate import decide

    assert "was rolled back" in str(decide(project.root, RUN, "pairflow/scheduled", 0, 0.02))
    assert "past the margin" in str(decide(project.root, RUN, "pairflow/rejected", 0, 0.02))
    assert production(project.root, RUN).version == "v0.0.1"
    shared = project.json("pairflow", "diff", "HEAD", "pairflow/scheduled")["on_shared_rows"][RUN]
    dev = sum(row["split"] == "dev" for row in project.rows("data/pairs/desk.parquet"))
    assert shared[0]["rows"] == dev


def test_a_spoilt_faq_is_rejected_and_a_corrected_one_goes_live(tmp_path, webhook):
    (address, heard), port = webhook, free_port()
    desk, url = FaqDesk.start(tmp_path / "desk"), f"http://127.0.0.1:{port}/api"
    desk.pairflow("promote", desk.run)
    question = next(q for q, answer in desk.ROWS if answer == desk.commonest())
    options = ["--port", str(port), "--promote", desk.run, "--notify", address]
    with background(
        desk, "pairflow", "serve", "--cron", "0 2 29 2 *", *options, log=tmp_path / "log"
    ):
        desk.spoil()
        state, said = night(url, heard)
        assert state == "Rejected" and "p_at_1 fell from" in said
        assert desk.answer(question, "--rev=production") == desk.commonest()

        desk.call("git", "restore", "sources")
        desk.correct()
        state, said = night(url, heard)
        assert state == "Completed" and "was promoted" in said
        assert desk.answer(question, "--rev=production") == "It now costs 5 euros."
        table = query(url, "artifacts", artifacts={"key": {"any_": ["scores"]}})[0]["data"]
        assert all(row["run"] == desk.run and row["p_at_1"] > 0 for row in json.loads(table))
