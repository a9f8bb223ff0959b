"""run, rebuild and serve, against real Prefect servers."""

import json
import os
import signal
import socket
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pipeline.core.declarations import read_graph
from pipeline.core.hashing import Hasher, file_digest
from pipeline.features.pretrained.hub import locate
from pipeline.features.pretrained.params import EncoderParams, pinned
from tests.servers.conftest import free_port
from tests.servers.prefect_support import (
    api,
    background,
    query,
    quick_project,
    wait_for,
    working_in,
)
from tests.support import MINILM, Project, lay_out
from tests.test_resources import made_up_cards
from tests.test_stable_sets import assert_applies, read_changes

RUN, DERIVED = "sample_bq-mriim", "sample_wikiqa_3"


@pytest.fixture(scope="module")
def ran(tmp_path_factory, prefect_api):
    project = quick_project(tmp_path_factory.mktemp("flows") / "样例 project")
    encoder = locate(EncoderParams(**pinned(MINILM)))
    encoder.encoder(), encoder.tokenizer()  # once cached, it needs no way past a dead proxy
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), dead)
        settings |= {"no_proxy": "", "NO_PROXY": "", "OMP_NUM_THREADS": "2"}
        said = project.call("pairflow", "run", "--jobs", "2", env=prefect_api | settings)
    assert said.stdout.startswith(f"Ran {len(read_graph(project.root))} stages")
    project.commit()
    return project


@pytest.fixture
def project(ran, tmp_path):
    return ran.copy(tmp_path / "project")


def test_a_parallel_run_leaves_dvc_clean_and_the_same_datasets(ran, tmp_path):
    assert ran.json("dvc", "status") == {}
    assert ran.json("pairflow", "audit")["findings"] == []
    serial, graph = lay_out(tmp_path / "serial"), read_graph(ran.root)
    kinds = ("ingest", "ingest_ewt", "segment", "word2vec", "three_class", "wordnet")
    names = [name for name in graph if name.partition("@")[0] in kinds]
    serial.call("dvc", "init", "--no-scm")
    serial.repro(*names)
    for path in [path for name in names for path in graph[name].outs if path.startswith("data/")]:
        assert Hasher(ran.root)(path) == Hasher(serial.root)(path), path


def test_prefect_shows_the_tasks_their_logs_and_the_scores(ran, prefect_api, page):
    url = prefect_api["PREFECT_API_URL"]
    flow = query(url, "flow_runs", sort="START_TIME_ASC")[0]
    mine = {"flow_runs": {"id": {"any_": [flow["id"]]}}}
    tasks = {task["name"]: task for task in query(url, "task_runs", **mine)}
    assert tasks.keys() == read_graph(ran.root).keys()
    edges = [(t["start_time"], 1) for t in tasks.values()] + [
        (t["end_time"], -1) for t in tasks.values()
    ]
    at_once = max(sum(step for _, step in sorted(edges)[:n]) for n in range(len(edges)))
    assert at_once == min(2, len(os.sched_getaffinity(0)))
    logs = query(url, "logs", logs={"task_run_id": {"any_": [tasks[f"train@{RUN}"]["id"]]}})
    assert any("seed 1, epoch 1" in log["message"] for log in logs)
    tables = {table["key"]: json.loads(table["data"]) for table in query(url, "artifacts", **mine)}
    assert {row["dataset"] for row in tables["checks"]} == {"sample_bq", "sample_wikiqa", DERIVED}
    rows = {(row["run"], row["split"]): row for row in tables["scores"]}
    accuracy = ran.read(f"runs/{RUN}/metrics.json")["test"]["accuracy"]
    assert rows[RUN, "test"]["accuracy"] == round(accuracy, 4)

    page.goto(f"{url.removesuffix('/api')}/runs/flow-run/{flow['id']}")
    page.get_by_text("ingest@sample_bq: done in").first.wait_for(timeout=90_000)
    assert page.get_by_text("Completed").count()


