"""The transducer's three stages: score and spread on the device, and the sweep on the host.

Only a cell's two arcs go to the host, with the durations' logits if there are any.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from wavetile import _native
from wavetile._declarations import ArcInputs, RnntOptions
from wavetile._torch.backend.batch import Batch, Tile

# The columns of a row on the host, and of `Tile.classes`.
_LABEL, BLANK = range(2)
# The columns of a lattice, which are the fields of RowGradient in transducer/rnnt.h, and then the
# gradient at each duration.
_SHIFT, _WEIGHT, _AT_BLANK, _AT_LABEL, _AT_DURATIONS = range(5)


def score_rows_(rows: Tensor, classes: Tensor, is_fused: bool) -> tuple[Tensor, Tensor]:
    """The arcs' log-probabilities; and the shift and the log of the softmax's sum."""
    if is_fused:
        shift = rows.amax(1, keepdim=True)
        rows -= shift.masked_fill_(shift == -math.inf, 0)
    arcs = rows.gather(1, classes)
    # A label that is the blank has no class of its own.
    arcs[:, _LABEL].masked_fill_(classes[:, _LABEL] == classes[:, BLANK], -math.inf)
    if not is_fused:
        return arcs, torch.zeros_like(arcs)
    others = rows.exp_().scatter_(1, classes, 0).sum(1, keepdim=True)
    # A confident model's loss lies wholly in what the sum has beyond 1.
    lower, higher = arcs.aminmax(dim=1, keepdim=True)
    # The floor is for a row that is masked throughout.
    log_sum = (others + lower.exp() + higher.expm1()).log1p_().clamp_(min=0)
    return arcs - log_sum, torch.cat([shift, log_sum], 1)


def score(
    batch: Batch, tiles: Iterable[tuple[Tile, Tensor]], is_fused: bool, lattice: Tensor | None
) -> ArcInputs:
    """Return the batch in three tokens, on the host. The tiles' float32 rows are overwritten.

    The first two columns of `lattice` keep each node's softmax for `sweep`.
    """
    arcs = torch.empty(batch.nodes, 2 + batch.durations, dtype=torch.float32, device=batch.device)
    for tile, rows in tiles:
        arcs[tile.nodes, 2:] = rows[:, batch.tokens :]
        arcs[tile.nodes, :2], softmax = score_rows_(rows[:, : batch.tokens], tile.classes, is_fused)
        if lattice is not None:
            lattice[tile.nodes, :2] = softmax
    return ArcInputs(arcs.cpu(), batch.targets, batch.frames, batch.labels)


def nodes_of(lattice: Tensor, batch: Batch) -> Tensor:
    """The nodes are packed at its start, whatever its shape."""
    return lattice.flatten(0, -2)[: batch.nodes]


def sweep(
    scored: ArcInputs,
    classes: int,
    costs: Tensor,
    lattice: Tensor | None,
    options: RnntOptions,
    skip_below: float | None = 0,
) -> None:
    """Fill `costs`, and turn the softmaxes in `lattice` into the rows' gradients."""
    options = options._replace(backend="cpu")
    host_costs = torch.empty_like(costs, device="cpu")
    if lattice is None:
        _native.forward_backward(scored, classes, host_costs, None, skip_below, options)
    else:
        swept = torch.empty_like(lattice, device="cpu")
        _native.forward_backward(scored, classes, host_costs, swept, skip_below, options)
        # The host's rows are normalised already, so its weight is the occupancy.
        found = swept[:, _WEIGHT:].to(lattice.device)
        found[:, 0] *= lattice[:, _WEIGHT].neg().exp_()
        lattice[:, _WEIGHT:] = found
    costs.copy_(host_costs)


def gradient_scales(grad_costs: Tensor | None, batch: Batch, reduction: str) -> Tensor:
    """The upstream gradient of each utterance's cost. An absent one stands for 1."""
    size = len(batch.frames)
    if grad_costs is None:
        grad_costs = torch.ones((), dtype=torch.float32, device=batch.device)
    return grad_costs.expand(size) / (size if str(reduction) == "mean" else 1)


def has_gradient(lattice: Tensor, scales: Tensor) -> Tensor:
    """For each of some nodes, given its utterance's scale."""
    return (lattice[:, _AT_BLANK:] != 0).any(1) & (scales != 0)


def spread_(
    rows: Tensor, tile: Tile, lattice: Tensor, scales: Tensor, options: RnntOptions
) -> Tensor:
    """Replace float32 rows of logits with their gradient. A NaN row stays NaN at a scale of 0."""
    cells = lattice[tile.nodes]
    shift, weight, at_blank, at_label = cells[:, :_AT_DURATIONS].split(1, 1)
    if options.fused_log_softmax:
        rows.sub_(shift).exp_().mul_(weight)
    else:
        rows.copy_(weight)  # It is 0, or the utterance's NaN.
    # The blank's comes last, since it is the one that counts if the two are one class.
    rows.scatter_(1, tile.classes[:, _LABEL, None], at_label)
    rows.scatter_(1, tile.classes[:, BLANK, None], at_blank)
    if options.clamp > 0:
        limit = min(float(options.clamp), torch.finfo(torch.float32).max)
        rows.clamp_(-limit, limit)
    at_durations = cells[:, _AT_DURATIONS:]
    rows[:, rows.size(1) - at_durations.size(1) :] = at_durations
    return rows.mul_(scales[tile.b, None])
