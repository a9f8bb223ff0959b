"""Measures wall time, CPU time and peak memory. It needs Linux, to reset a process's peak."""

import os
import re
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryFile


def apart(function, *arguments):
    """Calls it in a new process. This one stays small, since a command inherits its peak."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Meter:
    """`figures` has each measurement by its name. Memory is that of the largest process."""

    def __init__(self):
        self.figures = {}

    def command(self, name, words, folder, codes=(0,)):
        with TemporaryFile() as output:
            started = time.perf_counter()
            process = subprocess.Popen(words, cwd=folder, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            wall, process.returncode = time.perf_counter() - started, 0
            if os.waitstatus_to_exitcode(status) not in codes:
                output.seek(0)
                raise RuntimeError(f"{name} failed:\n{output.read().decode()[-3000:]}")
        self._note(name, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)

    @contextmanager
    def watching(self, name, process):
        """Measures what a running process does during the block.

        The block gets a function to call now and then, if the process starts others.
        """
        peaks = []

        def sample():
            peaks.extend(map(_peak_kb, (process, *process.children(recursive=True))))

        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
        cpu, started = _cpu_s(process), time.perf_counter()
        yield sample
        wall = time.perf_counter() - started
        self._note(name, wall, _cpu_s(process) - cpu, max([*peaks, _peak_kb(process)]))

    def since(self, name, process, started):
        """Measures all that a process has done. `started` is its `perf_counter` time."""
        self._note(name, time.perf_counter() - started, _cpu_s(process), _peak_kb(process))

    def _note(self, name, wall, cpu, peak_kb):
        assert name not in self.figures, f"{name} is timed twice."
        figures = {"wall_s": round(wall, 4), "cpu_s": round(cpu, 2), "peak_mb": peak_kb // 1024}
        self.figures[name] = figures
        print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU, {figures['peak_mb']} MB", flush=True)


def _cpu_s(process):
    return sum(process.cpu_times()[:4])  # with the children that have ended


def _peak_kb(process):
    try:
        status = Path(f"/proc/{process.pid}/status").read_text()
    except OSError:  # it has just ended
        return 0
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
