"""What the operators' PyTorch registrations share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import _C, Tensor
from torch.autograd import forward_ad, profiler
from torch.autograd.graph import increment_version
from torch.compiler import is_dynamo_compiling
from torch.nn import Parameter

from wavetile import _native
from wavetile._arguments import refuse_type
from wavetile._native import ArgumentError

_LIBRARY = torch.library.Library("wavetile", "DEF")

# NumPy asks for huge pages from the same size.
_HUGE_PAGE_BYTES = 4 << 20


def define(
    schema: str,
    run: Callable[..., Any],
    fake: Callable[..., Any],
    *,
    with_gradient: Callable[..., Any] | None = None,
    reads_host_values: bool = False,
) -> Any:
    """Register an operator. `fake` returns what `run` would, with no values in it.

    `with_gradient` is called instead when autograd is recording an argument; without it, the
    operator needs `register_autograd`. Only the dispatcher can make that choice, since `vmap` and
    `torch.export` hide from our callers what will need a gradient.

    `reads_host_values` keeps it out of the compiler's CUDA graphs, which would replay stale ones.
    """
    name = schema.partition("(")[0]
    tags = [torch.Tag.pt2_compliant_tag, *[torch.Tag.cudagraph_unsafe] * reads_host_values]
    _LIBRARY.define(schema, tags=tags)
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"wavetile::{name}", fake, lib=_LIBRARY)
    operator = getattr(torch.ops.wavetile, name).default
    if with_gradient is not None:
        _LIBRARY.impl(name, partial(_run_for_autograd, operator, with_gradient), "Autograd")
    if operator._schema.is_mutable:
        _LIBRARY.impl(name, partial(_run_on_negated_views, operator), "Negative")
        _LIBRARY.impl(name, partial(_count_writes, operator), "ADInplaceOrView", with_keyset=True)
    return operator


def _run_for_autograd(operator: Any, with_gradient: Callable[..., Any], *arguments: Any) -> Any:
    if torch.is_grad_enabled() and _C._any_requires_grad(*arguments):
        return with_gradient(*arguments)
    with _C._AutoDispatchBelowAutograd():
        return operator(*arguments)


def _count_writes(operator: Any, keys: Any, *arguments: Any) -> Any:
    """Bump versions here too, since a kernel sees only the tensors inside a subclass."""
    result = operator.redispatch(keys & _C._after_ADInplaceOrView_keyset, *arguments)
    for given, formal in zip(arguments, operator._schema.arguments, strict=True):
        if formal.is_write:
            increment_version(given)
    return result


def _run_on_negated_views(operator: Any, *arguments: Any) -> Any:
    """PyTorch's own way with a lazily negated view needs the operator to return what it wrote."""
    plain = [each.resolve_neg() if isinstance(each, Tensor) else each for each in arguments]
    result = operator(*plain)
    for given, used, formal in zip(arguments, plain, operator._schema.arguments, strict=True):
        if formal.is_write and used is not given:
            given.copy_(used)
    return result


def are_plain(*tensors: object) -> bool:
    """Whether the dispatcher, which costs more than a small call, would only run the kernel."""
    if (
        is_dynamo_compiling()
        or _C._is_torch_function_mode_enabled()
        or _C._len_torch_dispatch_stack()
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or profiler._is_profiler_enabled
        or forward_ad._current_level >= 0
    ):
        return False
    for tensor in tensors:
        if (
            not (type(tensor) is Tensor or type(tensor) is Parameter)
            or (tensor.requires_grad and _C.is_grad_enabled())
            or tensor.is_neg()
        ):
            return False
    return _native.are_in_host_memory(tensors)


def returns_nothing(*_: object) -> None:
    """The fake of an operator that only writes to its arguments."""


def fresh(output: Tensor) -> Tensor:
    """Ready a newly allocated output for its first write, and return it."""
    if output.nbytes >= _HUGE_PAGE_BYTES and output.is_cpu:
        _native.advise_huge_pages(output.data_ptr(), output.nbytes)
    return output


def check_tensor(operator: str, name: str, tensor: object, device: torch.device) -> None:
    if not isinstance(tensor, Tensor):
        refuse_type(operator, name, tensor, "a PyTorch tensor, like the first argument")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise ArgumentError(
            f"{operator}: {name} is sparse, nested or quantized; it must be a plain dense tensor"
        )
    # PyTorch would let the tangent pass through unchanged, or drop it.
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise ArgumentError(
            f"{operator}: {name} carries a forward-mode tangent; only reverse mode is supported"
        )
    if tensor.device != device:
        raise ArgumentError(
            f"{operator}: {name} is on {tensor.device}; it must be on the same device as the "
            f"first argument, {device}"
        )


def autocast(*factors: Tensor) -> tuple[Tensor, ...]:
    """The factors of a product, cast as autocast would for PyTorch's own: all but float64."""
    device_type = factors[0].device.type
    if factors[0].is_meta or not torch.is_autocast_enabled(device_type):
        return factors
    dtype = torch.get_autocast_dtype(device_type)
    return tuple(
        each.to(dtype) if each.is_floating_point() and each.dtype != torch.float64 else each
        for each in factors
    )


def choose_backend(backend: str | None, device_type: str = "cpu") -> str:
    return device_type if backend is None else str(backend)
