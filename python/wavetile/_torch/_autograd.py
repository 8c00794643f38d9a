"""Autograd's plumbing, for operators whose gradients are decided in the dispatcher."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd import forward_ad

from wavetile._native import ArgumentError
from wavetile._torch._private import apply_at_one_level, is_in_forward_mode, is_transformed
from wavetile._torch._signature import TensorParameter

# Takes autograd's context, the operator's arguments and its result.
Save: TypeAlias = Callable[[Any, Sequence[Any], Any], None]
# Takes the context and the results' gradients. Returns those of the first arguments.
Backward: TypeAlias = Callable[..., Sequence[Tensor | None]]

_REVERSE_ONLY = "only reverse mode is supported"


def refuse_tangents(
    operator: str, tensors: Sequence[Any], parameters: Sequence[TensorParameter]
) -> None:
    """PyTorch would let one pass through unchanged, or drop it."""
    for tensor, (name, *_) in zip(tensors, parameters, strict=False):
        if tensor is not None and forward_ad.unpack_dual(tensor).tangent is not None:
            raise ArgumentError(
                f"{operator}: {name} carries a forward-mode tangent; {_REVERSE_ONLY}"
            )


def recorder(
    name: str, speaks_as: str, compute: Callable[..., Any], save: Save, backward: Backward
) -> Callable[..., Any]:
    """A function that adds a node to the graph. Like `compute`, it takes the dispatcher's keys and
    then the arguments.

    `register_autograd` would add a quarter to a small step, and `torch.func` refuses it.
    """

    def forward(ctx: Any, keys: Any, *flat: Any) -> Any:
        # Each transform further out, and autograd beyond them, records the call too.
        with torch.set_grad_enabled(is_transformed()):
            output = compute(keys, *flat)
        save(ctx, flat, output)
        return output

    def padded(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        found = backward(ctx, *grads)
        return None, *found, *[None] * (len(ctx.needs_input_grad) - 1 - len(found))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(padded)}
    function: Any = type(f"wavetile_{name}", (torch.autograd.Function,), methods)
    apply_transformed = apply_at_one_level(function.__name__, methods)

    def record(*arguments: Any) -> Any:
        if not is_transformed():
            return function.apply(*arguments)
        if is_in_forward_mode():  # A tangent further out cannot be seen from here.
            raise ArgumentError(f"{speaks_as}: it is called inside forward mode; {_REVERSE_ONLY}")
        return apply_transformed(*arguments)

    return record
