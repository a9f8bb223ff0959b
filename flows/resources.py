"""Shares the cores and GPUs out among the stages."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from pipeline.core.declarations import Declaration

_ON_DEVICE = ("train", "evaluate", "srl_train", "srl", "distil_score")


@dataclass(frozen=True)
class Share:
    cores: int
    gpu: str | None = None

    def environment(self) -> dict[str, str]:
        pools = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
        threads = {f"{pool}_NUM_THREADS": str(self.cores) for pool in pools}
        return threads | {"CUDA_VISIBLE_DEVICES": self.gpu or ""}


def wants_gpu(stage: Declaration) -> bool:
    on_cpu = any(isinstance(v, dict) and v.get("device") == "cpu" for v in stage.params.values())
    return stage.name.partition("@")[0] in _ON_DEVICE and not on_cpu


def visible_gpus() -> list[str]:
    """Asks the driver, since loading torch takes seconds."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in map(str.strip, chosen.split(",")) if gpu not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True)
    return [] if listed.returncode else listed.stdout.split()


class Resources:
    def __init__(self, jobs: int, cores: int, gpus: list[str]) -> None:
        self.jobs = self.free_jobs = min(jobs, cores)
        self.cores = self.free_cores = cores
        self.has_gpus, self.free_gpus = bool(gpus), list(gpus)

    def take(self, stage: Declaration, rivals: int) -> Share | None:
        """`rivals` counts the unfinished stages that could run beside this one. None: not now."""
        gpu = self.has_gpus and wants_gpu(stage)
        if not self.free_jobs or not self.free_cores or (gpu and not self.free_gpus):
            return None
        cores = min(self.free_cores, self.cores // min(self.jobs, rivals + 1))
        self.free_jobs -= 1
        self.free_cores -= cores
        return Share(cores, self.free_gpus.pop(0) if gpu else None)

    def give_back(self, share: Share) -> None:
        self.free_jobs += 1
        self.free_cores += share.cores
        if share.gpu is not None:
            self.free_gpus.append(share.gpu)
