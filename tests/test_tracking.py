"""What OpenLineage and a real MLflow server hear of a run, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import requests
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from lineage.recorded import Recorded
from pipeline.core.errors import UserError
from pipeline.learning.curves import read_curves
from tests.desks import PairDesk
from tests.servers.prefect_support import wait_for
from tests.support import real_data

pytestmark = pytest.mark.slow
RUN, SECRET = PairDesk.run, "a-key-for-the-catalogue"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def catalogue(status=200):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            keys.add(self.headers["Authorization"])
            self.send_response(status)
            self.end_headers()

        def do_GET(self):
            self.send_error(status)

        def log_message(self, *_):
            pass

    events, keys = [], set()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(
            url=f"http://127.0.0.1:{server.server_port}", events=events, keys=keys
        )
        server.shutdown()


@contextmanager
def mlflow_server(folder):
    url, store = f"http://127.0.0.1:{(port := free_port())}", f"sqlite:///{folder}/mlflow.db"
    options = ["--host=127.0.0.1", f"--port={port}", "--workers=1", f"--backend-store-uri={store}"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    command = [sys.executable, "-m", "mlflow", "server", *options]

    def answers():
        assert server.poll() is None
        try:
            return requests.get(f"{url}/health", timeout=5).ok
        except requests.RequestException:
            return False

    with subprocess.Popen(
        command, cwd=folder, env=os.environ | quiet, start_new_session=True
    ) as server:
        try:
            wait_for(answers, "MLflow's server", 120)
            yield url
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    """A project built with both trackers: its last stages by `dvc repro`, and by Prefect."""
    folder = tmp_path_factory.mktemp("tracked")
    with catalogue() as heard, mlflow_server(folder) as url:
        variables = {"OPENLINEAGE_URL": heard.url, "OPENLINEAGE_API_KEY": SECRET}
        with environment(variables | {"MLFLOW_TRACKING_URI": url}):
            desk = PairDesk.start(folder / "desk")
            desk.call("dvc", "repro", "--force", "--single-item", f"evaluate@{RUN}")
            desk.call("pairflow", "run", "report")
        yield SimpleNamespace(desk=desk, events=heard.events, keys=heard.keys, mlflow=url)


@contextmanager
def environment(variables):
    """Also takes back what the clients add to it."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def exported(desk):
    lines = desk.pairflow("lineage", "reports/index.html", "--format", "openlineage").stdout
    return [*map(json.loads, lines.splitlines())]


def last_ends(events):
    return {event["job"]["name"]: event for event in events if event["eventType"] == "COMPLETE"}


def test_the_events_graph_is_that_of_lineage(tracked):
    desk, ends = tracked.desk, last_ends(tracked.events)
    stages = json.loads(desk.pairflow("lineage", "reports/index.html", "--json").stdout)["stages"]
    writers = {out["name"]: name for name, event in ends.items() for out in event["outputs"]}
    assert ends.keys() == stages.keys()
    for name, stage in stages.items():
        read = {writers.get(item["name"], item["name"]) for item in ends[name]["inputs"]}
        assert read == {m for item in stage["inputs"] for m in item["made_by"] or [item["path"]]}
        wrote = {out["name"]: out["facets"]["version"] for out in ends[name]["outputs"]}
        assert {path: facet["datasetVersion"] for path, facet in wrote.items()} == stage["outputs"]
    assert [event["job"]["name"] for event in tracked.events[-4::2]] == [
        f"evaluate@{RUN}",
        "report",
    ]
    assert [e["eventType"] for e in tracked.events] == ["START", "COMPLETE"] * (len(stages) + 2)
    for name, event in last_ends(exported(desk)).items():
        assert event["run"]["runId"] == ends[name]["run"]["runId"]
        assert (event["inputs"], event["outputs"]) == (ends[name]["inputs"], ends[name]["outputs"])

    [pairs] = (o for o in ends["ingest@desk"]["outputs"] if o["name"] == "data/pairs/desk.parquet")
    rows = desk.rows(pairs["name"])
    assert pairs["outputFacets"]["outputStatistics"]["rowCount"] == len(rows)
    assert [field["name"] for field in pairs["facets"]["schema"]["fields"]] == list(rows[0])
    sent = json.dumps(tracked.events, ensure_ascii=False)
    assert not any(text in sent for text in (SECRET, str(desk.root), *(r["left"] for r in rows)))
    assert tracked.keys == {f"Bearer {SECRET}"}


def test_the_events_pass_openlineages_own_schema(tracked):
    schemas = [json.loads(path.read_text()) for path in real_data("openlineage").rglob("*.json")]
    registry = Registry().with_resources((s["$id"], Resource.from_contents(s)) for s in schemas)

    def validate(part):
        if isinstance(part, dict) and (url := part.get("schemaURL") or part.get("_schemaURL")):
            checker = Draft202012Validator.FORMAT_CHECKER
            Draft202012Validator({"$ref": url}, registry=registry, format_checker=checker).validate(
                part
            )
            validated.add(url.rpartition("/")[2])
        for inner in part.values() if isinstance(part, dict) else part:
            if isinstance(inner, dict | list):
                validate(inner)

    validated = set()
    validate([*tracked.events, *exported(tracked.desk)])
    assert validated >= {"RunEvent", "SchemaDatasetFacet", "DatasetVersionDatasetFacet"}


def test_mlflow_shows_the_run_with_its_curves(tracked):
    from mlflow import MlflowClient

    desk, client = tracked.desk, MlflowClient(tracked.mlflow)
    newest, _ = client.search_runs([client.get_experiment_by_name("desk").experiment_id])
    assert (newest.info.run_name, newest.info.status) == (RUN, "FINISHED")
    assert (
        newest.data.tags["mlflow.source.git.commit"] == Recorded(desk.root, "HEAD").snapshot.commit
    )
    assert newest.data.params.items() >= {"options.hidden": "16", "patience": "3"}.items()
    assert newest.data.metrics["test.loss"] == desk.read(f"runs/{RUN}/metrics.json")["test"]["loss"]
    for name, points in read_curves(desk / f"runs/{RUN}/curves/seed-1").items():
        history = client.get_metric_history(newest.info.run_id, f"seed-1/{name}")
        assert len(points) > 1 and sorted((m.step, m.value) for m in history) == points


def test_an_outage_fails_no_stage_and_a_failure_tells_no_text(tracked, tmp_path, capsys):
    desk = tracked.desk.copy(tmp_path / "desk")
    with catalogue(status=503) as down:
        url = down.url.replace("//", f"//user:{SECRET}@")
        with environment({"OPENLINEAGE_URL": url, "MLFLOW_TRACKING_URI": url}):
            desk.stages(f"evaluate@{RUN}")
    said = capsys.readouterr().err
    assert said.count("was not reported to") == 2 and SECRET not in said
    assert (desk / f"runs/{RUN}/metrics.json").exists()

    desk.set(f"runs.{RUN}.epochs", "a customer's question")
    with (
        catalogue() as heard,
        environment({"OPENLINEAGE_URL": heard.url}),
        pytest.raises(UserError),
    ):
        desk.stages(f"train@{RUN}")
    assert [event["eventType"] for event in heard.events] == ["START", "FAIL"]
    assert "customer" not in json.dumps(heard.events)
