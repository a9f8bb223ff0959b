"""Shares the cores and GPUs out among the stages."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.core.declarations import Declaration
from pipeline.core.errors import UserError

WHOLE = math.inf
"""The megabytes of a stage that wants a card to itself."""
_OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC_FAILED|OutOfMemory", re.IGNORECASE)


@dataclass(frozen=True)
class Share:
    cores: int
    gpu: str | None = None
    """What the stage may see: its one card, or else all of them with the freest first."""
    megabytes: float = 0
    """What is set aside for it on its card."""

    def environment(self) -> dict[str, str]:
        pools = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
        threads = {f"{pool}_NUM_THREADS": str(self.cores or 1) for pool in pools}
        return threads | {"CUDA_VISIBLE_DEVICES": self.gpu or ""}

    def may_fit_alone(self, fault: str) -> bool:
        return 0 < self.megabytes < WHOLE and bool(_OUT_OF_MEMORY.search(fault))


def gpu_wish(stage: Declaration) -> float | None:
    """Reads the megabytes that a stage's `meta` asks for: 0 for no card, None if it is silent."""
    meta = stage.meta if isinstance(stage.meta, dict) else {}
    settings = [one for one in stage.params.values() if isinstance(one, dict)]
    if any(one.get("device") == "cpu" for one in settings):
        return 0
    wish = meta.get("gpu")
    if any(one.get("encoder") for one in settings):
        wish = meta.get("gpu_with_encoder", wish)
    if not isinstance(wish, int | None) or (wish or 0) < 0:
        raise UserError(f"{stage.file}: {stage.name}'s `meta.gpu` is true, false or megabytes.")
    return WHOLE if wish is True else wish


def visible_gpus() -> dict[str, float]:
    """Gives each card's free megabytes, 0 if unknown. It asks the driver, as torch loads slowly."""
    rows = []
    if shutil.which("nvidia-smi"):
        query = ["--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"]
        listed = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True)
        lines = [] if listed.returncode else listed.stdout.splitlines()
        rows = [cells for line in lines if len(cells := line.replace(",", " ").split()) == 3]
    free = {name: int(row[2]) for row in rows if row[2].isdigit() for name in row[:2]}
    names = [row[1] for row in rows]
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = [gpu for gpu in map(str.strip, chosen.split(",")) if gpu not in ("", "-1")]
    return {name: free.get(name, 0) for name in names}


class Resources:
    def __init__(self, jobs: int, cores: int, gpus: Mapping[str, float]) -> None:
        self.jobs, self.free_jobs = min(jobs, cores), jobs
        self.cores = self.free_cores = cores
        self._sizes, self._taken = dict(gpus), {name: list[float]() for name in gpus}

    def take(self, stage: Declaration, rivals: int, alone: bool = False) -> Share | None:
        """`rivals` counts the unfinished stages that could run beside this one. None: not now.

        A stage on a card needs no free core, so more `jobs` than cores let more of those overlap.
        """
        wish = gpu_wish(stage) if self._sizes else 0
        wish = WHOLE if wish and alone else wish
        cards = sorted(self._sizes, key=lambda n: (sum(self._taken[n]) > 0, -self._room(n)))
        if wish:
            cards = [n for n in cards if not self._taken[n] or wish <= self._room(n)][:1]
        if not self.free_jobs or not (cards if wish else self.free_cores):
            return None
        cores = min(self.free_cores, self.cores // min(self.jobs, rivals + 1))
        self.free_jobs -= 1
        self.free_cores -= cores
        if wish:
            self._taken[cards[0]].append(wish)
        return Share(cores, None if wish == 0 else ",".join(cards), wish or 0)

    def give_back(self, share: Share) -> None:
        self.free_jobs += 1
        self.free_cores += share.cores
        if share.gpu and share.megabytes:
            self._taken[share.gpu].remove(share.megabytes)

    def _room(self, card: str) -> float:
        return self._sizes[card] - sum(self._taken[card])
