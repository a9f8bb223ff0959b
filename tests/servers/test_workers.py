"""Two Prefect workers that share only git, the Prefect server and an S3 store."""

import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import botocore.session
import psutil
import pytest
import requests
from prefect.exceptions import PrefectHTTPStatusError
from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from flows.handover import await_outputs, hand_over
from pairflow.programs.conda import create
from pipeline.core.declarations import read_graph
from pipeline.core.errors import PassingError, UserError
from tests.servers.conftest import free_port
from tests.servers.gateway import gateway
from tests.servers.nights_support import tickets
from tests.servers.prefect_support import (
    api,
    background,
    query,
    quick_project,
    wait_for,
    working_in,
)
from tests.support import Project, preset

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
KEYS |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
BUSY = (503, {"exception_message": "Service Unavailable"})


@pytest.fixture
def url(prefect_api):
    """A real server with a stage deployment that no worker serves."""
    url = prefect_api["PREFECT_API_URL"]
    flow = api("POST", f"{url}/flows/", name="stage")["id"]
    api("POST", f"{url}/deployments/", name="cpu", flow_id=flow)
    yield url
    api("DELETE", f"{url}/flows/{flow}")


@contextmanager
def through(url, retries=0, **spoilers):
    with (
        gateway(url.removesuffix("/api"), **spoilers) as front,
        temporary_settings({PREFECT_API_URL: f"{front}/api", PREFECT_CLIENT_MAX_RETRIES: retries}),
    ):
        yield


def refusing(path, answers):
    answers = iter(answers)
    return lambda request: next(answers, None) if path in request.path else None


def test_the_tests_own_calls_outlast_a_busy_server_and_show_a_refusal(url):
    [found] = query(url, "deployments", deployments={"name": {"any_": ["cpu"]}})
    answers = refusing("create_flow_run", [(422, {"detail": "no such state"}), BUSY, BUSY])
    with gateway(url, before=answers) as front:
        start = f"{front}/deployments/{found['id']}/create_flow_run"
        with pytest.raises(AssertionError, match=r"422 .*no such state"):
            api("POST", start, name="patient")
        run = api("POST", start, name="patient")
    made = query(url, "flow_runs", flow_runs={"name": {"any_": ["patient"]}})
    assert [one["id"] for one in made] == [run["id"]]


def test_a_busy_server_is_a_passing_fault_and_a_refusal_is_not(url):
    with through(url, before=refusing("create_flow_run", [BUSY, (401, {})])):
        with pytest.raises(PassingError, match="answered 503"):
            hand_over("cpu", {"name": "busy"}, "abc")
        with pytest.raises(PrefectHTTPStatusError, match="401"):
            hand_over("cpu", {"name": "busy"}, "abc")
    with through(url, retries=5):
        with pytest.raises(UserError, match="pairflow deploy"):
            hand_over("gpu", {"name": "busy"}, "abc")
        run = hand_over("cpu", {"name": "busy"}, "abc")
    found = query(url, "flow_runs", flow_runs={"name": {"any_": ["busy"]}})
    assert [one["id"] for one in found] == [str(run)]


def test_a_lost_reply_schedules_the_stage_once(url):
    lost = []

    def lose_the_first(path, reply):
        if "create_flow_run" in path and not lost:
            lost.append(reply["id"])
            raise ConnectionError

    with through(url, retries=5, after=lose_the_first):
        run = hand_over("cpu", {"name": "lost"}, "abc")
    found = query(url, "flow_runs", flow_runs={"name": {"any_": ["lost"]}})
    assert [one["id"] for one in found] == lost == [str(run)]


def test_a_stage_is_awaited_through_an_outage_but_not_for_ever(url):
    with through(url, retries=5):
        run = hand_over("cpu", {"name": "late"}, "abc")
    rows = '[{"path": "data/a", "md5": "123"}]'
    api("POST", f"{url}/artifacts/", type="table", data=rows, flow_run_id=str(run))
    api("POST", f"{url}/flow_runs/{run}/set_state", state={"type": "COMPLETED"}, force=True)
    lines = []
    with through(url, before=refusing(str(run), [BUSY] * 3)):
        with pytest.raises(PassingError, match="answered 503"):
            await_outputs(run, 0, threading.Event(), lines.append)
        assert await_outputs(run, 600, threading.Event(), lines.append) == {"data/a": "123"}
    assert lines == ["The Prefect server answered 503. Still waiting."] * 2


