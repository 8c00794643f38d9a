"""The calls into C++ on real tensors, and on fake ones, which get only its checks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._calls import Calls, Shape
from wavetile._declarations import JointOptions

# NumPy asks for huge pages from the same size.
_HUGE_PAGE_BYTES = 4 << 20


def _ready_for_writing(output: Tensor) -> Tensor:
    if output.nbytes >= _HUGE_PAGE_BYTES and output.is_cpu:
        _native.advise_huge_pages(output.data_ptr(), output.nbytes)
    return output


class _Tensors(Calls):
    _tensor_type, _float32, _int32 = Tensor, torch.float32, torch.int32

    def _empty_like(self, model: Tensor) -> Tensor:
        return _ready_for_writing(torch.empty_like(model))

    def _empty(self, model: Tensor, shape: Shape, dtype: torch.dtype) -> Tensor:
        return _ready_for_writing(model.new_empty(shape, dtype=dtype))


class _UnknownSizeError(Exception):
    """A size depends on a tensor's values, so the checks must wait for the real call."""


def _example_size(size: int | torch.SymInt) -> int:
    """Its value in the example being traced. `int` would fix it at that for good."""
    hint: Any = size.node.hint if isinstance(size, torch.SymInt) else size
    if hint is None:
        raise _UnknownSizeError
    return int(hint)


def _without_memory(argument: Any) -> Any:
    """`argument`, with each tensor as the binding takes a meta one."""
    if isinstance(argument, JointOptions):
        return argument._replace(seed=None)
    if isinstance(argument, tuple):
        return tuple(map(_without_memory, argument))
    if not isinstance(argument, Tensor):
        return argument
    shape, strides = (
        list(map(_example_size, each)) for each in (argument.shape, argument.stride())
    )
    return str(argument.dtype).removeprefix("torch."), shape, strides


class _ChecksOnly:
    """Stands in for `_native`."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        function = getattr(_native, name)

        def check(*arguments: Any) -> None:
            with suppress(_UnknownSizeError):
                function(*_without_memory(arguments))

        return check


class _FakeTensors(_Tensors):
    def __init__(self) -> None:
        self._native: Any = _ChecksOnly()

    def _empty_like(self, model: Tensor) -> Tensor:
        return torch.empty_like(model)

    def _empty(self, model: Tensor, shape: Shape, dtype: torch.dtype) -> Tensor:
        return model.new_empty(shape, dtype=dtype)


TENSORS = _Tensors()
FAKE_TENSORS = _FakeTensors()