def test_only_passing_faults_are_retried_and_other_branches_go_on(project, prefect_api, tmp_path):
    asked = []

    class Flaky(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            return self.send_error(503) if len(asked) == 1 else super().do_GET()

    (tmp_path / "v.txt").write_text("利息 1 2\n多少 3 4\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Flaky, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = {
            "file": "v.txt",
            "folder": "v",
            "url": f"http://127.0.0.1:{server.server_port}/v.txt",
        }
        source["checksum"] = f"md5:{file_digest(tmp_path / 'v.txt')}"
        vectors = {"dataset": "sample_bq", "source": "file"}
        project.set("vectors.mine", vectors | {"download": source})
        project.replace("sample/wikiqa/WikiQA-dev.txt", "\t", " ")
        settings = prefect_api | {"PAIRFLOW_CACHE": str(tmp_path / "cache")}
        said = project.call("pairflow", "run", "word2vec", env=settings, code=1).stderr
        server.shutdown()
    assert len(asked) == 2 and (project / "data/vectors/mine").exists()
    summary = said.rpartition("error: ")[2]
    assert summary.startswith("Ran 1 stages")
    assert "ingest@sample_wikiqa failed: WikiQA-dev.txt, line 1" in summary
    assert "segment@sample_wikiqa, word2vec@sample_wikiqa." in summary
    assert said.count("'ingest@sample_wikiqa' - Why") == 1


def test_rebuild_says_what_changed_and_keeps_the_old_version(project, prefect_api):
    path = f"data/pairs/{DERIVED}.parquet"
    old, rows = (project / path).read_bytes(), project.rows(path)
    said = project.call("pairflow", "rebuild", DERIVED, env=prefect_api)
    assert "0 added, 0 removed, 0 relabelled" in said.stdout and "No run is stale" in said.stdout
    assert f"three_class@{DERIVED}: done" in said.stderr
    project.set(f"three_class.{DERIVED}.related", {"first": 99, "last": 99, "count": 1})
    said = project.call("pairflow", "rebuild", DERIVED, "--rows=rows.csv", env=prefect_api).stdout
    assert_applies(read_changes(project / "rows.csv"), DERIVED, rows, project.rows(path))
    removed = sum(row["label"] == 1 for row in rows)
    relabelled = sum(row["label"] == 0 and row["rank"] == 99 for row in rows)
    assert f"0 added, {removed} removed, {relabelled} relabelled" in said
    assert f"label 0 → 1: it now has rank 99 (with three_class.{DERIVED}.related.first" in said
    assert f"now stale: {DERIVED}-msmm." in said
    assert (project / said.partition("version is ")[2].partition(".\n")[0]).read_bytes() == old
    now = (project / path).read_bytes()
    project.set("retrieval.engine", "server")
    project.call("pairflow", "rebuild", DERIVED, env=prefect_api, code=1)
    assert (project / path).read_bytes() == now


def endless(project):
    project.set(f"runs.{RUN}.epochs", 9999)
    project.set(f"runs.{RUN}.patience", 9999)


def assert_nothing_is_left(project, text=""):
    wait_for(lambda: not working_in(project.root, text), "the processes' end", 60)
    for locks in project.root.glob("**/.dvc/tmp/rwlock"):
        assert not any(json.loads(locks.read_text()).values())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_and_the_next_completes(
    project, prefect_api, tmp_path, stop
):
    """Ctrl-C with no server set up, so without Prefect; and a flow that is killed."""
    endless(project)
    log, settings = tmp_path / "log", prefect_api if stop == signal.SIGKILL else {}
    with background(project, "pairflow", "run", log=log, env=settings) as process:
        wait_for(lambda: "epoch 1:" in log.read_text(), "training")
        os.killpg(process.pid, stop)
        assert process.wait(60) != 0
        assert stop == signal.SIGKILL or not working_in(project.root)
    assert "Traceback" not in log.read_text()
    assert_nothing_is_left(project)
    project.call("git", "checkout", "params.yaml")
    assert "Ran 0 stages" in project.call("pairflow", "run", env=prefect_api).stdout
    assert project.json("dvc", "status") == {}


def test_schedules(project, tmp_path):
    """The schedule is quicker than any run, so that some runs fall overdue."""
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}/api"
    project.call("dvc", "remote", "add", "--default", "store", "../store")
    project.commit()
    project.replace("sample/ewt/docs/evaluation/ewt.dev.txt", "\n", "\n\n")
    (project / "notes.txt").write_text("mine")
    project.call("git", "add", "notes.txt")

    def workspace():
        return project.call("git", "status", "--short").stdout, file_digest(project / "dvc.lock")

    def runs(*states):
        chosen = {"state": {"type": {"any_": list(states)}}}
        return query(url, "flow_runs", flow_runs=chosen, sort="START_TIME_ASC")

    def start(name, **body):
        [found] = query(url, "deployments", flows={"name": {"any_": [name]}})
        return api("POST", f"{url}/deployments/{found['id']}/create_flow_run", **body)["id"]

    def ended(run):
        def final():
            state = api("GET", f"{url}/flow_runs/{run}")["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CANCELLED", "CRASHED") and state

        return wait_for(final, "the run's end")

    before, options = workspace(), ("--port", str(port), "--push", "--margin", "0.01")
    with background(project, "pairflow", "serve", "--cron", "* * * * * */3", *options, log=log):
        first, second = wait_for(lambda: (r := runs("COMPLETED"))[1:] and r[:2], "two runs")
        assert "being served already" in project.call("pairflow", "serve", code=1).stderr
        skipped = runs("CANCELLED")
        abandoned = start("audit", state={"type": "PENDING"})
    assert "Warning" not in log.read_text()
    assert first["auto_scheduled"] and first["end_time"] <= second["start_time"]
    assert first["state"]["message"].startswith("Ran 2 stages")  # ingest_ewt, and the report
    assert second["state"]["message"].startswith("Ran 0 stages; 0 came from the cache")
    assert {run["state"]["name"] for run in skipped} == {"Skipped"}
    assert workspace() == before
    project.call("git", "clone", "--quiet", "--branch", "pairflow/scheduled", ".", "../clone")
    Project(tmp_path / "clone").call("dvc", "pull")
    assert Project(tmp_path / "clone").json("pairflow", "audit")["findings"] == []
    assert project.call("git", "rev-list", "--count", "HEAD..pairflow/scheduled").stdout == "1\n"
    why = project.json("pairflow", "diff", "HEAD", "pairflow/scheduled")["first_differences"]
    assert why[0]["causes"] == [{"kind": "data", "what": "sample/ewt/docs/evaluation/ewt.dev.txt"}]
    assert_nothing_is_left(project)

    restarted = datetime.now(UTC)
    with background(project, "pairflow", "serve", log=log):
        wait_for(
            lambda: any(
                datetime.fromisoformat(r["start_time"]) > restarted for r in runs("COMPLETED")
            ),
            "a run after the restart",
        )
        assert ended(abandoned)["type"] == "CRASHED"
        [served] = query(url, "deployments", flows={"name": {"any_": ["reproduce"]}})
        assert [item["schedule"]["cron"] for item in served["schedules"]] == ["* * * * * */3"]
        api("POST", f"{url}/deployments/{served['id']}/pause_deployment")
        wait_for(lambda: not runs("RUNNING", "PENDING"), "a quiet moment", 120)

        assert "no finding" in ended(start("audit"))["message"]  # the user's folder is stale
        endless(project)
        run = start("reproduce")
        wait_for(lambda: working_in(project.root, f"pipeline train@{RUN}"), "training")
        api("POST", f"{url}/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
        assert ended(run)["type"] == "CANCELLED"
        assert_nothing_is_left(project, "train@")

        project.call("git", "checkout", "params.yaml")
        rows = (source := project / "sample/bq/train.tsv").read_text().splitlines()
        source.write_text("".join(f"{row[:-1]}{1 - int(row[-1])}\n" for row in rows))
        state = ended(start("reproduce", parameters={"stages": [f"evaluate@{RUN}"]}))
        assert state["name"] == "Rejected" and f"{RUN}: " in state["message"]
        assert "relabelled" in state["message"]
        assert (
            project.call("git", "rev-list", "--count", "HEAD..pairflow/scheduled").stdout == "1\n"
        )
        assert project.json("pairflow", "diff", "pairflow/scheduled", "pairflow/rejected")["scores"]


ON_A_CARD = """
import os, pathlib, sys, time
name, card = sys.argv[1], os.environ["CUDA_VISIBLE_DEVICES"]
again = (mark := pathlib.Path(f"started/{name}")).exists()
mark.write_text(card)
for _ in range(1200):
    if len(os.listdir("started")) == 8:
        break
    time.sleep(0.1)
else:
    sys.exit("error: the eight did not overlap")
if name == "0" and not again:
    raise MemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
done = [p.name for p in pathlib.Path().glob("*.card") if p.read_text().startswith(card)]
pathlib.Path(f"{name}.card").write_text(f"{card} {len(done)}")
"""


def test_small_stages_share_made_up_cards_and_one_that_overflows_runs_again_alone(
    tmp_path, prefect_api
):
    project = quick_project(tmp_path / "project")
    (project / "started").mkdir()
    (project / "small.py").write_text(ON_A_CARD)
    body = {"cmd": "python small.py ${item}", "outs": ["${item}.card"], "meta": {"gpu": 2000}}
    with (project / "dvc.yaml").open("a") as file:
        file.write(f"  small: {json.dumps({'foreach': list(range(8)), 'do': body})}\n")
    names, machine = [f"small@{n}" for n in range(8)], made_up_cards(tmp_path / "bin")
    said = project.call("pairflow", "run", *names, "--jobs", "8", env=prefect_api | machine)
    assert said.stdout.startswith("Ran 8 stages")
    cards, before = zip(
        *((project / f"{n}.card").read_text().split() for n in range(8)), strict=True
    )
    assert sorted(map(cards[1:].count, "01")) == [3, 4]
    assert int(before[0]) == cards[1:].count(cards[0])  # all the others on its card had ended
