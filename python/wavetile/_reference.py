"""The operators in plain float64 NumPy, and the contracts' bounds against them.

The demo and the tests measure errors with these. They share no code with the kernels.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Doubles: TypeAlias = NDArray[np.float64]
DType: TypeAlias = np.dtype[Any]

FLOAT_DTYPES: list[DType] = [np.dtype(each) for each in ("float32", "float16", ml_dtypes.bfloat16)]
INTEGER_DTYPES: list[DType] = [np.dtype(each) for each in ("int16", "int8", "uint8")]
MATMUL_BOUND = 2.0**-17
SINH_ULP_BOUND = 4
RNNT_LOSS_RELATIVE_BOUND = 1e-6
RNNT_LOSS_ABSOLUTE_BOUND = 1e-5
RNNT_GRADIENT_BOUND = 1e-5
JOINT_GRADIENT_BOUND = 1e-4  # Of the largest entry.


def ulp_bound(dtype: DTypeLike) -> int:
    """For asin_grad and sigmoid_."""
    return 4 if np.dtype(dtype).itemsize == 4 else 1


def ulp(values: Doubles, dtype: DTypeLike) -> Doubles:
    """The spacing of `dtype` at each value."""
    limits = ml_dtypes.finfo(np.dtype(dtype))
    magnitude = np.clip(np.abs(values), float(limits.smallest_normal), float(limits.max))
    spacing: Doubles = np.ldexp(1.0, np.frexp(magnitude)[1] - 1 - limits.nmant)
    return spacing


def ulp_error(actual: Array, exact: Doubles) -> Doubles:
    """Each element's error in ulp. A NaN or an infinity that should not be there is infinite."""
    with np.errstate(all="ignore"):
        widened = actual.astype(np.float64)
        error = np.abs(widened - exact) / ulp(exact, actual.dtype)
        overflowed_alike = np.isinf(widened) & (exact.astype(actual.dtype) == actual)
    agree = overflowed_alike | (np.isnan(widened) & np.isnan(exact))
    return np.where(agree, 0.0, np.where(np.isnan(error), np.inf, error))


def asin_grad(y: Array, dy: Array) -> Doubles:
    # The square of a float32 is exact in float64.
    with np.errstate(all="ignore"):
        return np.asarray(dy.astype(np.float64) / np.sqrt(1 - y.astype(np.float64) ** 2))


def sigmoid(x: Array) -> Doubles:
    with np.errstate(all="ignore"):
        return np.asarray(1 / (1 + np.exp(-x.astype(np.float64))))


def sigmoid_ulp_error(actual: Array, x: Array) -> Doubles:
    exact = sigmoid(x)
    flushed = (exact < np.finfo(np.float32).smallest_normal) & (actual == 0)
    return np.where(flushed, 0.0, ulp_error(actual, exact))


def integer_sigmoid(x: Array, rounding: str = "trunc") -> Array:
    """As PyTorch does it: the arithmetic in float32, and for 8-bit types a rounding to float16."""
    with np.errstate(over="ignore"):
        single = 1 / (1 + np.exp(-x.astype(np.float32)))
    rounded = single if x.dtype == np.int16 else single.astype(np.float16)
    return np.asarray(np.trunc(rounded) if rounding == "trunc" else np.rint(rounded), x.dtype)


def matmul(a: Array, b: Array, bias: Array | None = None) -> tuple[Doubles, Doubles]:
    """The pre-activation, and the sum of its terms' magnitudes, which the bound is a share of."""
    left, right = a.astype(np.float64), b.astype(np.float64)
    addend = 0.0 if bias is None else bias.astype(np.float64)
    return left @ right + addend, np.abs(left) @ np.abs(right) + np.abs(addend)


def _gate(x: Doubles, activation: str) -> tuple[Doubles, Doubles]:
    """The sigmoid, or for "gelu" the normal distribution; and its derivative."""
    if activation == "gelu":
        tail = np.vectorize(math.erfc, [np.float64])(-x / math.sqrt(2))
        return tail / 2, np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return sigmoid(x), sigmoid(x) * sigmoid(-x)


def activate(x: Array, activation: str | None, alpha: float = 0.001) -> Doubles:
    x = x.astype(np.float64)
    if activation == "leaky_relu":
        return np.where(x >= 0, x, x * float(np.float32(alpha)))
    if activation in ("gelu", "silu"):
        return np.where(x == -np.inf, 0, x) * _gate(x, activation)[0]
    plain: dict[str | None, Callable[[Doubles], Doubles]] = {
        None: np.asarray,
        "abs": np.abs,
        "relu": lambda values: np.maximum(values, 0),
        "sigmoid": sigmoid,
        "sinh": np.sinh,
        "tanh": np.tanh,
    }
    with np.errstate(over="ignore"):
        return np.asarray(plain[activation](x))


