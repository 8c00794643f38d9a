"""Fused transducer losses and other operators, for NumPy arrays and PyTorch tensors.

Importing wavetile does not import PyTorch; `patch`, `wavetile.nn` and `wavetile.compat` do.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from wavetile._lattice import lattice_loss, lattice_loss_and_grad
from wavetile._native import VERSION, ArgumentError
from wavetile._operators import asin_grad, matmul, sigmoid_
from wavetile._patch import patch
from wavetile._runtime import Info, get_num_threads, gpus, info, set_num_threads
from wavetile._transducer import (
    Alignment,
    joint_rnnt_align,
    joint_rnnt_loss,
    joint_rnnt_loss_and_grad,
    rnnt_align,
    rnnt_loss,
    rnnt_loss_and_grad,
)

__version__ = VERSION
__all__ = [
    "Alignment",
    "ArgumentError",
    "Info",
    "asin_grad",
    "get_num_threads",
    "gpus",
    "info",
    "joint_rnnt_align",
    "joint_rnnt_loss",
    "joint_rnnt_loss_and_grad",
    "lattice_loss",
    "lattice_loss_and_grad",
    "matmul",
    "patch",
    "rnnt_align",
    "rnnt_loss",
    "rnnt_loss_and_grad",
    "set_num_threads",
    "sigmoid_",
    "sim",
]

if TYPE_CHECKING:
    from wavetile import _torch as _torch
    from wavetile import compat as compat
    from wavetile import nn as nn
    from wavetile import sim as sim
else:

    def __getattr__(name: str) -> ModuleType:
        """Import these on first use, since most of them import PyTorch."""
        if name in ("compat", "nn", "sim", "_torch"):
            return importlib.import_module(f"wavetile.{name}")
        raise AttributeError(f"module 'wavetile' has no attribute {name!r}")
