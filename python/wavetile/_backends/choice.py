"""Decides which back end runs a call. Nothing else does, in Python or in the binding."""

import warnings
from functools import cache
from typing import NamedTuple

from wavetile import _native
from wavetile._backends.native import CPU, NativeBackend
from wavetile._backends.protocol import Backend
from wavetile._native import ArgumentError, BackendId

_NATIVE = {each.name: each for each in map(NativeBackend, BackendId)}
# The back end that belongs to each type of device.
_NAME_FOR_DEVICE = {"cpu": "cpu", "cuda": "cuda", "npu": "ascend"}


class Placement(NamedTuple):
    """What the choice needs to know of a call's arrays or tensors."""

    device: str
    """The type of their device, as PyTorch names it, except that AMD's GPUs are "hip"."""
    are_arrays: bool = False
    are_fake: bool = False
    number: int | None = None
    """That of the device, among those of its type."""


def choose_backend(
    operator: str, placement: Placement, named: object, durations: object = None
) -> Backend:
    """Return the back end that the caller `named`, which refuses what it cannot do.

    If that is None, return the device's own, or torch where there is none or it lacks the call.
    """
    if named is None and placement.device == "cpu" and not placement.are_fake:
        return CPU  # It has every operator, and the lookups below would slow a small call.

    if named is None:
        name = _NAME_FOR_DEVICE.get(placement.device, "torch")
        needs = {operator} if durations is None else {operator, "durations"}
        if reason := _why_unusable(name, placement):
            name = "torch"
            if not placement.are_fake:  # A model may be traced for another machine.
                _warn_once(f"{reason}. The slower torch back end runs instead")
        elif name in _NATIVE and not needs <= _NATIVE[name].capabilities:
            name = "torch"
    else:
        name = str(named)
        if name != "torch" and name not in _NATIVE:
            choices = f"{', '.join(map(repr, _NATIVE))} or 'torch'"
            raise ArgumentError(f"{operator}: backend should be one of {choices}; it is '{name}'")

    if not placement.are_arrays:
        return _backend_for_tensors(name, placement)
    if name == "torch":
        raise ArgumentError(
            f"{operator}: the first argument is a NumPy array; backend torch takes PyTorch tensors"
        )
    return _NATIVE[name]


@cache
def _why_unusable(name: str, placement: Placement) -> str:
    """Empty if that back end runs there. Asking starts CUDA, or loads CANN's libraries."""
    # Fake tensors' GPU need not exist, so for them it is enough that cuda is built in.
    if name == "cuda" and not (placement.are_fake and _NATIVE[name].capabilities):
        return _native.why_cuda_is_unusable(placement.number)
    return _native.why_ascend_is_absent() if name == "ascend" else ""


@cache
def _warn_once(notice: str) -> None:
    warnings.warn(notice, stacklevel=1)


@cache
def _backend_for_tensors(name: str, placement: Placement) -> Backend:
    # These import PyTorch, which calls on arrays must not.
    from wavetile._backends.ascend import AscendBackend
    from wavetile._backends.meta import MetaBackend
    from wavetile._backends.torch import TorchBackend

    if placement.are_fake:
        real = _backend_for_tensors(name, placement._replace(are_fake=False))
        return MetaBackend(real, are_fake=True)
    if name == "torch":
        return TorchBackend()
    return AscendBackend() if (name, placement.device) == ("ascend", "npu") else _NATIVE[name]
