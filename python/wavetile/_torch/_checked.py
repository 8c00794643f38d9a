"""For a back end whose calls start in Python: the checks of C++, on the caller's own tensors."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._declarations import INPUTS
from wavetile._torch._checks import as_meta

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


def without_autocast(device: str) -> AbstractContextManager[Any]:
    is_on = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.autocast(device, enabled=False) if is_on else nullcontext()


def checked(function: Callable[..., None], needs_transcripts_on_host: bool) -> Callable[..., None]:
    """`function` takes what its namesake in `_native` does."""
    check = getattr(_native, function.__name__)

    def call(first: Any, *rest: Any) -> None:
        described, *others = as_meta((first, *rest), _Addresses())
        check(described, *others)
        is_transducer = isinstance(first, INPUTS)
        if is_transducer:
            if (
                needs_transcripts_on_host
                and first[0].is_cuda
                and torch.cuda.is_current_stream_capturing()
            ):
                raise _native.ArgumentError(
                    "a loss on backend torch waits for the device, so a CUDA graph cannot hold it"
                )
            # The values of those on the host are checked too.
            given = {name: getattr(first, name) for name in _TRANSCRIPTS if name in first._fields}
            on_host = {
                name: each.cpu()
                for name, each in given.items()
                if needs_transcripts_on_host or each.is_cpu
            }
            check(first._make(described)._replace(**on_host), *others)
            first = first._replace(**on_host)
        with torch.no_grad(), without_autocast((first[0] if is_transducer else first).device.type):
            function(first, *rest)

    return call
