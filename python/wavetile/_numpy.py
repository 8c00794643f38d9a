"""The operators on NumPy arrays. `wavetile._torch` has the same functions for tensors."""

from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy import ndarray

from wavetile import _native
from wavetile._arguments import (
    RNNT_TENSOR_NAMES,
    RnntOptions,
    loss_shape,
    product_shape,
    refuse_type,
)

Array: TypeAlias = ndarray[Any, Any]
DEFAULT_THREADS = 0


def _refuse(operator: str, name: str, value: object) -> NoReturn:
    refuse_type(operator, name, value, "a NumPy array, like the first argument")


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
    for name, array in zip(RNNT_TENSOR_NAMES, inputs, strict=True):
        if not isinstance(array, ndarray):
            _refuse("rnnt_loss", name, array)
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