@pytest.fixture
def store(tmp_path, monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    create(tmp_path / "seaweedfs", "seaweedfs")
    (folder := tmp_path / "store").mkdir()
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    options = ["-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    options += ["-master.volumeSizeLimitMB=512", "-volume.max=16", "-s3.port.iceberg=0"]
    options += [f"-{name}={port}" for name, port in ports.items()]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    weed = tmp_path / "seaweedfs/bin/weed"
    with background(
        Project(folder), weed, "server", *options, log=tmp_path / "store.log"
    ) as server:
        wait_for(lambda: requests.get(url) is not None, "the S3 store", 120)
        client = botocore.session.get_session().create_client("s3", endpoint_url=url)
        client.create_bucket(Bucket="pairflow")
        yield url
        server.kill()


def test_a_file_in_a_bucket_is_a_feed(store, tmp_path):
    client = botocore.session.get_session().create_client("s3", endpoint_url=store)
    settings, place = {"AWS_ENDPOINT_URL": store}, {"Bucket": "pairflow", "Key": "tickets.csv"}
    client.put_object(**place, Body=tickets(tmp_path / "rows.csv", 60, 1).read_bytes())
    flags = ("--task=pairs", "--model=overlap", "--train=s3://pairflow/tickets.csv")
    Project(tmp_path).call("pairflow", "init", "project")
    (project := Project(tmp_path / "project")).call(
        "pairflow", "add", "tickets", *flags, env=settings
    )
    client.put_object(**place, Body=tickets(tmp_path / "rows.csv", 70, 1).read_bytes())
    assert "10 added" in project.call("pairflow", "sync", "tickets", env=settings).stdout
    client.delete_object(**place)
    assert (
        "cannot be read"
        in project.call("pairflow", "sync", "tickets", env=settings, code=75).stderr
    )


def test_two_workers_finish_the_graph_though_one_is_killed(store, prefect_api, tmp_path):
    project, origin = quick_project(tmp_path / "project"), tmp_path / "origin.git"
    for section in ("datasets", "vectors", "runs"):  # MSMM's branch has every kind of stage
        for name in (name for name in preset("sample")[section] if name.startswith("sample_bq")):
            project.set(f"{section}.{name}", None)
    project.call("dvc", "remote", "add", "--default", "store", "s3://pairflow/dvc")
    project.call("dvc", "remote", "modify", "store", "endpointurl", store)
    project.commit()
    settings = prefect_api | {"PAIRFLOW_WORKER_PATIENCE": "60", "PREFECT_WORKER_QUERY_SECONDS": "3"}
    project.call("pairflow", "deploy", env=settings)
    subprocess.run(["git", "init", "--quiet", "--bare", origin], check=True)
    project.call("git", "remote", "add", "origin", origin)
    project.call("git", "push", "--quiet", "origin", "HEAD")

    with ExitStack() as stack:
        workers = {}
        for name in ("first", "second"):
            (home := tmp_path / name).mkdir()
            own = settings | {"TMPDIR": str(home), "PREFECT_HOME": str(home / "prefect")}
            command = ("pairflow", "worker", origin.as_uri())
            started = background(Project(home), *command, log=tmp_path / f"{name}.log", env=own)
            workers[home] = stack.enter_context(started)
        log = tmp_path / "run.log"
        command = ("pairflow", "run", "--workers")
        run = stack.enter_context(background(project, *command, log=log, env=settings))

        def scoring():
            assert run.poll() is None
            return [home for home in workers if working_in(home, "-m pipeline evaluate@")]

        victim = wait_for(scoring, "a late stage", 900)[0]
        for process in [workers[victim], *workers[victim].children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert run.wait(900) == 0

    assert "Its worker was silent" in log.read_text()
    url, graph = prefect_api["PREFECT_API_URL"], read_graph(project.root)
    stages = query(url, "flow_runs", flows={"name": {"any_": ["stage"]}})
    assert {one["name"] for one in stages if one["state_type"] == "COMPLETED"} == graph.keys()
    # A busy server may cost other stages a try too.
    assert any(one["state_type"] == "CRASHED" and "evaluate@" in one["name"] for one in stages)
    on_gpu = {one["name"].partition("@")[0] for one in stages if one["work_queue_name"] == "gpu"}
    assert on_gpu == {"srl_train", "srl", "train", "evaluate"}
    assert all(": done in" in (tmp_path / f"{home.name}.log").read_text() for home in workers)
    assert project.json("dvc", "status") == {}

    project.commit()
    project.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    (clone := Project(tmp_path / "clone")).call("dvc", "pull")
    assert clone.json("pairflow", "audit")["findings"] == []
    project.set("srl_train.epochs", 2)
    project.commit()
    assert "Push your last commit" in project.call(*command, env=settings, code=1).stderr
