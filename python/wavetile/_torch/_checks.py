"""The checks of C++, for tensors whose memory it cannot or need not reach."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from wavetile._declarations import OPTIONS, JointOptions
from wavetile._torch._layouts import Layout, dtype_name


class UnknownSizeError(Exception):
    """A size depends on a tensor's values, so the checks must wait for the real call."""


def _example_size(size: int | torch.SymInt) -> int:
    """Its value in the example being traced. `int` would fix it at that for good."""
    hint: Any = size.node.hint if isinstance(size, torch.SymInt) else size
    if hint is None:
        raise UnknownSizeError
    return int(hint)


def as_meta(argument: Any, address_of: Callable[[Tensor], int] = lambda _: 0) -> Any:
    """`argument`, with each tensor as the binding takes a meta one."""
    if isinstance(argument, JointOptions):
        return argument._replace(seed=None)
    if isinstance(argument, OPTIONS):
        return argument
    if isinstance(argument, tuple):
        return tuple(as_meta(each, address_of) for each in argument)
    if not isinstance(argument, Tensor):
        return argument
    shape, strides = (
        list(map(_example_size, each)) for each in (argument.shape, argument.stride())
    )
    return Layout(dtype_name(argument), shape, strides, address_of(argument))
