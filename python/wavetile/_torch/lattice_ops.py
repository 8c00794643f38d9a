"""`lattice_loss`. Its forward pass finds the gradient too, so the backward pass only scales it."""

from typing import Any

import torch
from torch import Tensor

from wavetile._calls import Calls
from wavetile._declarations import Float32, LatticeInputs, LatticeOptions
from wavetile._lattice import lattice_loss
from wavetile._torch import autograd
from wavetile._torch.registration import Operator


def lattice_backward(
    _calls: Calls,
    inputs: LatticeInputs,
    gradient: Float32,
    grad_loss: Float32,
    options: LatticeOptions,
) -> Float32:
    """An operator, so that it can refuse a second derivative."""
    if options.reduction != "none":
        scales = grad_loss
    elif gradient.dim() == 4:
        scales = grad_loss[:, None, None, None]
    else:
        # An Ascend NPU's cores cannot search, and its lengths have been read on the host anyway.
        device = "cpu" if gradient.device.type == "npu" else gradient.device
        frames, labels = (each.to(device).long() for each in inputs[1:])
        # A search, since lengths on a GPU have not been checked and need not add up.
        cells = torch.arange(gradient.size(0), device=device)
        counts = (frames * (labels + 1)).clamp(0, gradient.size(0))
        owners = torch.searchsorted(counts.cumsum(0)[:-1], cells, right=True)
        scales = grad_loss[owners.to(gradient.device), None]
    return torch.where((gradient == 0) | (scales == 0), 0, gradient * scales)


LATTICE_LOSS = Operator(Calls.lattice_loss, lattice_loss)
LATTICE_FORWARD = Operator(Calls.lattice_forward, lattice_loss)
_LATTICE_BACKWARD = Operator(lattice_backward, lattice_loss)


def _lattice_loss_backward(
    _needed: list[bool],
    grad: Tensor,
    gradient: Tensor,
    inputs: LatticeInputs,
    options: LatticeOptions,
) -> list[Tensor]:
    return [_LATTICE_BACKWARD.dispatch(inputs, gradient, grad, options)]


autograd.differentiate(LATTICE_LOSS, LATTICE_FORWARD, _lattice_loss_backward)
autograd.refuse_second_derivatives(_LATTICE_BACKWARD)


def lattice_loss_and_grad(inputs: LatticeInputs, options: LatticeOptions) -> tuple[Any, Any]:
    with torch.no_grad():
        results: tuple[Any, Any] = LATTICE_FORWARD.call(inputs, options)
        return results
