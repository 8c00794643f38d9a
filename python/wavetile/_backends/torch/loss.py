"""`rnnt_loss` and `rnnt_align`, whose logits are stored."""

import torch
from torch import Tensor

from wavetile._backends.torch import rows
from wavetile._backends.torch.batch import Batch, Tile
from wavetile._backends.torch.lattice_passes import forward_backward, viterbi
from wavetile._declarations import AlignOptions, RnntInputs, RnntOptions


class _StoredLogits:
    def __init__(self, inputs: RnntInputs, options: RnntOptions | AlignOptions) -> None:
        self._logits: Tensor = inputs.logits
        self._classes = self._logits.size(-1)
        self._is_fused = bool(options.fused_log_softmax)
        self.batch = Batch(inputs, self._classes, options)

    def _index(self, tile: Tile) -> tuple[slice | Tensor, ...]:
        return (tile.cells,) if self._logits.dim() == 2 else (tile.b, tile.t, tile.u)

    def _read(self, tile: Tile) -> Tensor:
        # A slice of packed logits is a view, which must not be overwritten.
        return self._logits[self._index(tile)].to(torch.float32, copy=self._logits.dim() == 2)

    def find_arcs(self, lattice: Tensor | None) -> Tensor:
        tiles = ((tile, self._read(tile)) for tile in self.batch.tiles(self._classes))
        return rows.find_arcs(self.batch, self.batch.cells, tiles, self._is_fused, lattice)

    def forward(self, costs: Tensor, lattice: Tensor | None, options: RnntOptions) -> None:
        forward_backward(self.batch, self.find_arcs(lattice), costs, lattice, 0, options)

    def backward(
        self, lattice: Tensor, grad_costs: Tensor | None, grad: Tensor, options: RnntOptions
    ) -> None:
        """`grad` may be the logits."""
        scales = rows.gradient_scales(grad_costs, self.batch, options.reduction)
        for tile in self.batch.tiles(self._classes):
            found = rows.gradient_(self._read(tile), tile, lattice, scales, options)
            is_live = rows.has_gradient(lattice[tile.cells], scales[tile.b])
            grad[self._index(tile)] = found.masked_fill_(~is_live[:, None], 0).to(grad.dtype)
        if grad.dim() == 2:
            return
        lengths = zip(self.batch.frames.tolist(), self.batch.labels.tolist(), strict=True)
        for b, (frames, labels) in enumerate(lengths):
            grad[b, frames:].zero_()
            grad[b, :frames, labels + 1 :].zero_()


def rnnt_loss(inputs: RnntInputs, costs: Tensor, grad: Tensor | None, options: RnntOptions) -> None:
    logits = _StoredLogits(inputs, options)
    if grad is None:
        logits.forward(costs, None, options)
        return
    lattice = logits.batch.new_lattice()
    logits.forward(costs, lattice, options)
    logits.backward(lattice, None, grad, options)


def rnnt_loss_forward(
    inputs: RnntInputs, costs: Tensor, lattice: Tensor, options: RnntOptions
) -> None:
    logits = _StoredLogits(inputs, options)
    logits.forward(costs, logits.batch.cells_of(lattice.zero_()), options)


def rnnt_loss_backward(
    inputs: RnntInputs, lattice: Tensor, grad_costs: Tensor, grad: Tensor, options: RnntOptions
) -> None:
    logits = _StoredLogits(inputs, options)
    logits.backward(logits.batch.cells_of(lattice), grad_costs, grad, options)


def rnnt_align(
    inputs: RnntInputs, frames: Tensor, posteriors: Tensor, options: AlignOptions
) -> None:
    logits = _StoredLogits(inputs, options)
    viterbi(logits.batch, logits.find_arcs(None), frames, posteriors, options)
