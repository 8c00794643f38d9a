"""The sweep finds `lattice_loss`'s gradient with its cost, so a backward pass only scales that."""

from typing import Any

import torch
from torch import Tensor

from wavetile._calls import Calls
from wavetile._declarations import Float32, LatticeInputs, LatticeOptions
from wavetile._torch._operator import Operator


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
        frames, labels = (each.to(gradient.device).long() for each in inputs[1:])
        # A search, since lengths on a GPU have not been checked and need not add up.
        cells = torch.arange(gradient.size(0), device=gradient.device)
        counts = (frames * (labels + 1)).clamp(0, gradient.size(0))
        owners = torch.searchsorted(counts.cumsum(0)[:-1], cells, right=True)
        scales = grad_loss[owners, None]
    return torch.where((gradient == 0) | (scales == 0), 0, gradient * scales)


_LOSS = Operator(Calls.lattice_loss, "lattice_loss")
_FORWARD = Operator(Calls.lattice_forward, "lattice_loss")
_BACKWARD = Operator(lattice_backward, "lattice_loss")

lattice_loss, lattice_forward = _LOSS.call, _FORWARD.call


def lattice_loss_and_grad(inputs: LatticeInputs, options: LatticeOptions) -> Any:
    with torch.no_grad():
        return lattice_forward(inputs, options)


def _score_gradient(
    _needed: list[bool],
    grad: Tensor,
    gradient: Tensor,
    inputs: LatticeInputs,
    options: LatticeOptions,
) -> list[Tensor]:
    return [_BACKWARD.dispatch(inputs, gradient, grad, options)]


_LOSS.when_recorded(lambda inputs, options: _FORWARD.dispatch(inputs, options)[0])
_FORWARD.differentiate(_score_gradient)
_BACKWARD.refuse_second_derivatives()
