"""The two stages that run on the device: from rows of logits to their arcs' log-probabilities, and
from the lattice to the rows' gradients."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from wavetile._backends.torch.batch import Batch, Tile
from wavetile._declarations import RnntOptions

# The first columns of the arcs, and those of `Tile.classes`.
_LABEL, _BLANK = range(2)
# The columns of a lattice, which are the fields of RowGradient in transducer/rnnt.h, and then the
# gradient at each duration.
_SHIFT, _WEIGHT, _AT_BLANK, _AT_LABEL, _AT_DURATIONS = range(5)


def arc_log_probs_(rows: Tensor, classes: Tensor, is_fused: bool) -> tuple[Tensor, Tensor]:
    """Also returns each row's shift and the log of its softmax's sum. It overwrites `rows`."""
    if is_fused:
        shift = rows.amax(1, keepdim=True)
        rows -= shift.masked_fill_(shift == -math.inf, 0)
    arcs = rows.gather(1, classes)
    # A label that is the blank has no class of its own.
    arcs[:, _LABEL].masked_fill_(classes[:, _LABEL] == classes[:, _BLANK], -math.inf)
    if not is_fused:
        return arcs, torch.zeros_like(arcs)
    others = rows.exp_().scatter_(1, classes, 0).sum(1, keepdim=True)
    # A confident model's loss lies wholly in what the sum has beyond 1.
    lower, higher = arcs.aminmax(dim=1, keepdim=True)
    # The floor is for a row that is masked throughout.
    log_sum = (others + lower.exp() + higher.expm1()).log1p_().clamp_(min=0)
    return arcs - log_sum, torch.cat([shift, log_sum], 1)


def find_arcs(
    batch: Batch,
    count: int,
    tiles: Iterable[tuple[Tile, Tensor]],
    is_fused: bool,
    lattice: Tensor | None,
) -> Tensor:
    """Return the two log-probabilities, and then the durations' logits, of `count` cells.

    The tiles' float32 rows are overwritten. The first two columns of `lattice` get each row's shift
    and the log of its softmax's sum.
    """
    arcs = torch.empty(count, 2 + batch.durations, dtype=torch.float32, device=batch.device)
    done = 0
    for tile, rows in tiles:
        own = arcs[done : done + len(rows)]
        done += len(rows)
        own[:, 2:] = rows[:, batch.tokens :]
        own[:, :2], softmax = arc_log_probs_(rows[:, : batch.tokens], tile.classes, is_fused)
        if lattice is not None:
            lattice[tile.cells, :2] = softmax
    return arcs


def save_gradients(lattice: Tensor, cells: slice | Tensor, from_host: Tensor) -> None:
    """Turn the softmaxes that `find_arcs` left in these cells into their rows' gradients."""
    found = from_host.to(lattice.device)[:, _WEIGHT:]
    # The host saw normalised rows, so its weight is the occupancy. A row of logits needs that
    # divided by its softmax's sum.
    found[:, 0] *= lattice[cells, _WEIGHT].neg().exp_()
    lattice[cells, _WEIGHT:] = found


def gradient_scales(grad_costs: Tensor | None, batch: Batch, reduction: str) -> Tensor:
    """The upstream gradient of each utterance's cost. None means 1."""
    size = len(batch.frames)
    if grad_costs is None:
        grad_costs = torch.ones((), dtype=torch.float32, device=batch.device)
    return grad_costs.expand(size) / (size if str(reduction) == "mean" else 1)


def has_gradient(lattice: Tensor, scales: Tensor) -> Tensor:
    """Whether each of these cells has a gradient, given the scale of its utterance."""
    return (lattice[:, _AT_BLANK:] != 0).any(1) & (scales != 0)


def gradient_(
    rows: Tensor, tile: Tile, lattice: Tensor, scales: Tensor, options: RnntOptions
) -> Tensor:
    """Replace float32 rows of logits with their gradient. A NaN row stays NaN at a scale of 0."""
    cells = lattice[tile.cells]
    shift, weight, at_blank, at_label = cells[:, :_AT_DURATIONS].split(1, 1)
    if options.fused_log_softmax:
        rows.sub_(shift).exp_().mul_(weight)
    else:
        rows.copy_(weight)  # It is 0, or the utterance's NaN.
    # The blank's comes last, since it is the one that counts if the two are one class.
    rows.scatter_(1, tile.classes[:, _LABEL, None], at_label)
    rows.scatter_(1, tile.classes[:, _BLANK, None], at_blank)
    if options.clamp > 0:
        limit = min(float(options.clamp), torch.finfo(torch.float32).max)
        rows.clamp_(-limit, limit)
    at_durations = cells[:, _AT_DURATIONS:]
    rows[:, rows.size(1) - at_durations.size(1) :] = at_durations
    return rows.mul_(scales[tile.b, None])
