"""What needs no Prefect server. tests/servers has the rest."""

import ast
import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from benchmarks.gpu_peers import busy_share
from flows.dispatch import ThisMachine, bring_up_to_date
from flows.processes import Children
from flows.resources import WHOLE, Resources, Share, gpu_wish, visible_gpus
from flows.threads import Threads
from pairflow.projects.template import CODE
from pairflow.review.desk import Desk
from pairflow.review.publishing import Publisher
from pipeline.compute.device import Compute
from pipeline.core.declarations import read_graph
from pipeline.core.errors import PassingError, UserError
from pipeline.core.machine import cores
from tests.faqs import intents, save
from tests.servers.prefect_support import wait_for, working_in
from tests.support import ROOT, Project

RUN = "sample_bq-mriim"


def test_cores_are_never_oversubscribed_and_a_card_of_unknown_size_takes_one_run(bare):
    bare.set(f"runs.{RUN}.device", "cpu")
    graph = read_graph(bare.root)
    on_gpu, on_cpu = graph["train@sample_bq-maii"], graph[f"train@{RUN}"]
    resources = Resources(jobs=4, cores=8, gpus={"0": 0, "1": 0})
    shares = [resources.take(stage, rivals=9) for stage in (on_gpu, on_gpu, on_gpu, on_cpu, on_cpu)]
    assert shares == [Share(2, "0", 2000), Share(2, "1", 2000), None, Share(2), Share(2)]
    assert resources.take(on_cpu, rivals=9) is None
    resources.give_back(shares[1])
    assert resources.take(on_gpu, rivals=0) == shares[1]
    assert shares[3].environment()["CUDA_VISIBLE_DEVICES"] == ""
    assert Resources(jobs=4, cores=8, gpus={}).take(on_gpu, rivals=0) == Share(8, None)
    few = Resources(jobs=9, cores=2, gpus={})
    assert [few.take(on_cpu, rivals=9) for _ in range(3)] == [Share(1), Share(1), None]


def test_each_stage_gets_the_card_that_it_asks_for(bare):
    bare.pairflow(
        "add", "a", "--task=faq", "--train", save(bare / "a.csv", ["q", "intent"], intents(99))
    )
    graph, cards = read_graph(bare.root), {"0": 9000, "1": 9000}
    silent, small = graph["ingest_ewt"], graph[f"train@{RUN}"]
    resources = Resources(jobs=9, cores=2, gpus=cards)
    assert resources.take(graph["faq_train@a-faq"], 9).gpu == "0"
    assert resources.take(silent, 9).gpu == "1,0"  # as under `dvc repro`, but the freest first
    assert resources.take(replace(silent, meta={"gpu": True}), 9) == Share(0, "1", WHOLE)
    assert [bool(resources.take(small, 9)) for _ in "ab"] == [True, False]
    resources = Resources(jobs=9, cores=2, gpus=cards)
    shares = [resources.take(small, 9) for _ in range(9)]
    assert [share and share.gpu for share in shares] == [*"01010101", None]
    assert shares[7].environment()["OMP_NUM_THREADS"] == "1"
    assert gpu_wish(replace(small, params={"runs.a": {"encoder": {"name": "b"}}})) == 8000
    with pytest.raises(UserError, match="true, false or megabytes"):
        gpu_wish(replace(silent, meta={"gpu": "big"}))


def made_up_cards(folder):
    """Gives the environment of a machine with two cards of 9,000 MB."""
    folder.mkdir()
    (folder / "nvidia-smi").write_text("#!/bin/sh\necho 0, GPU-a, 9000\necho 1, GPU-b, 9000\n")
    (folder / "nvidia-smi").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "0,1"}


def test_the_driver_names_the_cards(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", made_up_cards(tmp_path / "bin")["PATH"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert visible_gpus() == {"GPU-a": 9000, "GPU-b": 9000}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,MIG-c")
    assert visible_gpus() == {"1": 9000, "MIG-c": 0}


