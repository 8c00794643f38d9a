"""Seeded inputs for the demo and the benchmark."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from wavetile._declarations import JointInputs
from wavetile._frameworks import NumpyArray


class Utterances(NamedTuple):
    logits: NumpyArray
    targets: NumpyArray
    logit_lengths: NumpyArray
    target_lengths: NumpyArray


def _generator() -> np.random.Generator:
    return np.random.default_rng(0)


def asin_grad_inputs(count: int, dtype: DTypeLike) -> tuple[NumpyArray, NumpyArray]:
    rng = _generator()
    # Sines of uniform angles crowd next to +-1, where the operator is hardest.
    y = np.sin(rng.uniform(-np.pi / 2, np.pi / 2, count))
    return y.astype(dtype), rng.standard_normal(count, np.float32).astype(dtype)


def sigmoid_input(count: int, dtype: DTypeLike) -> NumpyArray:
    rng = _generator()
    if np.issubdtype(dtype, np.integer):
        return rng.integers(0 if np.dtype(dtype).kind == "u" else -32, 32, count).astype(dtype)
    return (4 * rng.standard_normal(count, np.float32)).astype(dtype)


def matmul_inputs(
    m: int, k: int, n: int, dtype: DTypeLike
) -> tuple[NumpyArray, NumpyArray, NumpyArray]:
    """Scaled so that the pre-activation is of order 1, as in a trained layer."""
    rng = _generator()
    a = rng.standard_normal((m, k), np.float32)
    b = rng.standard_normal((k, n), np.float32) * k**-0.5
    return a.astype(dtype), b.astype(dtype), rng.standard_normal(n, np.float32)


def utterances(batch: int, frames: int, labels: int, classes: int, dtype: DTypeLike) -> Utterances:
    """Normal logits and full lengths. The blank is the last class."""
    rng = _generator()
    logits = rng.standard_normal((batch, frames, labels + 1, classes), np.float32)
    return Utterances(
        logits.astype(dtype, copy=False),
        rng.integers(0, classes - 1, (batch, labels), np.int32),
        np.full(batch, frames, np.int32),
        np.full(batch, labels, np.int32),
    )


def joiner_inputs(lengths: Sequence[tuple[int, int]], features: int, classes: int) -> JointInputs:
    """For utterances of these frames and labels, in float32. The first or the last class may be the
    blank. The outputs are normal, and the layer is as PyTorch initialises one."""
    rng = _generator()
    frames, labels = np.array(lengths, np.int32).T.copy()
    encoder_out, predictor_out = (
        rng.standard_normal((len(lengths), rows, features), np.float32)
        for rows in (frames.max(), labels.max() + 1)
    )
    weight, bias = (
        (rng.uniform(-1, 1, shape) * features**-0.5).astype(np.float32)
        for shape in ((classes, features), (classes,))
    )
    targets = rng.integers(1, classes - 1, (len(lengths), labels.max()), np.int32)
    return JointInputs(encoder_out, predictor_out, weight, bias, targets, frames, labels)


def trained_joiner_inputs(
    lengths: Sequence[tuple[int, int]], features: int, classes: int, margin: float = 12
) -> JointInputs:
    """The same, for a constructed tanh joiner that behaves as a trained one. Class 0 is the blank.

    Each class has a random code, which is its row of the weight. One frame of the encoder says each
    label's code, and the predictor cancels the code of the label that it saw last. A label then
    beats the blank by about `margin` nats in its own frame, and loses by as much elsewhere.
    """
    noise = joiner_inputs(lengths, features, classes)
    rng = _generator()
    codes = rng.choice(np.array([-1, 1], np.float32), (classes, features))
    encoder_out, predictor_out = noise.encoder_out / 8, noise.predictor_out / 8
    for b, (frames, labels) in enumerate(lengths):
        spoken = codes[noise.targets[b, :labels]]
        times = np.sort(rng.choice(frames, labels, replace=labels > frames))
        encoder_out[b, times] += spoken
        predictor_out[b, 1 : labels + 1] -= spoken
    codes[0] = 0
    weight = codes * np.float32(2 * margin / (np.tanh(1) * features))
    bias = np.where(np.arange(classes) == 0, margin, 0).astype(np.float32)
    return JointInputs(encoder_out, predictor_out, weight, bias, *noise[4:])
