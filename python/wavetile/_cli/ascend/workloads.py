"""Each aclnn operator on sample inputs, for the steps that test it and that time it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wavetile import _reference as reference
from wavetile._cli import samples
from wavetile._cli.ascend.acl import Device, Tensor
from wavetile._native import MATMUL_ACTIVATIONS
from wavetile._reference import Array, DType

_ALPHA = 0.25
# The transducer's attributes from blank to oneSymPerFrame, at their defaults.
_PLAIN_LOSS = -1, -1.0, True, 0.0, 0.0, False
_SUM = 1
_LOSS_AND_LATTICE, _GRADIENT_FROM_LATTICE = 2, 3


class Launch(NamedTuple):
    operator: str
    arguments: tuple[object, ...]


class Workload(NamedTuple):
    name: str
    launches: list[Launch]
    outputs: tuple[Tensor, ...]
    exact: Callable[[], tuple[Array, ...]]
    """Computes the outputs in float64. It is a function, since timing does not need them."""


def _output(device: Device, shape: tuple[int, ...], dtype: DType) -> Tensor:
    """It starts as NaN, so that an element which is never written fails the comparison."""
    return device.send(np.full(shape, np.nan, dtype))


def asin_grad(device: Device, count: int, dtype: DType) -> Workload:
    y, dy = samples.asin_grad_inputs(count, dtype)
    out = _output(device, y.shape, dtype)
    launch = Launch("AsinGrad", (device.send(y), device.send(dy), out))
    return Workload(
        f"AsinGrad {dtype} {count}", [launch], (out,), lambda: (reference.asin_grad(y, dy),)
    )


def sigmoid(device: Device, count: int, dtype: DType, rounding: str = "trunc") -> Workload:
    x = samples.sigmoid_input(count, dtype)
    tensor = device.send(x)
    name = "InplaceSigmoid" if rounding == "trunc" else "InplaceSigmoidNearest"

    def exact() -> tuple[Array]:
        is_integer = dtype in reference.INTEGER_DTYPES
        return (reference.integer_sigmoid(x, rounding) if is_integer else reference.sigmoid(x),)

    return Workload(f"{name} {dtype} {count}", [Launch(name, (tensor,))], (tensor,), exact)


def matmul(
    device: Device,
    sizes: tuple[int, int, int],
    dtypes: tuple[DType, DType],
    activation: str | None,
    transposes: tuple[bool, bool],
) -> Workload:
    """`sizes` is M, K and N, and `dtypes` the factors' and the result's."""
    a, b, bias = samples.matmul_inputs(*sizes, dtypes[0])
    stored = (x.T.copy() if flips else x for x, flips in zip((a, b), transposes, strict=True))
    tensors = *map(device.send, stored), device.send(bias)
    out = _output(device, (sizes[0], sizes[2]), dtypes[1])
    if activation is None and dtypes[1] != np.float32:
        launch = Launch("MatmulBias", (*tensors, *transposes, out))
    else:
        code = 0 if activation is None else MATMUL_ACTIVATIONS[activation]
        launch = Launch("MatmulActivation", (*tensors, code, _ALPHA, *transposes, out))
    flipped = [f"{x} transposed" for x, flips in zip("AB", transposes, strict=True) if flips]
    details = ", ".join([f"{dtypes[0]} to {dtypes[1]} {sizes}", str(activation), *flipped])
    return Workload(
        f"{launch.operator} {details}",
        [launch],
        (out,),
        lambda: (reference.activate(reference.matmul(a, b, bias)[0], activation, _ALPHA),),
    )


def transducer(
    device: Device, sizes: tuple[int, int, int, int], dtype: DType, in_two_passes: bool
) -> Workload:
    """`sizes` is B, T, U and V. The last utterance is shorter than the rest."""
    batch = samples.utterances(*sizes, dtype)
    batch.logit_lengths[-1] -= sizes[1] // 3
    batch.target_lengths[-1] -= sizes[2] // 2
    inputs = tuple(map(device.send, batch))
    floats = np.dtype(np.float32)
    loss = _output(device, (1 if in_two_passes else sizes[0],), floats)
    grad = _output(device, batch.logits.shape, dtype)
    launches = [Launch("OptimizedTransducer", (*inputs, None, *_PLAIN_LOSS, loss, grad))]
    if in_two_passes:
        lattice = _output(device, (*batch.logits.shape[:-1], 4), floats)
        no_floats, no_grad = _output(device, (0,), floats), _output(device, (0,), dtype)
        scale = device.send(np.ones(1, floats))
        launches = [
            Launch("OptimizedTransducerV2", (*inputs, *given, *_PLAIN_LOSS, _SUM, passes, *outputs))
            for given, passes, outputs in (
                ((None, None), _LOSS_AND_LATTICE, (loss, no_grad, lattice)),
                ((scale, lattice), _GRADIENT_FROM_LATTICE, (no_floats, grad, no_floats)),
            )
        ]

    def exact() -> tuple[Array, Array]:
        costs, gradient = reference.rnnt_loss_and_grad(*batch)
        return costs.sum(keepdims=True) if in_two_passes else costs, gradient

    return Workload(f"{launches[0].operator} {dtype} {sizes}", launches, (loss, grad), exact)
