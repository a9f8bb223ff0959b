"""This gives a replaced model's memory back to the system."""

import ctypes
import gc
import platform
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def keep_memory_lean() -> None:
    """Stops glibc from keeping large blocks, and a heap for each thread that loaded a model."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**20)
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def release_memory() -> None:
    gc.collect()
    if pyarrow := sys.modules.get("pyarrow"):  # which a FAQ does without
        pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
