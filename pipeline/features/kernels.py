"""The threads of the compiled kernels."""

import sys

import numba

from pipeline.core.machine import cores


def limit_threads() -> None:
    """numba's first call gives OpenMP every core of the machine, and torch shares that setting."""
    torch = sys.modules.get("torch")
    had = torch.get_num_threads() if torch else 0
    numba.set_num_threads(min(cores(), numba.config.NUMBA_NUM_THREADS))
    if torch and torch.get_num_threads() != had:
        torch.set_num_threads(had)
