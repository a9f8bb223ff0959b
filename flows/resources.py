"""Shares the cores and GPUs out among the stages."""

import math
import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import takewhile

from pipeline.core.declarations import Declaration
from pipeline.core.errors import UserError

WHOLE = math.inf
"""The megabytes of a stage that wants a card to itself."""
_UNLISTED = "unlisted"
"""AMD's cards, which count as one of unknown size."""
_OUT_OF_MEMORY = re.compile(r"out ?of ?memory|alloc_?failed|device_allocation_failed", re.I)


@dataclass(frozen=True)
class Share:
    cores: int
    gpu: str | None = ""
    """What the stage may see: no card, its one card, or all of them with the freest first.

    It is None where the driver lists no card. torch may still find one, so nothing is hidden.
    """
    megabytes: float = 0
    """What is set aside for it on its card."""

    def environment(self) -> dict[str, str]:
        pools = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
        threads = {f"{pool}_NUM_THREADS": str(self.cores or 1) for pool in pools}
        if self.gpu is None or self.gpu == _UNLISTED:
            return threads
        return threads | {"CUDA_VISIBLE_DEVICES": self.gpu}

    def may_fit_alone(self, fault: str) -> bool:
        return 0 < self.megabytes < WHOLE and bool(_OUT_OF_MEMORY.search(fault))


def gpu_wish(stage: Declaration) -> float | None:
    """Reads the megabytes that a stage's `meta` asks for: 0 for no card, None if it is silent."""
    meta = stage.meta if isinstance(stage.meta, dict) else {}
    settings = [section for section in stage.params.values() if isinstance(section, dict)]
    if any(section.get("device") == "cpu" for section in settings):
        return 0
    wish = meta.get("gpu")
    if any(section.get("encoder") for section in settings):
        wish = meta.get("gpu_with_encoder", wish)
    if not isinstance(wish, int | None) or (wish or 0) < 0:
        raise UserError(f"{stage.file}: {stage.name}'s `meta.gpu` is true, false or megabytes.")
    return WHOLE if wish is True else wish


def visible_gpus() -> dict[str, float]:
    """Gives each card's free megabytes, 0 if unknown. It asks the driver, as torch loads slowly.

    Cards go by UUID, because the driver numbers them by their slots and CUDA by their speed.
    """
    query = _nvidia_smi("--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits")
    rows = re.findall(r"^(\d+), ([^,]+), (\d*)", query, re.MULTILINE)  # or [N/A] and the like
    free: dict[str, float] = {uuid: int(memory or 0) for _, uuid, memory in rows}
    for listing in re.split(r"^GPU ", _nvidia_smi("-L"), flags=re.MULTILINE):
        if len(uuids := re.findall(r"\(UUID: (\S+)\)", listing)) > 1:  # a card's MIG devices
            free.pop(uuids[0], None)
            free |= dict.fromkeys(uuids[1:], 0)
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return free or ({_UNLISTED: 0} if "rocm" in version("torch") else {})
    by_slot = os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
    numbered = {index: uuid for index, uuid, _ in rows if by_slot and uuid in free}
    cards = {}
    for name in takewhile(lambda name: name[:1] not in "-", map(str.strip, chosen.split(","))):
        matches = [uuid for uuid in free if uuid.startswith(numbered.get(name, name))]
        if len(matches) == 1:
            cards[matches[0]] = free[matches[0]]
        else:  # CUDA's own number may mean any card, so count on the fullest
            cards[name] = min(free.values(), default=0) if name.isdigit() else 0
    return cards


def _nvidia_smi(*options: str) -> str:
    """Gives what the driver says, and nothing if it is absent, fails or hangs."""
    try:
        command = ["nvidia-smi", *options]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=60
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


class Resources:
    def __init__(self, jobs: int, cores: int, gpus: Mapping[str, float]) -> None:
        self.jobs, self.free_jobs = min(jobs, cores), jobs
        self.cores = self.free_cores = cores
        self._sizes, self._taken = dict(gpus), {name: list[float]() for name in gpus}

    def take(self, stage: Declaration, rivals: int, alone: bool = False) -> Share | None:
        """`rivals` counts the unfinished stages that could run beside this one. None: not now.

        A stage on a card needs no free core, so more `jobs` than cores let more of those overlap.
        """
        if (wish := gpu_wish(stage)) and not self._sizes:
            wish = None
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
        return Share(cores, "" if wish == 0 else ",".join(cards) or None, wish or 0)

    def give_back(self, share: Share) -> None:
        self.free_jobs += 1
        self.free_cores += share.cores
        if share.gpu and share.megabytes:
            self._taken[share.gpu].remove(share.megabytes)

    def _room(self, card: str) -> float:
        return self._sizes[card] - sum(self._taken[card])
