"""Tells NumPy arrays from PyTorch tensors, without importing PyTorch."""

import secrets
import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

import wavetile
from wavetile._arguments import real, refuse_type, seed_bits
from wavetile._backends.choice import Placement
from wavetile._calls import Calls, Shape

if TYPE_CHECKING:
    import torch

NumpyArray: TypeAlias = ndarray[Any, Any]
Array = TypeVar("Array", bound="NumpyArray | torch.Tensor")
Indices: TypeAlias = "NumpyArray | torch.Tensor"


class ArrayCalls(Calls):
    _placement = Placement("cpu", are_arrays=True)
    _tensor_type, _float32, _int32 = ndarray, np.dtype(np.float32), np.dtype(np.int32)

    def _empty_like(self, model: NumpyArray) -> NumpyArray:
        return np.empty_like(model, subok=False)

    def _empty(self, model: NumpyArray, shape: Shape, dtype: Any) -> NumpyArray:
        return np.empty(shape, dtype)


ARRAYS = ArrayCalls()


def is_tensor(operator: str, name: str, value: object) -> bool:
    """False means a NumPy array. Anything else is refused."""
    if isinstance(value, ndarray):
        return False
    if "torch" not in sys.modules or not isinstance(value, sys.modules["torch"].Tensor):
        refuse_type(operator, name, value, "a NumPy array or a PyTorch tensor")
    return True


def dropout_seed(dropout: object, seed: object, is_for_tensors: bool) -> Any:
    """The seed as JointOptions holds it. One is drawn only if it is needed and not given."""
    if not real("joint_rnnt_loss", "dropout", dropout) > 0:
        return None
    if is_for_tensors:
        return wavetile._torch.transducer_ops.seed_tensor(seed)
    return secrets.randbits(63) if seed is None else seed_bits("joint_rnnt_loss", seed)
