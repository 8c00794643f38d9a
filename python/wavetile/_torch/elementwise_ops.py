"""`asin_grad` and `sigmoid_`, and the gradient of the second."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from wavetile import _operators as public
from wavetile._calls import Calls
from wavetile._native import ArgumentError
from wavetile._torch import autograd
from wavetile._torch.private import is_transformed, why_history_is_fixed
from wavetile._torch.registration import Operator
from wavetile._torch.vmap import LeadingAxes

ASIN_GRAD = Operator(Calls.asin_grad, public.asin_grad, leading=LeadingAxes(("y", "dy")))
ASIN_GRAD_OUT = Operator(
    Calls.asin_grad_out, public.asin_grad, leading=LeadingAxes(("y", "dy", "out"))
)
_SIGMOID = Operator(Calls.sigmoid, public.sigmoid_, leading=LeadingAxes(("x",)))
_SIGMOID_IN_PLACE = Operator(Calls.sigmoid_, public.sigmoid_, leading=LeadingAxes(("x",)))


def _refuse_gradient(y: Tensor, dy: Tensor, *_: object) -> NoReturn:
    name = "y" if y.requires_grad else "dy" if dy.requires_grad else "out"
    raise ArgumentError(
        f"asin_grad: {name} requires a gradient, but asin_grad is not differentiable; "
        f"pass {name}.detach() or call it under torch.no_grad()"
    )


def _sigmoid_backward(grad: Tensor, result: Tensor) -> list[Tensor]:
    return [torch.ops.aten.sigmoid_backward(grad, result)]


class _InPlaceSigmoid(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rounding: str, backend: str | None) -> Tensor:
        _SIGMOID_IN_PLACE.dispatch(x, rounding, backend)
        ctx.mark_dirty(x)
        ctx.save_for_backward(x)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return *_sigmoid_backward(grad, *ctx.saved_tensors), None, None


def _differentiate_in_place(x: Tensor, rounding: str, backend: str | None) -> None:
    if (what := why_history_is_fixed(x)) is not None:
        raise ArgumentError(f"sigmoid_: x is {what}; pass x.clone(), or use torch.no_grad()")
    if is_transformed():
        x.copy_(_SIGMOID.dispatch(x, rounding, backend))
    else:
        _InPlaceSigmoid.apply(x, rounding, backend)


autograd.when_recorded(ASIN_GRAD, _refuse_gradient)
autograd.when_recorded(ASIN_GRAD_OUT, _refuse_gradient)
autograd.differentiate_from_result(_SIGMOID, _sigmoid_backward)
autograd.when_recorded(_SIGMOID_IN_PLACE, _differentiate_in_place)


def sigmoid_(x: Tensor, rounding: str, backend: str | None) -> None:
    if x.requires_grad and torch.is_grad_enabled() and torch.compiler.is_compiling():
        # Only the newest releases compile mark_dirty correctly.
        x.copy_(_SIGMOID.call(x, rounding, backend))
    else:
        _SIGMOID_IN_PLACE.call(x, rounding, backend)
