"""Running stages, as far as that needs no Prefect server. tests/servers has the rest."""

import ast
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from flows.dispatch import ThisMachine, bring_up_to_date
from flows.processes import Children
from flows.threads import Threads
from pairflow.projects.template import CODE
from pairflow.review.desk import Desk
from pairflow.review.publishing import Publisher
from pipeline.core.errors import PassingError, UserError
from pipeline.core.machine import cores
from tests.servers.prefect_support import wait_for, working_in
from tests.support import ROOT, Project

RUN = "sample_bq-mriim"


def test_a_dry_run_says_what_would_run_and_why(project):
    assert project.call("pairflow", "run").stdout == "Everything is up to date.\n"
    project.set(f"runs.{RUN}.epochs", 1)
    (project / "data/cards/sample_bq.json").unlink()

    def plan(*stages):
        *lines, total = project.pairflow("run", *stages, "--dry-run").stdout.splitlines()
        assert re.fullmatch(r"In all, .*: about \d+ (s|min)\.", total)
        return [re.fullmatch(r"(.*) \(about \d+ (s|min)\)", line)[1] for line in lines]

    assert plan() == [
        "card@sample_bq: output data/cards/sample_bq.json is deleted",
        f"train@{RUN}: param runs.{RUN} is modified",
        f"evaluate@{RUN}: param runs.{RUN} is modified",
        "report: input data/cards is modified; param runs is modified",
    ]
    project.replace("sample/ewt/docs/evaluation/ewt.dev.txt", "\n", "\n\n")
    assert plan("srl_train") == [
        "ingest_ewt: input sample/ewt is modified",
        "srl_train: if the outputs of ingest_ewt change",
    ]


def test_mistakes_are_named_before_any_server_starts(project):
    for arguments, message in [
        (["run", "trian"], "no stage 'trian'"),
        (["rebuild", "x"], "Choose from sample_bq, sample_wikiqa, sample_wikiqa_3"),
        (["serve"], "Say when to run"),
        (["serve", "--cron", "nightly"], "no cron expression"),
        (["serve", "--cron", "0 2 * * *", "--timezone", "Mars"], "no time zone"),
        (["serve", "--cron", "0 2 * * *", "--push"], "remote"),
    ]:
        assert message in project.call("pairflow", *arguments, code=1).stderr
    assert not (project / ".pairflow/server.log").exists()


TRY = """
import os, pathlib
from pipeline.core.errors import PassingError
def run(job):
    if job.key == "away":
        raise PassingError("The server is away.")
    os.kill(os.getpid(), 9)
"""


