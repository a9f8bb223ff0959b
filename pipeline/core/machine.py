"""The machine that a stage runs on: its cores, its cache folder, and its part of a receipt."""

import math
import os
import platform
import resource
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

# The libraries that can change a result, by import name.
_LIBRARIES = {
    "elastic_transport": "elastic-transport",
    "sentence_transformers": "sentence-transformers",
    "sklearn": "scikit-learn",
    **{
        name: name
        for name in (
            *("gensim", "jieba", "nltk", "numba", "numpy", "onnxruntime", "opencc", "pyarrow"),
            *("safetensors", "scipy", "tokenizers", "torch", "transformers"),
        )
    },
}


def cores() -> int:
    """How many threads this process should keep busy. OMP_NUM_THREADS lowers it."""
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    usable = min(usable, _quota() or usable)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(usable, int(asked)) if asked.isdigit() and int(asked) else usable


@cache
def _quota(
    top: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int | None:
    """Gives the cores that a container may use, by the tightest control group above it."""
    shares = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for folder in (top / controllers / above for above in (group, *group.parents)):
            with suppress(OSError, ValueError):  # it has no such file, or `max` for no limit
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                shares += [math.ceil(int(quota) / int(period))] * (int(quota) > 0)
    return min(shares, default=None)


def user_cache() -> Path:
    """Downloads and other things that projects share and that can be made again."""
    return Path(os.environ.get("PAIRFLOW_CACHE") or user_cache_path("pairflow"))


def home_project(folder: Path) -> Path:
    """Finds the project that a scheduled run's or an experiment's copy belongs to."""
    scratch = (above for above in folder.absolute().parents if above.name in (".pairflow", ".dvc"))
    return next((above.parent for above in scratch), folder.absolute())


def processor() -> str:
    if sys.platform == "linux":
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def peak_memory_mb() -> int:
    """Gives the peak memory of this process, or of its largest finished child."""
    peak, child = (
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    if sys.platform == "linux":  # there, ru_maxrss starts at the size of the parent process
        peak = int(Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0])
    return round(max(peak, child) / (2**20 if sys.platform == "darwin" else 2**10))


def describe() -> dict[str, Any]:
    return {
        "host": platform.node(),
        "platform": f"{platform.system()} {platform.machine()}",
        "processor": processor(),
        "threads": cores(),
        "python": platform.python_version(),
    }


def loaded_libraries() -> dict[str, str]:
    return {
        package: metadata.version(package)
        for module, package in sorted(_LIBRARIES.items())
        if module in sys.modules
    }
