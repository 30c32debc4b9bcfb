"""Choosing a device, and the precision that suits it."""

import ctypes
import logging
import platform
from collections.abc import Sequence
from typing import Literal

import torch

from descant.runtime.errors import DescantError

Precision = Literal["fp32", "bf16", "fp16"]
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
ONE_ARENA = {"env_vars": {"MALLOC_ARENA_MAX": "1"}}
"""A runtime environment for `keep_freed_memory`: Ray works in threads, and only glibc's main arena keeps memory."""
VOLTA = (7, 0)
"""A V100's compute capability."""


def default_device(gpu: bool | None = None) -> torch.device:
    """A GPU if there is one that torch can use, unless `gpu` insists either way."""
    if gpu and not torch.cuda.is_available():
        raise DescantError("torch finds no GPU here. Leave out --gpu, or run `descant doctor`.")
    if gpu is False or not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        check_build(torch.cuda.get_device_capability(), built_for())
    except DescantError as error:
        if gpu:
            raise
        logging.getLogger(__name__).warning("The GPU is not used: %s", error)
        return torch.device("cpu")
    return torch.device("cuda")


def fast_precision(device: torch.device) -> Precision:
    """The 16-bit format that `device` computes faster than fp32, if it has one. A V100 has only fp16."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    has = torch.cpu.get_capabilities().get
    # Only AMD has SSE4a. Intel's AVX-512 products in bf16 are slower than in fp32, so it needs AMX.
    return "bf16" if has("amx_bf16") or (has("avx512_bf16") and has("sse4a")) else "fp32"


def choose_precision(asked: Precision | Literal["auto"], device: torch.device) -> Precision:
    if device.type == "cuda":
        check_precision(asked, torch.cuda.get_device_name(device), torch.cuda.get_device_capability(device))
    return fast_precision(device) if asked == "auto" else asked


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    narrow = dtype != torch.float32
    return torch.autocast(device.type, dtype if narrow else None, enabled=narrow, cache_enabled=False)


def check_precision(asked: str, name: str, capability: tuple[int, int]) -> None:
    if asked == "bf16" and capability < (8, 0):
        raise DescantError(f"{name} has no bf16, and would emulate it slowly. Set train.precision=auto, for fp16.")


def built_for() -> list[str]:
    """The GPU architectures that this build of torch has code for, which it knows even with no GPU."""
    return (torch._C._cuda_getArchFlags() or "").split() if torch.backends.cuda.is_built() else []


def check_build(capability: tuple[int, int], architectures: Sequence[str]) -> None:
    """Stop unless one of the architectures, such as sm_70 or compute_90, runs on a GPU of that capability."""
    for architecture in architectures:
        kind, _, number = architecture.partition("_")
        built = divmod(int(number.rstrip("af")), 10)
        if built <= capability and (kind == "compute" or built[0] == capability[0]):
            return
    raise DescantError(
        f"torch {torch.__version__} has no code for sm_{capability[0]}{capability[1]}. "
        "For a V100, install the cu126 build of torch 2.14 from PyTorch's own index."
    )


def keep_freed_memory() -> None:
    """glibc hands every large block back to the system, and then each page of the next one costs a fault."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
