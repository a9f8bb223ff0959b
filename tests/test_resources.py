"""How stages get cores and GPUs. The cards are made up; tests/gpu needs a real one."""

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
from tests.support import ROOT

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
