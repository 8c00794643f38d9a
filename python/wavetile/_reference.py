"""The operators in plain float64 NumPy, and the contracts' bounds against them.

The demo and the tests measure errors with these. They share no code with the kernels.
"""

import math
from collections.abc import Callable, Sequence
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
ACTIVATION_ULP_BOUND = 4
GATED_BOUND = 2.0**-22  # Of |x|, for "gelu" and "silu" where that is more.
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


def activation_excess(
    actual: Array, x: Array, activation: str | None, alpha: float = 0.001
) -> Doubles:
    """Each element's error as a share of its bound, so at most 1."""
    with np.errstate(invalid="ignore"):
        exact = activate(x, activation, alpha)
        allowed: Doubles | float = (
            0.5 if activation in (None, "relu", "leaky_relu", "abs") else ACTIVATION_ULP_BOUND
        )
        if activation in ("gelu", "silu"):
            magnitude = np.nan_to_num(np.abs(x.astype(np.float64)), posinf=0)
            allowed = np.fmax(allowed, GATED_BOUND * magnitude / ulp(exact, np.float32))
    return ulp_error(actual, exact) / allowed


def slope(x: Doubles, activation: str | None, alpha: float) -> Doubles:
    """The activation's derivative."""
    if activation is None:
        return np.ones_like(x)
    if activation in ("abs", "sinh"):
        return np.sign(x) if activation == "abs" else np.cosh(x)
    if activation == "tanh":
        return np.asarray(np.cosh(np.clip(x, -300, 300)) ** -2)
    if activation in ("relu", "leaky_relu"):
        return np.where(x > 0, 1, 0 if activation == "relu" else float(np.float32(alpha)))
    gate, derivative = _gate(x, activation)
    gated = gate + x * derivative
    return {"sigmoid": derivative, "gelu": gated, "silu": gated}[activation]


def arc_posteriors(scores: Array, steps: Sequence[Sequence[int]]) -> tuple[float, Doubles]:
    """The cost of one utterance's [T, U+1, A] scores, and each arc's posterior."""
    frames, width, _ = scores.shape
    end = frames * width
    t, u = np.divmod(np.arange(end), width)
    jumps, rises = np.transpose(steps)
    to_t, to_u = t[:, None] + jumps, u[:, None] + rises
    goes_on = (to_t < frames) & (to_u < width)
    leads_to = np.where(goes_on, to_t * width + to_u, end)
    ends = (to_t == frames) & (to_u == width - 1)
    weights = np.where(goes_on | ends, scores.reshape(end, -1).astype(np.float64), -np.inf)
    diagonals = np.split(np.argsort(t + u), np.cumsum(np.bincount(t + u))[:-1])

    alpha, beta = np.full((2, end + 1), -np.inf)
    alpha[0] = beta[end] = 0
    for cells in diagonals:
        np.logaddexp.at(alpha, leads_to[cells], alpha[cells, None] + weights[cells])
    for cells in reversed(diagonals):
        beta[cells] = np.logaddexp.reduce(weights[cells] + beta[leads_to[cells]], 1)
    if beta[0] == -np.inf:
        return np.inf, np.zeros(scores.shape)
    posteriors = np.exp(alpha[:end, None] - beta[0] + weights + beta[leads_to])
    return -float(beta[0]), posteriors.reshape(scores.shape)


def _log_softmax(logits: Doubles) -> Doubles:
    shifted = logits - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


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
    durations: Sequence[int] = (),
    sigma: float = 0.0,
) -> tuple[Doubles, Doubles]:
    """The cost of each padded utterance, and the gradient of their sum."""
    tokens = logits.shape[-1] - len(durations)
    # Each arc's step, and the place of its duration.
    arcs = [((d, rise), i) for i, d in enumerate(durations) for rise in (0, 1) if d + rise]
    steps = [step for step, _ in arcs] or [(1, 0), (int(one_sym_per_frame), 1)]
    takes = np.eye(len(durations))[[i for _, i in arcs]] if arcs else np.zeros((2, 0))
    jumps, is_label = np.array(steps)[:, 0], np.array(steps)[:, 1] == 1
    costs = np.zeros(len(logits))
    gradient = np.zeros(logits.shape)
    for b, (frames, count) in enumerate(zip(logit_lengths, target_lengths, strict=True)):
        of_tokens, of_durations = (
            _log_softmax(part) if fused_log_softmax and part.size else part
            for part in np.split(logits[b, :frames, : count + 1].astype(np.float64), [tokens], -1)
        )
        emitted = np.s_[:, np.arange(count), targets[b, :count]]
        t = np.arange(frames)[:, None, None]
        label = np.full((frames, count + 1, 1), -np.inf)
        label[:, :count, 0] = of_tokens[emitted]
        label += max(delay_penalty, 0) * ((frames - 1) / 2 - t)
        label = np.where(t + jumps < frames, label, -np.inf)  # Only a blank ends a path.
        scores = np.where(is_label, label, of_tokens[..., blank, None]) - sigma
        if arcs:
            scores += of_durations[..., [i for _, i in arcs]]
        costs[b], posteriors = arc_posteriors(scores, steps)

        by_token, by_duration = np.split(gradient[b, :frames, : count + 1], [tokens], -1)
        by_blank = posteriors[..., ~is_label].sum(-1)
        by_label = posteriors[..., is_label].sum(-1) * (1 + fastemit_lambda)
        if fused_log_softmax:
            by_token += (by_blank + by_label)[..., None] * np.exp(of_tokens)
            by_duration += posteriors.sum(-1, keepdims=True) * np.exp(of_durations)
        by_token[..., blank] -= by_blank
        by_token[emitted] -= by_label[:, :count]
        by_duration -= posteriors @ takes
        if clamp > 0:
            by_token.clip(-clamp, clamp, by_token)
    return costs, gradient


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
