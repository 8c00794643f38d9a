"""Allocates the results of calls on tensors, real or fake."""

from functools import cache

import torch
from torch import Tensor

from wavetile import _native
from wavetile._backends.choice import Placement
from wavetile._backends.layouts import device_type
from wavetile._calls import Calls, Shape

# NumPy asks for huge pages from the same size.
_HUGE_PAGE_BYTES = 4 << 20


class TensorCalls(Calls):
    _tensor_type, _float32, _int32 = Tensor, torch.float32, torch.int32

    def __init__(self, device: torch.device, are_fake: bool) -> None:
        self._placement = Placement(device_type(device), are_fake=are_fake, number=device.index)
        self._has_host_memory = device.type == "cpu" and not are_fake

    def _empty_like(self, model: Tensor) -> Tensor:
        result = torch.empty_like(model)
        if self._has_host_memory and result.nbytes >= _HUGE_PAGE_BYTES:
            _native.advise_huge_pages(result.data_ptr(), result.nbytes)
        return result

    def _empty(self, model: Tensor, shape: Shape, dtype: torch.dtype) -> Tensor:
        result = model.new_empty(shape, dtype=dtype)
        if self._has_host_memory and result.nbytes >= _HUGE_PAGE_BYTES:
            _native.advise_huge_pages(result.data_ptr(), result.nbytes)
        return result


@cache
def calls_on(device: torch.device, are_fake: bool = False) -> TensorCalls:
    return TensorCalls(device, are_fake)
