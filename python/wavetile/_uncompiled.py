"""Importing this loads PyTorch's compiler, which takes seconds."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

_Function = TypeVar("_Function", bound=Callable[..., Any])


def uncompiled(function: _Function, recursive: bool = True) -> _Function:
    """`torch.compile` breaks its graph once at this function, and not at each step inside it.

    Unless it is `recursive`, the functions that this one calls are still compiled.
    """
    eager: _Function = torch.compiler.disable(function, recursive)
    return eager
