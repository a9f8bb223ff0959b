"""What a receipt says of the machine."""

import subprocess
import sys

from tests.support import ROOT


def test_peak_memory_is_the_stages_own_and_not_its_parents():
    def peak(megabytes):
        code = "from pipeline.core.machine import peak_memory_mb as peak"
        code += f"; len(b'x' * {megabytes} * 2**20); print(peak())"
        return int(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))

    held = b"x" * 300 * 2**20
    assert peak(0) < 100 < len(held) / 2**20
    assert 150 < peak(150) < 250
