"""Tells NumPy arrays from PyTorch tensors, without importing PyTorch."""

import secrets
import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

import wavetile
from wavetile._arguments import real, refuse_type, seed_bits
from wavetile._calls import Calls, Shape

if TYPE_CHECKING:
    import torch

    import wavetile._torch

NumpyArray: TypeAlias = ndarray[Any, Any]
Array = TypeVar("Array", bound="NumpyArray | torch.Tensor")
Indices: TypeAlias = "NumpyArray | torch.Tensor"


class _Arrays(Calls):
    _tensor_type, _float32, _int32 = ndarray, np.dtype(np.float32), np.dtype(np.int32)

    def _empty_like(self, model: NumpyArray) -> NumpyArray:
        return np.empty_like(model, subok=False)

    def _empty(self, model: NumpyArray, shape: Shape, dtype: Any) -> NumpyArray:
        return np.empty(shape, dtype)


ARRAYS = _Arrays()


def seed_for(calls: Calls, operator: str, dropout: object, seed: object) -> Any:
    """The seed as the options hold it. One is drawn only if it is needed and not given."""
    if not real(operator, "dropout", dropout) > 0:
        return None
    if calls is not ARRAYS:
        return wavetile._torch.seed_tensor(operator, seed)
    return secrets.randbits(63) if seed is None else seed_bits(operator, seed)


def framework_of(operator: str, name: str, value: object) -> Calls:
    """Return the calls that take `value`."""
    if isinstance(value, ndarray):
        return ARRAYS
    if "torch" not in sys.modules or not isinstance(value, sys.modules["torch"].Tensor):
        refuse_type(operator, name, value, "a NumPy array or a PyTorch tensor")
    # Imported on first use. It has a function for each method that the public functions call.
    return wavetile._torch  # type: ignore[return-value]
