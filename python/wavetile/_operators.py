"""The public operators. Each hands its arguments to the module for their framework."""

import sys
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from numpy import ndarray

from wavetile import _numpy
from wavetile._arguments import real, refuse_type, rnnt_options

if TYPE_CHECKING:
    import torch

Array = TypeVar("Array", bound="ndarray[Any, Any] | torch.Tensor")
Indices: TypeAlias = "ndarray[Any, Any] | torch.Tensor"
Activation: TypeAlias = Literal["leaky_relu", "abs", "sinh"]


def _framework(operator: str, name: str, value: object) -> Any:
    """Return `wavetile._numpy` or `wavetile._torch`, whichever takes `value`."""
    if isinstance(value, ndarray):
        return _numpy
    if "torch" not in sys.modules or not isinstance(value, sys.modules["torch"].Tensor):
        refuse_type(operator, name, value, "a NumPy array or a PyTorch tensor")
    import wavetile._torch

    return wavetile._torch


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
        backend: A name from `info()["backends"]`; by default the one for the device of `y`.

    Raises:
        ArgumentError: An argument is not as above, or a tensor needs a gradient.
    """
    # On a few elements, even one more Python call would show.
    framework = _numpy if isinstance(y, ndarray) else _framework("asin_grad", "y", y)
    result: Array = framework.asin_grad(y, dy, out, backend)
    return result


def sigmoid_(
    x: Array, *, rounding: Literal["trunc", "nearest"] = "trunc", backend: str | None = None
) -> Array:
    """Replace `x` with `1 / (1 + exp(-x))`, in place, and return it.

    Floats are within 4 ulp in float32 and 1 ulp in 16 bits, and are differentiable in PyTorch.

    Args:
        x: float32, float16, bfloat16, int16, int8 or uint8, of rank 0 to 8 and any strides.
        rounding: For integers only. "trunc" equals PyTorch's cast: 1 from 17 up in int16 and from 9
            up in 8 bits, and 0 below. "nearest" gives 1 for every positive `x`.
        backend: A name from `info()["backends"]`; by default the one for the device of `x`.

    Raises:
        ArgumentError: `x` is not as above, is read-only, or overlaps itself.
    """
    result: Array = _framework("sigmoid_", "x", x).sigmoid_(x, str(rounding), backend)
    return result


def matmul(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    activation: Activation | None = None,
    alpha: float = 0.001,
    out: Array | None = None,
    backend: str | None = None,
) -> Array:
    """Return `activation(a @ b + bias)`, summed and returned in float32.

    Before the activation, and for K up to 4096, the error is at most 2**-17 of
    `abs(a) @ abs(b) + abs(bias)`. It is differentiable in PyTorch, unless `out` is given. Autocast
    casts `a` and `b`, but not `bias`.

    Args:
        a: [..., M, K] in float32, float16 or bfloat16. Transposed views cost no copy.
        b: [K, N], of the same type.
        bias: [N] in float32.
        activation: "leaky_relu", "abs", "sinh" or None.
        alpha: The slope of "leaky_relu" below zero.
        out: [..., M, N] in float32, sharing no memory with the inputs.
        backend: A name from `info()["backends"]`; by default the one for the device of `a`.

    Raises:
        ArgumentError: An argument is not as above.
    """
    name = None if activation is None else str(activation)
    result: Array = _framework("matmul", "a", a).matmul(
        a, b, bias, name, real("matmul", "alpha", alpha), out, backend
    )
    return result


def rnnt_loss(
    logits: Array,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    clamp: float = -1,
    reduction: str = "mean",
    fused_log_softmax: bool = True,
    *,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
) -> Array:
    """Return the transducer loss in float32; a drop-in for `torchaudio.functional.rnnt_loss`.

    It is differentiable in PyTorch. An utterance with no path costs +inf and has a zero gradient,
    and NaN stays within its utterance.

    Args:
        logits: [B, T, U+1, V] in float32, float16 or bfloat16, with any strides and any extra
            padding; or packed, [sum of T_b * (U_b + 1), V].
        targets: [B, U] labels in int32 or int64, without a start symbol.
        logit_lengths: [B]: the frames of each utterance, at least 1.
        target_lengths: [B]: the labels of each utterance.
        blank: The blank's class. A negative one counts from the end.
        clamp: When positive, clips each utterance's gradient, before the upstream one scales it.
        reduction: "mean" (over B), "sum", or "none" for one cost each.
        fused_log_softmax: False takes `logits` as log-probabilities.
        fastemit_lambda: Weighs label arcs by `1 + fastemit_lambda`, in the gradient only.
        delay_penalty: When positive, adds `delay_penalty * ((T_b - 1) / 2 - t)` to the label arcs.
        one_sym_per_frame: A label takes up its frame, so a path needs `T_b > U_b`.
        backend: A name from `info()["backends"]`; by default the one for the device of `logits`.

    Raises:
        ArgumentError: An argument is not as above, or a label or a length is out of range.
    """
    framework = _framework("rnnt_loss", "logits", logits)
    options = rnnt_options(
        blank,
        clamp,
        reduction,
        fused_log_softmax,
        fastemit_lambda,
        delay_penalty,
        one_sym_per_frame,
    )
    loss: Array = framework.rnnt_loss(
        (logits, targets, logit_lengths, target_lengths), options, backend
    )
    return loss


def rnnt_loss_and_grad(
    logits: Array,
    targets: Indices,
    logit_lengths: Indices,
    target_lengths: Indices,
    blank: int = -1,
    clamp: float = -1,
    reduction: str = "mean",
    fused_log_softmax: bool = True,
    *,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
    out: Array | None = None,
) -> tuple[Array, Array]:
    """Return `rnnt_loss` and its gradient with respect to `logits`, without autograd.

    With `reduction="none"` it is the gradient of the sum. It has the shape and type of `logits`,
    and goes into `out` if that is given. `out` may be `logits`, which halves the memory.
    """
    framework = _framework("rnnt_loss", "logits", logits)
    options = rnnt_options(
        blank,
        clamp,
        reduction,
        fused_log_softmax,
        fastemit_lambda,
        delay_penalty,
        one_sym_per_frame,
    )
    result: tuple[Array, Array] = framework.rnnt_loss_and_grad(
        (logits, targets, logit_lengths, target_lengths), options, out, backend
    )
    return result
