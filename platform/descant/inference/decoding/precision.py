"""Choosing a precision and its kernels, by the device and by how many rows a step has."""

import copy
from typing import Literal, get_args

import torch
from torch import nn

from descant.models.multiscale import MultiScaleTransformer
from descant.runtime.devices import DTYPES, choose_precision, fast_precision
from descant.runtime.errors import DescantError

Precision = Literal["auto", "fp32", "bf16", "fp16", "int8", "int4"]
_BITS = {"int8": 8, "int4": 4}


def check_precision(asked: str, device: torch.device) -> None:
    if asked not in get_args(Precision):
        raise DescantError(f"There is no precision '{asked}'. Choose from: {', '.join(get_args(Precision))}.")
    if asked in _BITS and device.type != "cpu":
        raise DescantError(f"{asked} is for CPUs. Leave out --precision, or hide the GPU with CUDA_VISIBLE_DEVICES=.")


def wide_dtype(asked: Precision, device: torch.device) -> torch.dtype:
    """For products over many frames at once, which are bound by arithmetic and gain little from fewer bytes."""
    if asked == "auto" or asked == "int8" or asked == "int4":
        return DTYPES["fp16" if device.type == "cuda" else fast_precision(device)]
    return DTYPES[choose_precision(asked, device)]


def for_steps(backbone: MultiScaleTransformer, asked: Precision) -> tuple[MultiScaleTransformer, torch.dtype, str]:
    """A twin that steps in that precision, the type that it computes in, and the precision's name."""
    twin, device = copy.copy(backbone), backbone.offsets.device
    twin._modules = dict(backbone._modules)
    name = "int8" if asked == "auto" and device.type == "cpu" else asked
    if name in _BITS:
        from descant.inference.decoding.quantised import QuantisedTransformer, quantise_backbone

        if all(map(QuantisedTransformer.suits, (backbone.frames, backbone.codes))):
            quantise_backbone(twin, _BITS[name])
            return twin, torch.float32, name
        if asked != "auto":
            raise DescantError(f"{asked} needs attention heads whose width is a multiple of 8. Leave out --precision.")
    dtype = wide_dtype(asked, device)
    if dtype != torch.float32:
        # Autocast would narrow each weight again at every step.
        linears = [p for module in backbone.modules() if isinstance(module, nn.Linear) for p in module.parameters()]
        narrow = {id(p): nn.Parameter(p.to(dtype), requires_grad=False) for p in (*linears, backbone.scores)}
        twin = copy.deepcopy(backbone, narrow)
    return twin, dtype, next(name for name, each in DTYPES.items() if each == dtype)
