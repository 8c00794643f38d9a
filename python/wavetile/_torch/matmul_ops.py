"""`matmul`, and its gradients."""

import math
from typing import NoReturn

import torch
from torch import Tensor

from wavetile._backends.torch.activations import slope
from wavetile._calls import Calls
from wavetile._declarations import MatmulOptions
from wavetile._native import ArgumentError
from wavetile._operators import matmul
from wavetile._torch import autograd
from wavetile._torch.registration import Operator
from wavetile._torch.vmap import LeadingAxes

MATMUL = Operator(Calls.matmul, matmul, autocasts=2, leading=LeadingAxes(("a",), 2))
_MATMUL_FORWARD = Operator(Calls.matmul_forward, matmul, leading=LeadingAxes(("a",), 2))
MATMUL_OUT = Operator(Calls.matmul_out, matmul, autocasts=2, leading=LeadingAxes(("a", "out"), 2))


def _refuse_gradient(*_: object) -> NoReturn:
    raise ArgumentError(
        "matmul: out is given, but a tensor requires a gradient; leave out unset, or call "
        "matmul under torch.no_grad()"
    )


def _matmul_backward(
    needed: list[bool],
    grad: Tensor,
    slopes: Tensor,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    options: MatmulOptions,
) -> tuple[Tensor | None, ...]:
    dtype = grad.dtype  # The result's, in which the gradient is multiplied.

    def product(
        left: Tensor, right: Tensor, addend: Tensor | None = None, out_dtype: object = None
    ) -> Tensor:
        linear = options._replace(activation=None, out_dtype=out_dtype)
        result: Tensor = MATMUL.dispatch(left, right, addend, linear)
        return result

    if options.activation is not None:
        # The slopes that were kept are constants, so a second derivative needs them anew.
        if slopes.shape != grad.shape or torch.is_grad_enabled():
            slopes = slope(product(a, b, bias), options.activation, options.alpha).to(dtype)
        if options.activation == "relu":  # Not a product, so that even an infinity becomes 0.
            grad = torch.ops.aten.threshold_backward(grad, slopes, 0)
        else:
            grad = grad * slopes

    needs_a, needs_b, needs_bias = needed[:3]
    count = math.prod(a.shape[:-1])
    rows = grad.reshape(count, b.shape[1])  # `is_grads_batched` does not take `flatten`.
    grad_a = product(grad, b.to(dtype).T, None, dtype).to(a.dtype) if needs_a else None
    grad_b = None
    if needs_b:
        inputs = a.to(dtype).flatten(0, -2)
        # In the layout of b, or autograd would copy the gradient of a Linear's weight.
        if b.stride(0) == 1:
            grad_b = product(rows.T, inputs, None, dtype).to(b.dtype).T
        else:
            grad_b = product(inputs.T, rows, None, dtype).to(b.dtype)
    grad_bias = None
    if needs_bias and bias is not None:
        # As a product, since the order of PyTorch's sum depends on the threads.
        grad_bias = product(a.new_ones(1, count, dtype=dtype), rows)[0].to(bias.dtype)
    return grad_a, grad_b, grad_bias


autograd.differentiate(MATMUL, _MATMUL_FORWARD, _matmul_backward)
autograd.when_recorded(MATMUL_OUT, _refuse_gradient)
