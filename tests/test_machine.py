"""What a receipt says of the machine."""

import subprocess
import sys

import pytest

from pipeline.core.machine import _quota
from tests.support import ROOT, Project


def test_peak_memory_is_the_stages_own_and_not_its_parents():
    def peak(megabytes):
        code = "from pipeline.core.machine import peak_memory_mb as peak"
        code += f"; len(b'x' * {megabytes} * 2**20); print(peak())"
        return int(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))

    held = b"x" * 300 * 2**20
    assert peak(0) < 100 < len(held) / 2**20
    assert 150 < peak(150) < 250


def test_the_compiled_kernels_leave_torchs_threads_alone():
    program = (
        "import torch; from pipeline.features.kernels import limit_threads; "
        "torch.set_num_threads(1); limit_threads(); print(torch.get_num_threads())"
    )
    done = Project(ROOT).call(sys.executable, "-c", program, env={"NUMBA_NUM_THREADS": "4"})
    assert done.stdout == "1\n"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/pod/own", {"pod/cpu.max": "150000 100000", "pod/own/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        (
            "4:memory:/a\n3:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            1,
        ),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, groups, files, expected):
    for name, text in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _quota(tmp_path, tmp_path / "own") == expected
