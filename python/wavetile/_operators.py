"""The element-wise operators and matmul. Arrays go straight to a call, and tensors to PyTorch."""

from typing import Literal

from numpy import ndarray

import wavetile
from wavetile._declarations import MatmulOptions
from wavetile._frameworks import ARRAYS, Array, is_tensor


def asin_grad(
    y: Array, dy: Array, *, out: Array | None = None, backend: str | None = None
) -> Array:
    """Return `dy / sqrt(1 - y**2)`, the gradient of `asin` at `y`.

    The result is within 4 ulp in float32 and 1 ulp in 16 bits, next to `|y| = 1` too. There it is
    infinite (NaN if `dy` is 0), and beyond it NaN. This operator is not itself differentiable.

    Args:
        y: float32, float16 or bfloat16, of rank 0 to 8 and any strides.
        dy: The upstream gradient, with the shape and type of `y`.
        out: Where to write the result. It may be `y` or `dy`.
        backend: "torch", or one of `info()["backends"]`. By default, `y`'s device decides.

    Raises:
        ArgumentError: An argument is not as above, or a tensor needs a gradient.
    """
    # On a few elements, even one more Python call would show.
    on_tensors = not isinstance(y, ndarray) and is_tensor("asin_grad", "y", y)
    if out is None:
        call = wavetile._torch.elementwise_ops.ASIN_GRAD.call if on_tensors else ARRAYS.asin_grad
        result: Array = call(y, dy, backend)
        return result
    write = (
        wavetile._torch.elementwise_ops.ASIN_GRAD_OUT.call if on_tensors else ARRAYS.asin_grad_out
    )
    write(y, dy, out, backend)
    return out


def sigmoid_(
    x: Array, *, rounding: Literal["trunc", "nearest"] = "trunc", backend: str | None = None
) -> Array:
    """Replace `x` with `1 / (1 + exp(-x))`, in place, and return it.

    Floats are within 4 ulp in float32 and 1 ulp in 16 bits, and are differentiable in PyTorch.

    Args:
        x: float32, float16, bfloat16, int16, int8 or uint8, of rank 0 to 8 and any strides.
        rounding: For integers only. "trunc" equals PyTorch's cast: 1 from 17 up in int16 and from 9
            up in 8 bits, and 0 below. "nearest" gives 1 for every positive `x`.
        backend: "torch", or one of `info()["backends"]`. By default, `x`'s device decides.

    Raises:
        ArgumentError: `x` is not as above, is read-only, or overlaps itself.
    """
    if not isinstance(x, ndarray) and is_tensor("sigmoid_", "x", x):
        wavetile._torch.elementwise_ops.sigmoid_(x, rounding, backend)
    else:
        ARRAYS.sigmoid_(x, rounding, backend)
    return x


def matmul(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    activation: str | None = None,
    alpha: float = 0.001,
    out: Array | None = None,
    backend: str | None = None,
    out_dtype: object = None,
) -> Array:
    """Return `activation(a @ b + bias)`, summed in float32.

    Before the activation, and for K up to 4096, the error is at most 2**-17 of
    `abs(a) @ abs(b) + abs(bias)`. A row's last bits may depend on M and on the layout of `b`. It is
    differentiable in PyTorch, unless `out` is given. Autocast casts `a` and `b`, and never rounds
    `bias` to 16 bits.

    Args:
        a: [..., M, K] in float32, float16 or bfloat16. Transposed views cost no copy.
        b: [K, N], of the same type.
        bias: [N] in float32 or their type; under autocast, in any float type.
        activation: "relu", "leaky_relu", "tanh", "sigmoid", "gelu" (by erf), "silu", "abs", "sinh"
            or None.
        alpha: The slope of "leaky_relu" below zero.
        out: [..., M, N] in float32 or their type, sharing no memory with the inputs.
        backend: "torch", or one of `info()["backends"]`. By default, `a`'s device decides.
        out_dtype: float32, which is the default, or their type. `out` sets it too. A 16-bit result
            is the float32 one, rounded once.

    Raises:
        ArgumentError: An argument is not as above.
    """
    options = MatmulOptions(
        activation=activation, alpha=alpha, backend=backend, out_dtype=out_dtype
    )
    on_tensors = is_tensor("matmul", "a", a)
    if out is None:
        call = wavetile._torch.matmul_ops.MATMUL.call if on_tensors else ARRAYS.matmul
        result: Array = call(a, b, bias, options)
        return result
    write = wavetile._torch.matmul_ops.MATMUL_OUT.call if on_tensors else ARRAYS.matmul_out
    write(a, b, bias, out, options)
    return out
