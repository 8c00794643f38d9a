from typing import Any, NoReturn

import torch
from torch import Tensor

from wavetile._calls import Calls
from wavetile._native import ArgumentError
from wavetile._torch._batching import LeadingAxes
from wavetile._torch._operator import Operator
from wavetile._torch._private import is_transformed, why_history_is_fixed

_ASIN_GRAD = Operator(Calls.asin_grad, "asin_grad", leading=LeadingAxes(("y", "dy")))
_ASIN_GRAD_OUT = Operator(Calls.asin_grad_out, "asin_grad", leading=LeadingAxes(("y", "dy", "out")))
_SIGMOID = Operator(Calls.sigmoid, "sigmoid_", leading=LeadingAxes(("x",)))
_SIGMOID_IN_PLACE = Operator(Calls.sigmoid_, "sigmoid_", leading=LeadingAxes(("x",)))
asin_grad, asin_grad_out = _ASIN_GRAD.call, _ASIN_GRAD_OUT.call


def _refuse_gradient(y: Tensor, dy: Tensor, *_: object) -> NoReturn:
    name = "y" if y.requires_grad else "dy" if dy.requires_grad else "out"
    raise ArgumentError(
        f"asin_grad: {name} requires a gradient, but asin_grad is not differentiable; "
        f"pass {name}.detach() or call it under torch.no_grad()"
    )


def _save_result(ctx: Any, inputs: object, output: Tensor) -> None:
    ctx.save_for_backward(output)


def _backward(ctx: Any, grad: Tensor) -> list[Tensor]:
    return [torch.ops.aten.sigmoid_backward(grad, *ctx.saved_tensors)]


class _InPlaceSigmoid(torch.autograd.Function):
    """`register_autograd` does not take an operator that writes to its input."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, rounding: str, backend: str | None) -> Tensor:
        _SIGMOID_IN_PLACE.dispatch(x, rounding, backend)
        ctx.mark_dirty(x)
        ctx.save_for_backward(x)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *_backward(ctx, grad), None, None


def _differentiate_in_place(x: Tensor, rounding: str, backend: str | None) -> None:
    if (what := why_history_is_fixed(x)) is not None:
        raise ArgumentError(f"sigmoid_: x is {what}; pass x.clone(), or use torch.no_grad()")
    if is_transformed():
        x.copy_(_SIGMOID.dispatch(x, rounding, backend))
    else:
        _InPlaceSigmoid.apply(x, rounding, backend)


_ASIN_GRAD.when_recorded(_refuse_gradient)
_ASIN_GRAD_OUT.when_recorded(_refuse_gradient)
_SIGMOID.register_autograd(_backward, _save_result)
_SIGMOID_IN_PLACE.when_recorded(_differentiate_in_place)


def sigmoid_(x: Tensor, rounding: str, backend: str | None) -> None:
    if x.requires_grad and torch.is_grad_enabled() and torch.compiler.is_compiling():
        # Only the newest releases compile mark_dirty correctly.
        x.copy_(_SIGMOID.call(x, rounding, backend))
    else:
        _SIGMOID_IN_PLACE.call(x, rounding, backend)
