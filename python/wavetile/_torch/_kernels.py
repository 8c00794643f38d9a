"""Who computes a call on tensors: C++, the torch back end, or for fake ones nobody."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._calls import Calls, Shape
from wavetile._torch._checks import UnknownSizeError, as_meta
from wavetile._torch._npu import AscendBackend
from wavetile._torch.backend import TorchBackend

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


class _ChecksOnly:
    """Stands in for `_native`."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        function = getattr(_native, name)

        def check(*arguments: Any) -> None:
            with suppress(UnknownSizeError):
                function(*as_meta(arguments))

        return check


class _FakeTensors(_Tensors):
    def __init__(self) -> None:
        self._native: Any = _ChecksOnly()

    def _empty_like(self, model: Tensor) -> Tensor:
        return torch.empty_like(model)

    def _empty(self, model: Tensor, shape: Shape, dtype: torch.dtype) -> Tensor:
        return model.new_empty(shape, dtype=dtype)


class _FromPython(_Tensors):
    def __init__(self, backend: TorchBackend) -> None:
        self._native: Any = backend


TENSORS = _Tensors()
FAKE_TENSORS = _FakeTensors()
_ON_ANY_DEVICE = _FromPython(TorchBackend())
_ON_NPU = _FromPython(AscendBackend())


@cache
def _has_cuda() -> bool:
    """Asked when a call needs it, so the warning comes once."""
    if "cuda" in _native.info()["backends"]:
        return True
    warnings.warn(
        "wavetile was built without its cuda back end, so the slower torch one runs instead; "
        "reinstall it with nvcc on PATH and -Ccmake.define.WAVETILE_CUDA=ON",
        stacklevel=1,
    )
    return False


@cache
def _has_ascend() -> bool:
    """Likewise."""
    if reason := _native.why_ascend_is_absent():
        warnings.warn(f"{reason}. Until then the slower torch back end runs", stacklevel=1)
    return not reason


def calls_for(device: torch.device, backend: str | None) -> Calls:
    """None takes the device's own back end, or torch where there is none."""
    if device.type == "npu" and (backend == "ascend" or (backend is None and _has_ascend())):
        return _ON_NPU
    if backend is not None:
        return _ON_ANY_DEVICE if backend == "torch" else TENSORS
    # PyTorch calls AMD's GPUs "cuda" too.
    is_nvidia = device.type == "cuda" and torch.version.hip is None
    has_own = device.type == "cpu" or (is_nvidia and _has_cuda())
    return TENSORS if has_own else _ON_ANY_DEVICE