def slope(x: Doubles, activation: str | None, alpha: float) -> Doubles:
    """The derivative of one of the joiner's activations."""
    if activation is None:
        return np.ones_like(x)
    if activation == "tanh":
        return np.asarray(np.cosh(np.clip(x, -300, 300)) ** -2)
    if activation in ("relu", "leaky_relu"):
        return np.where(x > 0, 1, 0 if activation == "relu" else float(np.float32(alpha)))
    gate, derivative = _gate(x, activation)
    return derivative if activation == "sigmoid" else gate + x * derivative


def _arc_posteriors(blank: Doubles, label: Doubles, advance: int) -> tuple[float, Doubles, Doubles]:
    """The cost and the posteriors of [T, U+1] arcs, where a label moves `advance` frames on."""
    frames, width = blank.shape
    # The spare row and column are -inf, and serve the index -1 too.
    alpha = np.full((frames + 1, width + 1), -np.inf)
    beta = alpha.copy()
    blank, label = (np.pad(arcs, (0, 1), constant_values=-np.inf) for arcs in (blank, label))
    diagonals = []
    for total in range(frames + width - 1):
        u = np.arange(max(0, total - frames + 1), min(total + 1, width))
        diagonals.append((total - u, u))

    alpha[0, 0] = 0
    for t, u in diagonals[1:]:
        before = t - advance, u - 1
        alpha[t, u] = np.logaddexp(alpha[t - 1, u] + blank[t - 1, u], alpha[before] + label[before])
    last = frames - 1, width - 1
    beta[last] = blank[last]
    for t, u in reversed(diagonals[:-1]):
        beta[t, u] = np.logaddexp(
            blank[t, u] + beta[t + 1, u], label[t, u] + beta[t + advance, u + 1]
        )
    likelihood = float(beta[0, 0])
    if likelihood == -np.inf:
        return np.inf, np.zeros((frames, width)), np.zeros((frames, width))

    reach = alpha[:-1, :-1] - likelihood
    after_blank = beta[1:, :-1].copy()
    after_blank[last] = 0
    after_label = beta[advance : frames + advance, 1:]
    return (
        -likelihood,
        np.exp(reach + blank[:-1, :-1] + after_blank),
        np.exp(reach + label[:-1, :-1] + after_label),
    )


def rnnt_loss_and_grad(
    logits: Array,
    targets: Array,
    logit_lengths: Array,
    target_lengths: Array,
    blank: int = -1,
    clamp: float = -1,
    fused_log_softmax: bool = True,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
) -> tuple[Doubles, Doubles]:
    """The cost of each padded utterance, and the gradient of their sum."""
    costs = np.zeros(len(logits))
    gradient = np.zeros(logits.shape)
    for b, (frames, count) in enumerate(zip(logit_lengths, target_lengths, strict=True)):
        log_probs = logits[b, :frames, : count + 1].astype(np.float64)
        if fused_log_softmax:
            log_probs -= log_probs.max(-1, keepdims=True)
            log_probs -= np.log(np.exp(log_probs).sum(-1, keepdims=True))
        emitted = np.s_[:, np.arange(count), targets[b, :count]]
        label_arcs = np.full((frames, count + 1), -np.inf)
        earliness = (frames - 1) / 2 - np.arange(frames)[:, None]
        label_arcs[:, :count] = log_probs[emitted] + max(delay_penalty, 0) * earliness

        costs[b], by_blank, by_label = _arc_posteriors(
            log_probs[..., blank], label_arcs, int(one_sym_per_frame)
        )
        by_label *= 1 + fastemit_lambda
        rows = gradient[b, :frames, : count + 1]
        if fused_log_softmax:
            rows += (by_blank + by_label)[..., None] * np.exp(log_probs)
        rows[..., blank] -= by_blank
        rows[emitted] -= by_label[:, :count]
    return costs, np.clip(gradient, -clamp, clamp) if clamp > 0 else gradient


def joint_rnnt_loss_and_grad(
    encoder_out: Array,
    predictor_out: Array,
    weight: Array,
    bias: Array | None,
    *indices: Array,
    activation: str | None = "tanh",
    alpha: float = 0.01,
    factors: Array | float = 1.0,
    **options: Any,
) -> tuple[Doubles, tuple[Doubles, ...]]:
    """The cost of each utterance, and the four gradients of their sum, through stored logits.

    `factors` multiply the [B, T, U+1, D] hidden values, as dropout does.
    """
    sums = encoder_out.astype(np.float64)[:, :, None] + predictor_out.astype(np.float64)[:, None]
    hidden = activate(sums, activation, alpha) * factors
    slopes = slope(sums, activation, alpha) * factors
    logits = matmul(hidden, weight.T, bias)[0]
    targets, logit_lengths, target_lengths = indices
    costs, gradient = rnnt_loss_and_grad(logits, targets, logit_lengths, target_lengths, **options)
    by_sum = gradient @ weight.astype(np.float64) * slopes
    by_weight = np.tensordot(gradient, hidden, axes=([0, 1, 2], [0, 1, 2]))
    return costs, (by_sum.sum(2), by_sum.sum(1), by_weight, gradient.sum((0, 1, 2)))
