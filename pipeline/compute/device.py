"""Chooses the device and the precision."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from pipeline.compute.params import DeviceName, Precision
from pipeline.core.errors import UserError
from pipeline.core.machine import cores, processor

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # as glibc's malloc.h numbers them


@dataclass(frozen=True)
class Compute:
    device: torch.device
    precision: str

    def autocast(self) -> torch.autocast:
        if self.precision == "fp32":
            return torch.autocast(self.device.type, enabled=False)
        return torch.autocast(self.device.type, _DTYPES[self.precision])

    def prepare_to_learn(self) -> None:
        if self.device.type == "cpu":
            # A step's largest tensors lie past any threshold, and would get new pages every time.
            _set_malloc(_MMAP_MAX, 0)
        elif self.device.type == "cuda":
            # Fused attention has a backward pass that adds in any order. Scoring keeps it.
            torch.backends.cuda.enable_flash_sdp(False)
            torch.backends.cuda.enable_mem_efficient_sdp(False)
            torch.backends.cuda.enable_cudnn_sdp(False)

    @contextmanager
    def learning(self) -> Iterator[None]:
        """Lets cuDNN use TF32 in a half-precision step, whose recurrent layers run in fp32."""
        before = torch.backends.cudnn.allow_tf32
        torch.backends.cudnn.allow_tf32 = self.precision != "fp32"
        try:
            yield
        finally:
            torch.backends.cudnn.allow_tf32 = before

    def random_state(self) -> torch.Tensor:
        """Gives the state of a GPU's own generator, from which dropout draws there."""
        state: torch.Tensor = torch.get_device_module(self.device).get_rng_state()
        return state

    def set_random_state(self, state: torch.Tensor) -> None:
        torch.get_device_module(self.device).set_rng_state(state)

    def describe(self) -> dict[str, str]:
        cuda = self.device.type == "cuda"
        return {
            "device": self.device.type,
            "device_name": torch.cuda.get_device_name(self.device) if cuda else processor(),
            "precision": self.precision,
        }


def choose(device: DeviceName = "auto", precision: Precision = "auto") -> Compute:
    """`auto` takes a GPU where there is one, and half precision only where it is not emulated."""
    torch.set_num_threads(min(cores(), torch.get_num_threads()))
    offered: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
    }
    if device == "auto":
        device = "cuda" if offered["cuda"]() else "mps" if offered["mps"]() else "cpu"
    elif device != "cpu" and not offered[device]():
        raise UserError(f"`device: {device}` is set, but torch finds no GPU. Set `device: auto`.")
    if device == "cuda":
        _make_cuda_repeatable()
        if precision == "auto":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            precision = "bf16" if native else "fp16"
        return Compute(torch.device("cuda"), precision)
    if device == "mps":
        if precision not in ("auto", "fp32"):
            raise UserError("On Apple's GPU, pairflow computes in fp32. Set `precision: auto`.")
        return Compute(torch.device("mps"), "fp32")
    if precision == "fp16":
        raise UserError("`precision: fp16` needs a GPU. Set `precision: auto`.")
    _tune_for_changing_shapes()
    if precision == "auto":
        precision = "bf16" if cpu_has_bf16() else "fp32"
    return Compute(torch.device("cpu"), precision)


def _make_cuda_repeatable() -> None:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    # That mode also fills each new tensor with NaN, which is a kernel for nearly every operation.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cudnn.allow_tf32 = False  # true fp32 wherever fp32 is asked for


def cpu_has_bf16() -> bool:
    # Torch's public check also says yes where oneDNN only emulates bf16, slower than fp32.
    return bool(torch.cpu._is_avx512_bf16_supported())


def _tune_for_changing_shapes() -> None:
    """Bucketed batches come in hundreds of shapes, which defeats two caches' default sizes."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    # Keep freed tensors' pages, where glibc would hand them back and fault them in again.
    _set_malloc(_MMAP_THRESHOLD, 32 * 2**20)
    _set_malloc(_TRIM_THRESHOLD, 2**30)


def _set_malloc(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
