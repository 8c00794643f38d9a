"""The operators on NumPy arrays. `wavetile._torch` has the same functions for tensors."""

from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy import ndarray

from wavetile import _native
from wavetile._arguments import (
    JOINT_TENSOR_NAMES,
    RNNT_TENSOR_NAMES,
    AlignOptions,
    JointOptions,
    RnntOptions,
    loss_shape,
    product_shape,
    refuse_type,
)

Array: TypeAlias = ndarray[Any, Any]
DEFAULT_THREADS = 0


def _refuse(operator: str, name: str, value: object) -> NoReturn:
    refuse_type(operator, name, value, "a NumPy array, like the first argument")


def _check_arrays(operator: str, names: tuple[str, ...], inputs: tuple[object, ...]) -> None:
    for name, array in zip(names, inputs, strict=True):
        if not isinstance(array, ndarray) and (name != "bias" or array is not None):
            _refuse(operator, name, array)


def _backend(backend: str | None) -> str:
    return "cpu" if backend is None else str(backend)


def asin_grad(y: Array, dy: Array, out: Array | None, backend: str | None) -> Array:
    if not isinstance(dy, ndarray):
        _refuse("asin_grad", "dy", dy)
    if out is None:
        out = np.empty_like(y, subok=False)
    elif not isinstance(out, ndarray):
        _refuse("asin_grad", "out", out)
    _native.asin_grad(y, dy, out, "cpu" if backend is None else str(backend), DEFAULT_THREADS)
    return out


def sigmoid_(x: Array, rounding: str, backend: str | None) -> Array:
    _native.sigmoid_(x, rounding, _backend(backend), DEFAULT_THREADS)
    return x


def matmul(
    a: Array,
    b: Array,
    bias: Array | None,
    activation: str | None,
    alpha: float,
    out: Array | None,
    backend: str | None,
) -> Array:
    if not isinstance(b, ndarray):
        _refuse("matmul", "b", b)
    if bias is not None and not isinstance(bias, ndarray):
        _refuse("matmul", "bias", bias)
    if out is None:
        out = np.empty(product_shape(a.shape, b.shape), np.float32)
    elif not isinstance(out, ndarray):
        _refuse("matmul", "out", out)
    _native.matmul(a, b, bias, out, activation, alpha, _backend(backend), DEFAULT_THREADS)
    return out


def rnnt_loss(
    inputs: tuple[Array, ...], options: RnntOptions, backend: str | None, grad: Array | None = None
) -> Array:
    _check_arrays("rnnt_loss", RNNT_TENSOR_NAMES, inputs)
    loss = np.empty(loss_shape(inputs[2].shape, options[2]), np.float32)
    _native.rnnt_loss(inputs, loss, grad, (*options, _backend(backend)), DEFAULT_THREADS)
    return loss


def rnnt_loss_and_grad(
    inputs: tuple[Array, ...], options: RnntOptions, out: Array | None, backend: str | None
) -> tuple[Array, Array]:
    if out is None:
        out = np.empty_like(inputs[0], subok=False)
    elif not isinstance(out, ndarray):
        _refuse("rnnt_loss", "out", out)
    return rnnt_loss(inputs, options, backend, out), out


def rnnt_align(
    inputs: tuple[Array, ...], options: AlignOptions, backend: str | None
) -> tuple[Array, Array]:
    _check_arrays("rnnt_align", RNNT_TENSOR_NAMES, inputs)
    frames, posteriors = (np.empty(inputs[1].shape, dtype) for dtype in (np.int32, np.float32))
    _native.rnnt_align(inputs, frames, posteriors, (*options, _backend(backend)), DEFAULT_THREADS)
    return frames, posteriors


def _joint(
    inputs: tuple[Any, ...], options: JointOptions, backend: str | None, with_gradients: bool
) -> tuple[Array, tuple[Array | None, ...]]:
    _check_arrays("joint_rnnt_loss", JOINT_TENSOR_NAMES, inputs)
    loss = np.empty(loss_shape(inputs[5].shape, options[1]), np.float32)
    gradients = tuple(
        np.empty_like(each, subok=False) if with_gradients and each is not None else None
        for each in inputs[:4]
    )
    _native.joint_loss(inputs, loss, gradients, (*options, _backend(backend)), DEFAULT_THREADS)
    return loss, gradients


def joint_rnnt_loss(inputs: tuple[Any, ...], options: JointOptions, backend: str | None) -> Array:
    return _joint(inputs, options, backend, with_gradients=False)[0]


def joint_rnnt_loss_and_grad(
    inputs: tuple[Any, ...], options: JointOptions, backend: str | None
) -> tuple[Array, tuple[Array | None, ...]]:
    return _joint(inputs, options, backend, with_gradients=True)
