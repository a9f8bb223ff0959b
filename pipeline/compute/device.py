"""Chooses the device and the precision."""

import ctypes
import os
import platform
from dataclasses import dataclass

import torch

from pipeline.compute.params import DeviceName, Precision
from pipeline.core.errors import UserError
from pipeline.core.machine import cores, processor

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Compute:
    device: torch.device
    precision: str

    def autocast(self) -> torch.autocast:
        if self.precision == "fp32":
            return torch.autocast(self.device.type, enabled=False)
        return torch.autocast(self.device.type, _DTYPES[self.precision])

    def describe(self) -> dict[str, str]:
        cuda = self.device.type == "cuda"
        return {
            "device": self.device.type,
            "device_name": torch.cuda.get_device_name(self.device) if cuda else processor(),
            "precision": self.precision,
        }


def choose(device: DeviceName = "auto", precision: Precision = "auto") -> Compute:
    """`auto` takes CUDA where there is one, and half precision only where it is not emulated."""
    torch.set_num_threads(min(cores(), torch.get_num_threads()))
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("`device: cuda` is set, but torch finds no GPU. Set `device: auto`.")
    if device != "cpu" and torch.cuda.is_available():
        # Repeatable kernels, and true fp32 wherever fp32 is asked for.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.backends.cudnn.allow_tf32 = False
        if precision == "auto":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            precision = "bf16" if native else "fp16"
        return Compute(torch.device("cuda"), precision)
    if precision == "fp16":
        raise UserError("`precision: fp16` needs a GPU. Set `precision: auto`.")
    _tune_for_changing_shapes()
    if precision == "auto":
        precision = "bf16" if cpu_has_bf16() else "fp32"
    return Compute(torch.device("cpu"), precision)


def cpu_has_bf16() -> bool:
    # Torch's public check also says yes where oneDNN only emulates bf16, slower than fp32.
    return bool(torch.cpu._is_avx512_bf16_supported())


def _tune_for_changing_shapes() -> None:
    """Bucketed batches come in hundreds of shapes, which defeats two caches' default sizes."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors' pages, where glibc would hand them back and fault them in again.
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 2**30)
