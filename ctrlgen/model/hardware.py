"""The device, its number format, and its memory."""

import ctypes
import platform
from functools import cache

import numba
import torch
from numba.core.codegen import get_host_cpu_features

from ctrlgen.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str | None) -> torch.device:
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError("bad_device", f"Device {name!r} is not available. Try cpu.") from error


def fast_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has it. T5 overflows in fp16."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@cache
def has_vnni() -> bool:
    """As the kernels' compiler sees it, so that NUMBA_CPU_FEATURES is honoured."""
    features = numba.config.CPU_FEATURES
    return "+avx512vnni" in (get_host_cpu_features() if features is None else features)


def has_amx() -> bool:
    return torch.cpu._is_amx_tile_supported()


def has_fast_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_avx2_supported()


def reuse_freed_memory(up_to_megabytes: int = 32) -> None:
    """glibc hands each large tensor back to the kernel, which costs a quarter of a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, up_to_megabytes << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def release_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
