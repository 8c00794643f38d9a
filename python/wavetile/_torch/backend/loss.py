"""`rnnt_loss` and `rnnt_align`: the stages on stored rows. `lattice_loss`: the sweep alone."""

import torch
from torch import Tensor

from wavetile import _native
from wavetile._calls import lattice_width
from wavetile._declarations import (
    AlignOptions,
    LatticeInputs,
    LatticeOptions,
    RnntInputs,
    RnntOptions,
)
from wavetile._torch.backend import stages
from wavetile._torch.backend.batch import Batch, Tile


class _StoredRows:
    def __init__(self, inputs: RnntInputs, options: RnntOptions | AlignOptions) -> None:
        self._logits: Tensor = inputs.logits
        self._classes = self._logits.size(-1)
        self._is_fused = bool(options.fused_log_softmax)
        self.batch = Batch(inputs, self._classes, options)

    def _place(self, tile: Tile) -> tuple[slice | Tensor, ...]:
        return (tile.nodes,) if self._logits.dim() == 2 else (tile.b, tile.t, tile.u)

    def _read(self, tile: Tile) -> Tensor:
        # A slice of packed logits is a view, which must not be overwritten.
        return self._logits[self._place(tile)].to(torch.float32, copy=self._logits.dim() == 2)

    def score(self, lattice: Tensor | None) -> RnntInputs:
        tiles = ((tile, self._read(tile)) for tile in self.batch.tiles(self._classes))
        return stages.score(self.batch, tiles, self._is_fused, lattice)

    def spread(
        self, lattice: Tensor, grad_costs: Tensor | None, grad: Tensor, options: RnntOptions
    ) -> None:
        """`grad` may be the logits."""
        scales = stages.gradient_scales(grad_costs, self.batch, options.reduction)
        for tile in self.batch.tiles(self._classes):
            rows = stages.spread_(self._read(tile), tile, lattice, scales, options)
            is_live = stages.has_gradient(lattice[tile.nodes], scales[tile.b])
            grad[self._place(tile)] = rows.masked_fill_(~is_live[:, None], 0).to(grad.dtype)
        if grad.dim() == 2:
            return
        lengths = zip(self.batch.frames.tolist(), self.batch.labels.tolist(), strict=True)
        for b, (frames, labels) in enumerate(lengths):
            grad[b, frames:].zero_()
            grad[b, :frames, labels + 1 :].zero_()


def rnnt_loss(inputs: RnntInputs, costs: Tensor, grad: Tensor | None, options: RnntOptions) -> None:
    rows = _StoredRows(inputs, options)
    if grad is None:
        stages.sweep(rows.score(None), inputs.logits.size(-1), costs, None, options)
        return
    lattice = costs.new_empty(rows.batch.nodes, lattice_width(options.durations))
    stages.sweep(rows.score(lattice), inputs.logits.size(-1), costs, lattice, options)
    rows.spread(lattice, None, grad, options)


def rnnt_forward(inputs: RnntInputs, costs: Tensor, lattice: Tensor, options: RnntOptions) -> None:
    rows = _StoredRows(inputs, options)
    nodes = stages.nodes_of(lattice.zero_(), rows.batch)
    stages.sweep(rows.score(nodes), inputs.logits.size(-1), costs, nodes, options)


def rnnt_backward(
    inputs: RnntInputs, lattice: Tensor, grad_costs: Tensor, grad: Tensor, options: RnntOptions
) -> None:
    rows = _StoredRows(inputs, options)
    rows.spread(stages.nodes_of(lattice, rows.batch), grad_costs, grad, options)


def rnnt_align(
    inputs: RnntInputs, frames: Tensor, posteriors: Tensor, options: AlignOptions
) -> None:
    scored = _StoredRows(inputs, options).score(None)
    # The results are as wide as the targets.
    spare = frames.size(1) - scored.targets.size(1)
    scored = scored._replace(targets=torch.nn.functional.pad(scored.targets, (0, spare)))
    host_frames, host_posteriors = (torch.empty_like(x, device="cpu") for x in (frames, posteriors))
    options = options._replace(backend="cpu")
    _native.viterbi(scored, inputs.logits.size(-1), host_frames, host_posteriors, options)
    frames.copy_(host_frames)
    posteriors.copy_(host_posteriors)


def lattice_loss(
    inputs: LatticeInputs, costs: Tensor, grad: Tensor | None, options: LatticeOptions
) -> None:
    host_costs = torch.empty_like(costs, device="cpu")
    host_grad = None if grad is None else torch.empty_like(grad, device="cpu")
    on_host = inputs._replace(scores=inputs.scores.cpu())
    _native.lattice_loss(on_host, host_costs, host_grad, options._replace(backend="cpu"))
    costs.copy_(host_costs)
    if grad is not None and host_grad is not None:
        grad.copy_(host_grad)
