"""The checks of C++ alone, on meta views: shapes, strides and types without memory.

They are all that fake tensors get. The back ends that are written in Python start with them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from wavetile import _native
from wavetile._backends.layouts import Layout, dtype_name
from wavetile._backends.native import NativeBackend
from wavetile._backends.protocol import Backend
from wavetile._declarations import (
    INPUTS,
    OPTIONS,
    TRANSCRIPTS,
    AlignmentResults,
    AlignOptions,
    JointAlignOptions,
    JointGradients,
    JointInputs,
    JointOptions,
    LatticeInputs,
    LatticeOptions,
    MatmulOptions,
    RnntInputs,
    RnntOptions,
)

# More than a device's memory, and few enough bits for all of a call's tensors.
_STORAGE_BYTES = 1 << 56


class _UnknownSizeError(Exception):
    """A size depends on a tensor's values, so the checks must wait for the real call."""


def _example_size(size: int | torch.SymInt) -> int:
    """Its value in the example being traced. `int` would fix it at that for good."""
    hint: Any = size.node.hint if isinstance(size, torch.SymInt) else size
    if hint is None:
        raise _UnknownSizeError
    return int(hint)


class _MetaViews:
    """Describes the arguments of one call."""

    def __init__(self, are_fake: bool) -> None:
        self._are_fake = are_fake
        self._storage_starts: dict[int, int] = {}

    def describe(self, argument: Any, name: str = "") -> Any:
        if isinstance(argument, JointOptions) and argument.seed is not None:
            return argument._replace(seed=0)  # It may be a fake tensor, and any value passes.
        if isinstance(argument, OPTIONS):
            return argument
        if isinstance(argument, INPUTS):
            return tuple(map(self.describe, argument, argument._fields))
        if isinstance(argument, tuple):
            return tuple(map(self.describe, argument))
        if not isinstance(argument, Tensor):
            return argument
        if name in TRANSCRIPTS and argument.is_cpu and not self._are_fake:
            return argument  # So that its values are checked too.
        shape = list(map(_example_size, argument.shape))
        strides = list(map(_example_size, argument.stride()))
        address = 0 if self._are_fake else self._address(argument)
        return Layout(dtype_name(argument), shape, strides, address)

    def _address(self, tensor: Tensor) -> int:
        """For finding overlaps. A device's pointers may be mere handles, so theirs are made up."""
        if tensor.is_cpu:
            return tensor.data_ptr()
        storage = tensor.untyped_storage().data_ptr()
        if not storage:
            return 0
        unused = (len(self._storage_starts) + 1) * _STORAGE_BYTES
        start = self._storage_starts.setdefault(storage, unused)
        return start + int(tensor.storage_offset()) * tensor.element_size()


class MetaBackend:
    """Refuses what `model` would refuse, and computes nothing."""

    def __init__(self, model: Backend, are_fake: bool) -> None:
        self.name, self.capabilities = model.name, model.capabilities
        # The torch back end takes all that the cpu one does.
        self._id = model.id if isinstance(model, NativeBackend) else _native.BackendId.cpu
        self._are_fake = are_fake

    def _check(self, function: Callable[..., None], *arguments: Any) -> None:
        try:
            views = _MetaViews(self._are_fake).describe(arguments)
        except _UnknownSizeError:
            return
        function(self._id, *views)

    def asin_grad(self, y: Tensor, dy: Tensor, out: Tensor) -> None:
        self._check(_native.asin_grad, y, dy, out)

    def sigmoid_(self, x: Tensor, rounding: str) -> None:
        self._check(_native.sigmoid_, x, rounding)

    def matmul(
        self,
        a: Tensor,
        b: Tensor,
        bias: Tensor | None,
        out: Tensor,
        slopes: Tensor | None,
        options: MatmulOptions,
    ) -> None:
        self._check(_native.matmul, a, b, bias, out, slopes, options)

    def rnnt_loss(
        self, inputs: RnntInputs, costs: Tensor, grad: Tensor | None, options: RnntOptions
    ) -> None:
        self._check(_native.rnnt_loss, inputs, costs, grad, options)

    def rnnt_loss_forward(
        self, inputs: RnntInputs, costs: Tensor, lattice: Tensor, options: RnntOptions
    ) -> None:
        self._check(_native.rnnt_loss_forward, inputs, costs, lattice, options)

    def rnnt_loss_backward(
        self,
        inputs: RnntInputs,
        lattice: Tensor,
        grad_costs: Tensor,
        grad: Tensor,
        options: RnntOptions,
    ) -> None:
        self._check(_native.rnnt_loss_backward, inputs, lattice, grad_costs, grad, options)

    def rnnt_align(
        self, inputs: RnntInputs, frames: Tensor, posteriors: Tensor, options: AlignOptions
    ) -> None:
        self._check(_native.rnnt_align, inputs, frames, posteriors, options)

    def joint_rnnt_loss(
        self, inputs: JointInputs, costs: Tensor, gradients: JointGradients, options: JointOptions
    ) -> None:
        self._check(_native.joint_rnnt_loss, inputs, costs, gradients, options)

    def joint_rnnt_loss_forward(
        self, inputs: JointInputs, costs: Tensor, lattice: Tensor, options: JointOptions
    ) -> None:
        self._check(_native.joint_rnnt_loss_forward, inputs, costs, lattice, options)

    def joint_rnnt_loss_backward(
        self,
        inputs: JointInputs,
        lattice: Tensor,
        grad_costs: Tensor,
        gradients: JointGradients,
        options: JointOptions,
    ) -> None:
        self._check(
            _native.joint_rnnt_loss_backward, inputs, lattice, grad_costs, gradients, options
        )

    def joint_rnnt_align(
        self, inputs: JointInputs, results: AlignmentResults, options: JointAlignOptions
    ) -> None:
        self._check(_native.joint_rnnt_align, inputs, results, options)

    def lattice_loss(
        self, inputs: LatticeInputs, costs: Tensor, grad: Tensor | None, options: LatticeOptions
    ) -> None:
        self._check(_native.lattice_loss, inputs, costs, grad, options)
