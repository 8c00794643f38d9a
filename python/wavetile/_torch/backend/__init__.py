"""The `torch` back end: every operator from PyTorch's own operations, on any of its devices.

Nothing here puts float64 on the device. Each function takes what its namesake in `_native` does.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._declarations import INPUTS
from wavetile._torch._checks import as_meta
from wavetile._torch.backend import formulas, joiner, loss

_FUNCTIONS: list[Callable[..., None]] = [
    formulas.asin_grad,
    formulas.sigmoid_,
    formulas.matmul,
    loss.rnnt_loss,
    loss.rnnt_forward,
    loss.rnnt_backward,
    loss.rnnt_align,
    joiner.joint_loss,
    joiner.joint_forward,
    joiner.joint_backward,
]
_TRANSCRIPTS = ("targets", "logit_lengths", "target_lengths")
# More than a device's memory, and few enough bits for all of a call's tensors.
_STORAGE_BYTES = 1 << 56


class _Addresses:
    """For finding overlaps. A device's pointers may be mere handles, so these are made up."""

    def __init__(self) -> None:
        self._starts: dict[int, int] = {}

    def __call__(self, tensor: Tensor) -> int:
        if tensor.is_cpu:
            return tensor.data_ptr()
        storage = tensor.untyped_storage().data_ptr()
        if not storage:
            return 0
        start = self._starts.setdefault(storage, (len(self._starts) + 1) * _STORAGE_BYTES)
        return start + int(tensor.storage_offset()) * tensor.element_size()


def _without_autocast(device: str) -> AbstractContextManager[Any]:
    is_on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.autocast(device, enabled=False) if is_on else nullcontext()


def _checked(function: Callable[..., None]) -> Callable[..., None]:
    check = getattr(_native, function.__name__)

    def call(first: Any, *rest: Any) -> None:
        described, *others = as_meta((first, *rest), _Addresses())
        check(described, *others)
        is_transducer = isinstance(first, INPUTS)
        if is_transducer:
            if first[0].is_cuda and torch.cuda.is_current_stream_capturing():
                raise _native.ArgumentError(
                    "a loss on backend torch waits for the device, so a CUDA graph cannot hold it"
                )
            # The host plans the tiles and sweeps the lattice, so it checks the values too.
            on_host = {name: getattr(first, name).cpu() for name in _TRANSCRIPTS}
            check(first._make(described)._replace(**on_host), *others)
            first = first._replace(**on_host)
        with torch.no_grad(), _without_autocast((first[0] if is_transducer else first).device.type):
            function(first, *rest)

    return call


class TorchBackend:
    """Stands in for `_native`."""

    def __init__(self) -> None:
        vars(self).update({each.__name__: _checked(each) for each in _FUNCTIONS})
