"""The passes over the lattice, which run on the host in float64. The logits stay on the device."""

import torch
from torch import Tensor

from wavetile import _native
from wavetile._backends.native import CPU
from wavetile._backends.torch.batch import Batch
from wavetile._backends.torch.rows import WEIGHT
from wavetile._declarations import (
    AlignOptions,
    ArcInputs,
    LatticeInputs,
    LatticeOptions,
    RnntOptions,
)


def forward_backward(
    batch: Batch,
    arcs: Tensor,
    costs: Tensor,
    lattice: Tensor | None,
    options: RnntOptions,
    skip_below: float | None,
) -> None:
    """Fill `costs`, and turn the softmaxes that `find_arcs` left in `lattice` into gradients."""
    inputs = ArcInputs(arcs.cpu(), batch.targets, batch.frames, batch.labels)
    host_costs = torch.empty_like(costs, device="cpu")
    host_lattice = None if lattice is None else torch.empty_like(lattice, device="cpu")
    _native.forward_backward(inputs, batch.classes, host_costs, host_lattice, skip_below, options)
    if lattice is not None and host_lattice is not None:
        found = host_lattice[:, WEIGHT:].to(lattice.device)
        # The host saw normalised rows, so its weight is the occupancy. A row of logits needs that
        # divided by its softmax's sum.
        found[:, 0] *= lattice[:, WEIGHT].neg().exp_()
        lattice[:, WEIGHT:] = found
    costs.copy_(host_costs)


def viterbi(
    batch: Batch, arcs: Tensor, frames: Tensor, posteriors: Tensor, options: AlignOptions
) -> None:
    # The results are as wide as the caller's targets.
    targets = torch.nn.functional.pad(batch.targets, (0, frames.size(1) - batch.targets.size(1)))
    inputs = ArcInputs(arcs.cpu(), targets, batch.frames, batch.labels)
    host_frames, host_posteriors = (torch.empty_like(x, device="cpu") for x in (frames, posteriors))
    _native.viterbi(inputs, batch.classes, host_frames, host_posteriors, options)
    frames.copy_(host_frames)
    posteriors.copy_(host_posteriors)


def lattice_loss(
    inputs: LatticeInputs, costs: Tensor, grad: Tensor | None, options: LatticeOptions
) -> None:
    host_costs = torch.empty_like(costs, device="cpu")
    host_grad = None if grad is None else torch.empty_like(grad, device="cpu")
    CPU.lattice_loss(inputs._replace(scores=inputs.scores.cpu()), host_costs, host_grad, options)
    costs.copy_(host_costs)
    if grad is not None and host_grad is not None:
        grad.copy_(host_grad)
