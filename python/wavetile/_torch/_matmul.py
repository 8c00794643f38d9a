import math
from typing import NoReturn

import torch
from torch import Tensor

from wavetile._calls import Calls
from wavetile._declarations import MatmulOptions
from wavetile._native import ArgumentError
from wavetile._torch._batching import LeadingAxes
from wavetile._torch._operator import Operator

_MATMUL = Operator(Calls.matmul, "matmul", autocasts=2, leading=LeadingAxes(("a",), 2))
_MATMUL_OUT = Operator(
    Calls.matmul_out, "matmul", autocasts=2, leading=LeadingAxes(("a", "out"), 2)
)
matmul, matmul_out = _MATMUL.call, _MATMUL_OUT.call


def _refuse_gradient(*_: object) -> NoReturn:
    raise ArgumentError(
        "matmul: out is given, but a tensor requires a gradient; leave out unset, or call "
        "matmul under torch.no_grad()"
    )


def _gradients(
    needed: list[bool],
    grad: Tensor,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None,
    options: MatmulOptions,
) -> tuple[Tensor | None, ...]:
    dtype = grad.dtype  # The result's, in which the gradient is multiplied.

    def product(
        left: Tensor, right: Tensor, addend: Tensor | None = None, out_dtype: object = None
    ) -> Tensor:
        linear = MatmulOptions(backend=options.backend, out_dtype=out_dtype)
        result: Tensor = _MATMUL.dispatch(left, right, addend, linear)
        return result

    if options.activation == "leaky_relu":
        grad = torch.where(product(a, b, bias) > 0, grad, grad * options.alpha)
    elif options.activation == "abs":
        grad = grad * product(a, b, bias).sign().to(dtype)
    elif options.activation == "sinh":
        # cosh, from our sinh: PyTorch's overflows at 88.7, before the true value does.
        sinh = _MATMUL.dispatch(a, b, bias, options._replace(out_dtype=None))
        grad = (grad * torch.hypot(sinh, a.new_ones((), dtype=sinh.dtype))).to(dtype)

    needs_a, needs_b, needs_bias = needed
    count = math.prod(a.shape[:-1])
    rows = grad.reshape(count, b.shape[1])  # `is_grads_batched` does not take `flatten`.
    grad_a = product(grad, b.to(dtype).T, None, dtype).to(a.dtype) if needs_a else None
    columns = a.to(dtype).flatten(0, -2).T if needs_b else None
    grad_b = None if columns is None else product(columns, rows, None, dtype).to(b.dtype)
    grad_bias = None
    if needs_bias and bias is not None:
        # As a product, since the order of PyTorch's sum depends on the threads and the layout.
        grad_bias = product(a.new_ones(1, count, dtype=dtype), rows)[0].to(bias.dtype)
    return grad_a, grad_b, grad_bias


_MATMUL.differentiate(_gradients)
_MATMUL_OUT.when_recorded(_refuse_gradient)
