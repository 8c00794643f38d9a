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
    linear = MatmulOptions(backend=options.backend)

    def product(left: Tensor, right: Tensor, addend: Tensor | None = None) -> Tensor:
        result: Tensor = _MATMUL.dispatch(left, right, addend, linear)
        return result

    if options.activation == "leaky_relu":
        grad = torch.where(product(a, b, bias) > 0, grad, grad * options.alpha)
    elif options.activation == "abs":
        grad = grad * product(a, b, bias).sign()
    elif options.activation == "sinh":
        # cosh, from our sinh: PyTorch's overflows at 88.7, before the true value does.
        grad = grad * torch.hypot(
            _MATMUL.dispatch(a, b, bias, options), a.new_ones((), dtype=grad.dtype)
        )

    needs_a, needs_b, needs_bias = needed
    count = math.prod(a.shape[:-1])
    rows = grad.reshape(count, b.shape[1])  # `is_grads_batched` does not take `flatten`.
    grad_a = product(grad, b.float().T).to(a.dtype) if needs_a else None
    grad_b = product(a.float().flatten(0, -2).T, rows).to(b.dtype) if needs_b else None
    grad_bias = None
    if needs_bias and bias is not None:
        # As a product, since the order of PyTorch's sum depends on the threads and the layout.
        grad_bias = product(a.new_ones(1, count, dtype=grad.dtype), rows)[0].to(bias.dtype)
    return grad_a, grad_b, grad_bias


_MATMUL.differentiate(_gradients)
_MATMUL_OUT.when_recorded(_refuse_gradient)
