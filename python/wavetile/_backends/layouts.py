"""Describes a tensor to C++ where DLPack cannot: on an NPU, without memory, or before 2.11."""

import re
from typing import NamedTuple

import torch
from torch import Tensor


class Layout(NamedTuple):
    dtype: str
    shape: list[int]
    strides: list[int]
    address: int
    device_type: str = "meta"
    device_index: int = 0


def dtype_name(tensor: Tensor) -> str:
    """As NumPy would call it. It has no name for bare bits, or for integers of under a byte."""
    return re.sub(r"^torch\.(?!bits|u?int[1-7]$)", "", str(tensor.dtype))


def _address(tensor: Tensor) -> int:
    """0 for a wrapper, a lazy zero or a freed tensor, which have a shape but no memory."""
    try:
        return tensor.data_ptr() if tensor.untyped_storage().data_ptr() else 0
    except RuntimeError:
        return 0


def device_type(device: torch.device) -> str:
    """PyTorch calls AMD's GPUs "cuda" too."""
    return "hip" if device.type == "cuda" and torch.version.hip else device.type


def layout_of(tensor: Tensor) -> Layout:
    device = tensor.device
    sizes = list(tensor.shape), list(tensor.stride())
    return Layout(
        dtype_name(tensor), *sizes, _address(tensor), device_type(device), device.index or 0
    )


def is_in_host_memory(tensor: Tensor) -> bool:
    is_dense = tensor.layout == torch.strided and not (tensor.is_nested or tensor.is_quantized)
    return tensor.is_cpu and is_dense and _address(tensor) != 0


def current_stream(tensor: Tensor) -> int:
    stream = torch.get_device_module(tensor.device).current_stream(tensor.device)
    return int(getattr(stream, f"{tensor.device.type}_stream"))
