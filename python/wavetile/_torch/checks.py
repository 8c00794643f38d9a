"""What is asked of a caller's tensors before an operator runs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.masked import MaskedTensor
from torch.nn import Parameter
from torch.overrides import has_torch_function

from wavetile import _native
from wavetile._arguments import refuse_type
from wavetile._native import ArgumentError
from wavetile._torch.private import is_dispatcher_watched
from wavetile._torch.schema import TensorParameter


def are_plain(tensors: tuple[Any, ...]) -> bool:
    """Whether the dispatcher, which costs more than a small call, would only run the kernel."""
    if is_dynamo_compiling() or has_torch_function(tensors):
        return False
    for tensor in tensors:
        if type(tensor) is Tensor or type(tensor) is Parameter:
            if (tensor.requires_grad and torch.is_grad_enabled()) or tensor.is_neg():
                return False
        elif tensor is not None:
            return False
    return not is_dispatcher_watched() and _native.are_in_host_memory(tensors)


def check_tensors(
    operator: str, tensors: tuple[Any, ...], parameters: Sequence[TensorParameter]
) -> None:
    """Refuse what the dispatcher would get wrong, or refuse in its own words."""
    device = tensors[0].device
    for tensor, (name, is_optional, holds_indices) in zip(tensors, parameters, strict=True):
        if tensor is None and is_optional:
            continue
        if not isinstance(tensor, Tensor):
            refuse_type(operator, name, tensor, "a PyTorch tensor, like the first argument")
        if isinstance(tensor, MaskedTensor):
            raise ArgumentError(
                f"{operator}: {name} has a mask, which would be ignored; "
                f"pass {name}.to_tensor(value)"
            )
        if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
            raise ArgumentError(
                f"{operator}: {name} is sparse, nested or quantized; "
                "it must be a plain dense tensor"
            )
        if tensor.device != device and not (holds_indices and tensor.is_cpu):
            raise ArgumentError(
                f"{operator}: {name} is on {tensor.device}; it must be on the same device as the "
                f"first argument, {device}"
            )