def test_a_flow_learns_how_a_stage_ended_without_reading_dvcs_words(bare):
    (bare / "pipeline/stages/try.py").write_text(TRY)
    stages = {
        "copy": {
            "cmd": "echo Running stage; cp params.yaml copy",
            "deps": ["sample"],
            "outs": ["copy"],
        },
        "false": {"cmd": "echo No luck; exit 3"},
        "try": {"foreach": ["away", "killed"], "do": {"cmd": "python -m pipeline try@${item}"}},
    }
    (bare / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    bare.call("dvc", "init", "--no-scm", "--force")
    log = []

    def run(stage):
        return Children().repro(bare.root, stage, {}, log.append)

    assert run("copy") is True
    (bare / "copy").unlink()
    assert run("copy") is False and (bare / "copy").exists() and log == ["Running stage"]
    for stage, kind, message in [
        ("false", UserError, "^No luck; .* 3$"),
        ("try@away", PassingError, r"^The server is away\.$"),
        ("try@killed", UserError, "killed"),
        ("absent", UserError, "^DVC: .*absent"),
    ]:
        with pytest.raises(UserError, match=message) as raised:
            run(stage)
        assert raised.type is kind


FLAKY = """
import pathlib
from pipeline.core.errors import PassingError
def run(job):
    if not pathlib.Path("tried").exists():
        pathlib.Path("tried").touch()
        raise PassingError("The server is away.")
    pathlib.Path("flaky").write_text("at last")
"""


def small_graph(project, **stages):
    (project / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    project.call("dvc", "init", "--no-scm", "--force")


def test_threads_retry_passing_faults_and_record_what_ran_beside_a_failure(bare, monkeypatch):
    monkeypatch.setattr("flows.threads.RETRY_WAITS_S", [0])
    (bare / "pipeline/stages/flaky.py").write_text(FLAKY)
    small_graph(
        bare,
        flaky={"cmd": "python -m pipeline flaky", "deps": ["params.yaml"], "outs": ["flaky"]},
        first={"cmd": "echo $OMP_NUM_THREADS >first", "deps": ["flaky"], "outs": ["first"]},
        broken={"cmd": "printf 'No luck'; exit 3", "deps": ["first"], "outs": ["broken"]},
        last={"cmd": "touch last", "deps": ["broken"], "outs": ["last"]},
    )
    with ThisMachine(bare.root, 1) as machine:
        summary = bring_up_to_date(bare.root, [], machine, Threads())
    assert (summary.ran, summary.blocked) == (["flaky", "first"], ["last"])
    assert summary.failed["broken"].startswith("No luck")
    assert (bare / "first").read_text() == f"{cores()}\n"
    assert bare.json("dvc", "status").keys() == {"broken", "last"}
    assert not working_in(bare.root)


def test_a_stopped_run_records_the_stages_that_had_ended(bare):
    small_graph(
        bare,
        quick={"cmd": "echo a >quick", "deps": ["params.yaml"], "outs": ["quick"]},
        slow={"cmd": "touch begun; sleep 600", "deps": ["quick"], "outs": ["slow"]},
    )
    with ThreadPoolExecutor() as pool, ThisMachine(bare.root, 1) as machine:
        running = pool.submit(bring_up_to_date, bare.root, [], machine, Threads())
        wait_for((bare / "begun").exists, "the second stage")
        machine.children.stop()
        assert running.result().failed == {"slow": "The run was stopped."}
    assert bare.json("dvc", "status").keys() == {"slow"}


def test_with_no_server_run_and_rebuild_load_no_prefect(project):
    (project / "prefect.py").write_text("raise SystemExit('Prefect was imported.')")
    name = "sample_wikiqa_3"
    said = project.call("pairflow", "rebuild", name)
    assert said.stdout.endswith("0 added, 0 removed, 0 relabelled.\nNo run is stale.\n")
    assert f"three_class@{name}: done" in said.stderr
    project.set(f"three_class.{name}.related", {"first": 99, "last": 99, "count": 1})
    said = project.call("pairflow", "rebuild", name).stdout
    assert f"(with three_class.{name}.related.first" in said
    assert said.endswith(f"Runs that are now stale: {name}-msmm.\n")
    assert project.call("pairflow", "run", "derived_check").stdout.startswith("Ran 1 stages")
    assert not project.json("dvc", "status").keys() & {
        f"three_class@{name}",
        f"derived_check@{name}",
    }


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".env", "PREFECT_API_URL={}"),
        ("prefect.toml", "api.url = '{}'"),
        ("pyproject.toml", "[tool.prefect]\napi.url = '{}'"),
        (".prefect/profiles.toml", "active = 'a'\n[profiles.a]\nPREFECT_API_URL = '{}'"),
    ],
)
def test_a_server_is_found_in_each_of_prefects_settings_files(tmp_path, file, text):
    (tmp_path / ".prefect").mkdir()
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / file).write_text(text.format("http://127.0.0.1:1/api"))
    code = "from flows.server import *; configure(Path.cwd()); print(has_server(Path.cwd()))"
    variables = {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    said = Project(tmp_path).call("env", "-u", "PREFECT_HOME", "python", "-c", code, env=variables)
    assert said.stdout == "True\n"


def test_no_source_file_imports_a_mock():
    files = [file for package in CODE for file in (ROOT / package).rglob("*.py")]
    imported = {
        name
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (getattr(node, "module", None) or "", *(alias.name for alias in node.names))
    }
    assert "dvc.repo" in imported and not {"unittest", "unittest.mock", "mock"} & imported


WAIT = """
import pathlib, time
from pipeline.core.errors import UserError
def run(job):
    pathlib.Path("begun").touch()
    while not pathlib.Path("go on").exists():
        time.sleep(0.05)
    raise UserError("That will do.")
"""


@pytest.mark.slow
@pytest.mark.parametrize("way", ["reindex", "threshold", "apply"])
def test_the_guard_against_two_runs_sees_each_command_that_runs_stages(desk_of, way):
    desk = desk_of("faq")
    (desk / "pipeline/stages/faq_evaluate.py").write_text(WAIT)
    publisher, flags = Publisher(Desk(desk.root, desk.run, None)), ["--threshold=0.7"]
    with ThreadPoolExecutor() as pool:
        if way == "apply":
            running = pool.submit(publisher.apply)
        else:
            command = ["pairflow", way, desk.run, *flags * (way == "threshold")]
            running = pool.submit(desk.call, *command, code=1)
        try:
            wait_for(lambda: (desk / "begun").exists() or running.done(), "the stage")
            entry = desk.rows("data/answers/desk.parquet")[0]["id"]
            for second in (["entry", "retire", "desk", entry], ["reindex", desk.run]):
                with pytest.raises(UserError, match=r"DVC \(process \d+\) is running"):
                    desk.pairflow(*second)
            assert way != "apply" or publisher.state()["doing"] == "faq_evaluate"
        finally:
            (desk / "go on").touch()
    assert "That will do." in (
        str(running.exception()) if way == "apply" else running.result().stderr
    )