UNEVEN = "0, GPU-a1, 4000\n1, GPU-b2, 70000"
SLICED = """GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-a1)
  MIG 1g.5gb      Device  0: (UUID: MIG-c3)
  MIG 1g.5gb      Device  1: (UUID: MIG-d4)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-b2)"""


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Sets what nvidia-smi answers to a query and to -L, and the CUDA variables."""

    def answers(queried, listed="", code=0, **variables):
        script = f"if [ $1 = -L ]; then echo '{listed}'; else echo '{queried}'; fi; exit {code}"
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        for name, value in variables.items():
            monkeypatch.setenv(f"CUDA_{name}", value)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)
    return answers


@pytest.mark.parametrize(
    ("queried", "listed", "variables", "cards"),
    [
        ("0, GPU-a1, [Insufficient Permissions]", "", {}, {"GPU-a1": 0}),
        ("0, GPU-a1, [N/A]", "", {}, {"GPU-a1": 0}),
        (UNEVEN, SLICED, {}, {"MIG-c3": 0, "MIG-d4": 0, "GPU-b2": 70000}),
        # CUDA counts from the fastest card, so its 0 may be the driver's 1, and the other way.
        (UNEVEN, "", {"VISIBLE_DEVICES": "1"}, {"1": 4000}),
        (UNEVEN, "", {"VISIBLE_DEVICES": "1", "DEVICE_ORDER": "PCI_BUS_ID"}, {"GPU-b2": 70000}),
        (UNEVEN, "", {"VISIBLE_DEVICES": "GPU-b"}, {"GPU-b2": 70000}),
        (UNEVEN, "", {"VISIBLE_DEVICES": "GPU-b2,-1,GPU-a1"}, {"GPU-b2": 70000}),
        (UNEVEN, "", {"VISIBLE_DEVICES": ""}, {}),
    ],
)
def test_cards_go_by_their_uuids_whatever_the_driver_withholds(
    driver, queried, listed, variables, cards
):
    driver(queried, listed, **variables)
    assert visible_gpus() == cards


@pytest.mark.parametrize(("torch_build", "at_once"), [("2.13.0", 2), ("2.13.0+rocm7.1", 1)])
@pytest.mark.parametrize(("said", "code"), [("", 0), ("No devices were found", 6)])
def test_a_gpu_that_the_driver_does_not_list_is_not_hidden(
    driver, tmp_path, monkeypatch, torch_build, at_once, said, code
):
    driver(said, said, code)
    (metadata := tmp_path / f"torch-{torch_build}.dist-info/METADATA").parent.mkdir()
    metadata.write_text(f"Name: torch\nVersion: {torch_build}\n")
    monkeypatch.syspath_prepend(tmp_path)
    stage, resources = read_graph(ROOT)[f"train@{RUN}"], Resources(2, 2, visible_gpus())
    shares = [share for _ in "ab" if (share := resources.take(stage, rivals=9))]
    assert len(shares) == at_once
    assert not any("CUDA_VISIBLE_DEVICES" in share.environment() for share in shares)
    resources.give_back(shares[0])
    on_cpu = resources.take(replace(stage, meta={"gpu": False}), rivals=9)
    assert on_cpu.environment()["CUDA_VISIBLE_DEVICES"] == ""


@pytest.mark.parametrize(
    ("fault", "is_full"),
    [
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("RuntimeError: miopenStatusAllocFailed", True),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED", False),
    ],
)
def test_each_librarys_word_for_a_full_card_is_known(fault, is_full):
    assert Share(1, "GPU-a", 2000).may_fit_alone(fault) == is_full


def test_the_benchmark_averages_how_busy_its_card_was(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", made_up_cards(tmp_path / "bin")["PATH"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    said, found = tmp_path / "said", {}
    script = f"#!/bin/sh\necho 20; echo 50; echo $1 >{said}.part; mv {said}.part {said}\n"
    (tmp_path / "bin/nvidia-smi").write_text(script)
    with busy_share(torch.device("cuda"), found, "busy"):
        while not said.exists():
            time.sleep(0.01)
    assert found == {"busy": 0.35} and said.read_text() == "--id=3\n"


def test_only_learning_on_cuda_gives_fused_attention_up():
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        Compute(torch.device("cpu"), "fp32").prepare_to_learn()
        assert torch.backends.cuda.flash_sdp_enabled()
        Compute(torch.device("cuda"), "bf16").prepare_to_learn()
        assert not torch.backends.cuda.flash_sdp_enabled()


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
