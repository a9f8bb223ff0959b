"""What needs no Prefect server. tests/servers has the rest."""

import os
import time
from dataclasses import replace

import pytest
import torch

from benchmarks.gpu_peers import busy_share
from flows.resources import WHOLE, Resources, Share, gpu_wish, visible_gpus
from pipeline.compute.device import Compute
from pipeline.core.declarations import read_graph
from pipeline.core.errors import UserError
from tests.faqs import intents, save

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
    assert Resources(jobs=4, cores=8, gpus={}).take(on_gpu, rivals=0) == Share(8)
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
    assert project.call("pairflow", "run", "--dry-run").stdout.splitlines() == [
        "card@sample_bq: output data/cards/sample_bq.json is deleted",
        f"train@{RUN}: param runs.{RUN} is modified",
        f"evaluate@{RUN}: param runs.{RUN} is modified",
        "report: input data/cards is modified; param runs is modified",
    ]
    project.replace("sample/ewt/docs/evaluation/ewt.dev.txt", "\n", "\n\n")
    assert project.call("pairflow", "run", "srl_train", "--dry-run").stdout.splitlines() == [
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
