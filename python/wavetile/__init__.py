"""Fast, exact fused operators for NumPy arrays and PyTorch tensors.

Importing wavetile does not import PyTorch; `wavetile.nn` does.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from wavetile import sim
from wavetile._native import VERSION, ArgumentError
from wavetile._operators import asin_grad, matmul, rnnt_loss, rnnt_loss_and_grad, sigmoid_
from wavetile._runtime import Info, get_num_threads, info, set_num_threads

__version__ = VERSION
__all__ = [
    "ArgumentError",
    "Info",
    "asin_grad",
    "get_num_threads",
    "info",
    "matmul",
    "rnnt_loss",
    "rnnt_loss_and_grad",
    "set_num_threads",
    "sigmoid_",
    "sim",
]

if TYPE_CHECKING:
    from wavetile import nn as nn
else:

    def __getattr__(name: str) -> ModuleType:
        if name == "nn":
            return importlib.import_module("wavetile.nn")
        raise AttributeError(f"module 'wavetile' has no attribute {name!r}")
