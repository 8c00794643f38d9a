"""What an operator does when autograd is recording one of its arguments.

That is decided in the dispatcher, since `vmap` and `torch.export` hide from a Python wrapper which
tensors will need a gradient. `torch.library.register_autograd` is not used: it would add a quarter
to a small step, and `torch.func` refuses it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import torch
from torch import Tensor
from torch.autograd import Function, forward_ad

from wavetile._native import ArgumentError
from wavetile._torch.private import apply_at_one_level, is_in_forward_mode, is_transformed
from wavetile._torch.registration import LIBRARY, Operator

# Returns the gradients of an operator's first tensors.
Backward: TypeAlias = Callable[..., Sequence[Tensor | None]]

_REVERSE_ONLY = "only reverse mode is supported"
# The functions below take an operator, the dispatcher's keys and a Backward before the operator's
# own arguments. These are the gradients of those three.
_OF_LEADING = None, None, None


class _SavesArguments(Function):
    """Differentiates the first result. It saves the arguments and any later results."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, keys: Any, backward: Backward, *flat: Any) -> Any:
        # Each transform further out, and autograd beyond them, records the call too.
        with torch.set_grad_enabled(is_transformed()):
            results = operator.redispatch(keys, *flat)
        # The first result is not saved, since the caller may go on to change it in place.
        later = results[1:]
        ctx.mark_non_differentiable(*later)
        ctx.set_materialize_grads(False)  # Or each of those would get a gradient of zeros.
        ctx.save_for_backward(*[x if isinstance(x, Tensor) else None for x in flat], *later)
        ctx.settings = [None if isinstance(x, Tensor) else x for x in flat]
        ctx.operator, ctx.gradients = operator, backward
        return results

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        count = len(ctx.settings)
        nothing = [None] * count
        if grad is None:
            return *_OF_LEADING, *nothing
        saved = ctx.saved_tensors
        flat = [y if x is None else x for x, y in zip(saved, ctx.settings, strict=False)]
        # The dispatcher may have left out a last tensor that is None.
        needed = [*ctx.needs_input_grad[len(_OF_LEADING) :], False]
        found = ctx.gradients(needed, grad, *saved[count:], *ctx.operator.schema.group(flat))
        return *_OF_LEADING, *[*found, *nothing][:count]


class _SavesResult(Function):
    """Differentiates an operator of one tensor, from its result alone."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, keys: Any, backward: Backward, *flat: Any) -> Any:
        with torch.set_grad_enabled(is_transformed()):
            result = operator.redispatch(keys, *flat)
        ctx.save_for_backward(result)
        ctx.gradients, ctx.settings = backward, flat[1:]
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        found = ctx.gradients(grad, *ctx.saved_tensors)
        return *_OF_LEADING, *found, *[None] * len(ctx.settings)


class _HasNoDerivative(Function):
    @staticmethod
    def forward(ctx: Any, operator: Operator, keys: Any, _backward: None, *flat: Any) -> Any:
        ctx.operator = operator
        with torch.set_grad_enabled(is_transformed()):
            return operator.redispatch(keys, *flat)

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> NoReturn:
        raise RuntimeError(f"{ctx.operator.public_name}: second derivatives are not implemented")


def _refuse_tangents(operator: Operator, flat: Sequence[Any]) -> None:
    """PyTorch would let one pass through unchanged, or drop it."""
    for tensor, (name, *_) in zip(flat, operator.schema.tensors, strict=False):
        if tensor is not None and forward_ad.unpack_dual(tensor).tangent is not None:
            raise ArgumentError(
                f"{operator.public_name}: {name} carries a forward-mode tangent; {_REVERSE_ONLY}"
            )


def _register(operator: Operator, record: Callable[..., Any]) -> None:
    """`record` takes the dispatcher's keys and the flat arguments."""

    def autograd_kernel(keys: Any, *flat: Any) -> Any:
        if is_in_forward_mode():
            _refuse_tangents(operator, flat)
        if torch.is_grad_enabled():
            for tensor in flat[: operator.tensor_count]:
                if tensor is not None and tensor.requires_grad:
                    return record(keys, *flat)
        return operator.redispatch(keys, *flat)

    LIBRARY.impl(operator.name, autograd_kernel, "Autograd", with_keyset=True)


def _add_node(
    operator: Operator, kind: type[Function], computed: Operator, backward: Backward | None
) -> None:
    """Have `operator` run `computed` inside an autograd function of that `kind`."""
    # The subclass gives the node its name in profiles and in autograd's messages.
    function: Any = type(f"wavetile_{operator.name}", (kind,), {})
    apply_transformed = apply_at_one_level(function)

    def record(keys: Any, *flat: Any) -> Any:
        if not is_transformed():
            results = function.apply(computed, keys, backward, *flat)
        elif is_in_forward_mode():  # A tangent further out cannot be seen from here.
            raise ArgumentError(
                f"{operator.public_name}: it is called inside forward mode; {_REVERSE_ONLY}"
            )
        else:
            results = apply_transformed(computed, keys, backward, *flat)
        return results if computed is operator else results[0]

    _register(operator, record)


def differentiate(operator: Operator, forward: Operator, backward: Backward) -> None:
    """When `operator` is recorded, `forward` runs in its place, and `backward` later.

    `forward` takes the same arguments, and returns the result and then what `backward` needs.
    `backward` takes which arguments need a gradient, the upstream gradient, those later results and
    then the arguments.
    """
    _add_node(operator, _SavesArguments, forward, backward)
    # A program that was traced below autograd calls it by name, and may still be trained.
    differentiate_forward(forward, backward)


def differentiate_forward(forward: Operator, backward: Backward) -> None:
    """The same, for callers that take the first of its results themselves."""
    _add_node(forward, _SavesArguments, forward, backward)


def differentiate_from_result(operator: Operator, backward: Backward) -> None:
    """`backward` takes the upstream gradient and the result."""
    _add_node(operator, _SavesResult, operator, backward)


def refuse_second_derivatives(operator: Operator) -> None:
    """For an operator that is another's backward pass."""
    _add_node(operator, _HasNoDerivative, operator, None)


def when_recorded(operator: Operator, instead: Callable[..., Any]) -> None:
    """Call `instead`, with the operator's arguments."""
    _register(operator, lambda _keys, *flat: instead(*operator.schema.group(flat)))


def never_record(operator: Operator) -> None:
    """For an operator whose results are not differentiable."""
    when_recorded(operator, torch.no_grad()(operator.dispatch))
