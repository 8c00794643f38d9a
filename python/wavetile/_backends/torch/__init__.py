"""The `torch` back end: every operator from PyTorch's own operations, on the tensors' device.

Nothing here puts float64 on the device. A loss has three stages. rows.py finds the arcs'
log-probabilities and the rows' gradients on the device. Between those two, lattice_passes.py has
the host run the forward-backward or the Viterbi pass.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from wavetile._backends.meta import MetaBackend
from wavetile._backends.modes import without_autograd_or_autocast
from wavetile._backends.native import CPU
from wavetile._backends.torch import formulas, joiner, lattice_passes, loss
from wavetile._declarations import (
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
from wavetile._native import ArgumentError

_Inputs = TypeVar("_Inputs", RnntInputs, JointInputs, LatticeInputs)


def _checked_on_host(check: Callable[..., None], inputs: _Inputs, *rest: Any) -> _Inputs:
    """Check a loss's arguments, and return its inputs with the transcripts on the host."""
    # Only the devices that have graphs have this function.
    module = getattr(torch, inputs[0].device.type, None)
    is_capturing = getattr(module, "is_current_stream_capturing", None)
    if is_capturing is not None and is_capturing():
        raise ArgumentError(
            "a loss on backend torch waits for the device, so a graph cannot capture it"
        )
    check(inputs, *rest)
    copies: dict[str, Any] = {
        name: each.cpu()
        for name, each in inputs._asdict().items()
        if name in TRANSCRIPTS and not each.is_cpu
    }
    if copies:  # The first check could not read their values.
        inputs = inputs._replace(**copies)
        check(inputs, *rest)
    return inputs


class TorchBackend:
    def __init__(self) -> None:
        self.name = "torch"
        self.capabilities = CPU.capabilities
        self._checks = MetaBackend(CPU, are_fake=False)

    def asin_grad(self, y: Tensor, dy: Tensor, out: Tensor) -> None:
        self._checks.asin_grad(y, dy, out)
        with without_autograd_or_autocast(y.device):
            formulas.asin_grad(y, dy, out)

    def sigmoid_(self, x: Tensor, rounding: str) -> None:
        self._checks.sigmoid_(x, rounding)
        with without_autograd_or_autocast(x.device):
            formulas.sigmoid_(x, rounding)

    def matmul(
        self,
        a: Tensor,
        b: Tensor,
        bias: Tensor | None,
        out: Tensor,
        slopes: Tensor | None,
        options: MatmulOptions,
    ) -> None:
        self._checks.matmul(a, b, bias, out, slopes, options)
        with without_autograd_or_autocast(a.device):
            formulas.matmul(a, b, bias, out, slopes, options)

    def rnnt_loss(
        self, inputs: RnntInputs, costs: Tensor, grad: Tensor | None, options: RnntOptions
    ) -> None:
        inputs = _checked_on_host(self._checks.rnnt_loss, inputs, costs, grad, options)
        with without_autograd_or_autocast(inputs.logits.device):
            loss.rnnt_loss(inputs, costs, grad, options)

    def rnnt_loss_forward(
        self, inputs: RnntInputs, costs: Tensor, lattice: Tensor, options: RnntOptions
    ) -> None:
        inputs = _checked_on_host(self._checks.rnnt_loss_forward, inputs, costs, lattice, options)
        with without_autograd_or_autocast(inputs.logits.device):
            loss.rnnt_loss_forward(inputs, costs, lattice, options)

    def rnnt_loss_backward(
        self,
        inputs: RnntInputs,
        lattice: Tensor,
        grad_costs: Tensor,
        grad: Tensor,
        options: RnntOptions,
    ) -> None:
        inputs = _checked_on_host(
            self._checks.rnnt_loss_backward, inputs, lattice, grad_costs, grad, options
        )
        with without_autograd_or_autocast(inputs.logits.device):
            loss.rnnt_loss_backward(inputs, lattice, grad_costs, grad, options)

    def rnnt_align(
        self, inputs: RnntInputs, frames: Tensor, posteriors: Tensor, options: AlignOptions
    ) -> None:
        inputs = _checked_on_host(self._checks.rnnt_align, inputs, frames, posteriors, options)
        with without_autograd_or_autocast(inputs.logits.device):
            loss.rnnt_align(inputs, frames, posteriors, options)

    def joint_rnnt_loss(
        self, inputs: JointInputs, costs: Tensor, gradients: JointGradients, options: JointOptions
    ) -> None:
        inputs = _checked_on_host(self._checks.joint_rnnt_loss, inputs, costs, gradients, options)
        with without_autograd_or_autocast(inputs.encoder_out.device):
            joiner.joint_rnnt_loss(inputs, costs, gradients, options)

    def joint_rnnt_loss_forward(
        self, inputs: JointInputs, costs: Tensor, lattice: Tensor, options: JointOptions
    ) -> None:
        inputs = _checked_on_host(
            self._checks.joint_rnnt_loss_forward, inputs, costs, lattice, options
        )
        with without_autograd_or_autocast(inputs.encoder_out.device):
            joiner.joint_rnnt_loss_forward(inputs, costs, lattice, options)

    def joint_rnnt_loss_backward(
        self,
        inputs: JointInputs,
        lattice: Tensor,
        grad_costs: Tensor,
        gradients: JointGradients,
        options: JointOptions,
    ) -> None:
        inputs = _checked_on_host(
            self._checks.joint_rnnt_loss_backward, inputs, lattice, grad_costs, gradients, options
        )
        with without_autograd_or_autocast(inputs.encoder_out.device):
            joiner.joint_rnnt_loss_backward(inputs, lattice, grad_costs, gradients, options)

    def joint_rnnt_align(
        self, inputs: JointInputs, results: AlignmentResults, options: JointAlignOptions
    ) -> None:
        inputs = _checked_on_host(self._checks.joint_rnnt_align, inputs, results, options)
        with without_autograd_or_autocast(inputs.encoder_out.device):
            joiner.joint_rnnt_align(inputs, results, options)

    def lattice_loss(
        self, inputs: LatticeInputs, costs: Tensor, grad: Tensor | None, options: LatticeOptions
    ) -> None:
        inputs = _checked_on_host(self._checks.lattice_loss, inputs, costs, grad, options)
        with without_autograd_or_autocast(inputs.scores.device):
            lattice_passes.lattice_loss(inputs, costs, grad, options)
