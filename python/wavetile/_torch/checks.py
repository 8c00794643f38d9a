"""What is asked of a caller's tensors before an operator runs."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.masked import MaskedTensor
from torch.nn import Parameter
from torch.overrides import has_torch_function

from wavetile import _native
from wavetile._arguments import refuse_type
from wavetile._native import ArgumentError
from wavetile._torch.private import has_storage, is_dispatcher_watched, unwrapped
from wavetile._torch.schema import TensorParameter

# These only record PyTorch's own operations, to run them later, so their tensors have no memory.
_LAZY_DEVICES = "lazy", "xla"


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


def _refuse_lazy(operator: str, name: str, tensor: Tensor) -> NoReturn:
    raise ArgumentError(
        f"{operator}: {name} is on {tensor.device}, whose tensors have no memory to work on; "
        f"pass {name}.cpu()"
    )


def check_memory(operator: str, name: str, tensor: Tensor) -> None:
    """PyTorch's own operations crash on a tensor whose storage was freed, as FSDP's weights are."""
    if tensor.device.type in _LAZY_DEVICES:
        _refuse_lazy(operator, name, tensor)
    tensor = unwrapped(tensor)
    if not has_storage(tensor) or (not tensor.untyped_storage().nbytes() and tensor.numel()):
        raise ArgumentError(
            f"{operator}: {name} has no memory; it must be a dense tensor that has not been freed"
        )


def check_memories(
    operator: str, tensors: tuple[Any, ...], parameters: Sequence[TensorParameter]
) -> None:
    for tensor, parameter in zip(tensors, parameters, strict=False):
        if tensor is not None:
            check_memory(operator, parameter.name, tensor)


def check_tensors(
    operator: str, tensors: tuple[Any, ...], parameters: Sequence[TensorParameter]
) -> None:
    """Refuse what the dispatcher would get wrong, or refuse in its own words."""
    device = tensors[0].device
    if device.type in _LAZY_DEVICES:
        _refuse_lazy(operator, parameters[0].name, tensors[0])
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
