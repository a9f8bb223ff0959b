"""Two Prefect workers that share only git, the Prefect server and an S3 store."""

import subprocess
from contextlib import ExitStack, suppress

import botocore.session
import psutil
import pytest
import requests

from pairflow.conda import create
from pipeline.core.graph import read_graph
from tests.servers.conftest import free_port
from tests.servers.prefect_support import background, query, quick_project, wait_for, working_in
from tests.support import Project

KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
KEYS |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}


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


def test_two_workers_finish_the_graph_though_one_is_killed(store, prefect_api, tmp_path):
    project, origin = quick_project(tmp_path / "project"), tmp_path / "origin.git"
    project.call("dvc", "remote", "add", "--default", "store", "s3://pairflow/dvc")
    project.call("dvc", "remote", "modify", "store", "endpointurl", store)
    project.commit()
    settings = prefect_api | {"PAIRFLOW_WORKER_PATIENCE": "60", "PREFECT_WORKER_QUERY_SECONDS": "1"}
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
    states = sorted(one["state_type"] for one in stages)
    assert states == ["COMPLETED"] * len(graph) + ["CRASHED"]
    on_gpu = {one["name"].partition("@")[0] for one in stages if one["work_queue_name"] == "gpu"}
    assert on_gpu == {"srl_train", "srl", "train"}
    assert all(": done in" in (tmp_path / f"{home.name}.log").read_text() for home in workers)
    assert project.json("dvc", "status") == {}

    project.commit()
    project.call("git", "clone", "--quiet", ".", tmp_path / "clone")
    (clone := Project(tmp_path / "clone")).call("dvc", "pull")
    assert clone.json("pairflow", "audit")["findings"] == []
    project.set("srl_train.epochs", 2)
    project.commit()
    assert "Push your last commit" in project.call(*command, env=settings, code=1).stderr
