"""The joiner's operators, whose rows of logits are made a tile at a time, once for each pass."""

from functools import partial

import torch
from torch import Tensor

from wavetile import _native
from wavetile._arguments import seed_bits
from wavetile._backends.torch import bounds, lattice_passes, rows
from wavetile._backends.torch.batch import Batch, Tile
from wavetile._backends.torch.dropout import Dropout
from wavetile._backends.torch.hidden import Hidden
from wavetile._declarations import (
    AlignmentResults,
    AlignOptions,
    JointAlignOptions,
    JointGradients,
    JointInputs,
    JointOptions,
    RnntOptions,
)


def _loss_options(options: JointOptions) -> RnntOptions:
    return RnntOptions(
        blank=options.blank,
        clamp=options.clamp,
        reduction=options.reduction,
        fused_log_softmax=True,
        fastemit_lambda=options.fastemit_lambda,
        delay_penalty=options.delay_penalty,
        one_sym_per_frame=options.one_sym_per_frame,
        backend=options.backend,
        durations=options.durations,
        sigma=options.sigma,
    )


def _zeroed_total(gradient: Tensor) -> Tensor:
    """Where a gradient is summed: contiguous float32, which it often is itself."""
    if gradient.dtype == torch.float32 and gradient.is_contiguous():
        return gradient.zero_()
    return gradient.new_zeros(gradient.shape, dtype=torch.float32)


class _Joiner:
    """Makes logits, for a loss or for an alignment."""

    def __init__(
        self, inputs: JointInputs, hidden: Hidden, options: RnntOptions | AlignOptions
    ) -> None:
        self._inputs, self._hidden = inputs, hidden
        self._weight: Tensor = inputs.weight
        self._row_length = max(self._weight.shape)
        self.batch = Batch(inputs, len(self._weight), options)

    def _preactivations(self, tile: Tile) -> tuple[Tensor, Tensor | None]:
        """Also returns the dropout's mask."""
        sums: Tensor = self._inputs.encoder_out[tile.b, tile.t].float()
        sums.add_(self._inputs.predictor_out[tile.b, tile.u])
        return sums, self._hidden.dropout_mask(tile.b, tile.t, tile.u)

    def _logits(self, hidden: Tensor) -> Tensor:
        logits = torch.mm(hidden.to(self._weight.dtype), self._weight.T).float()
        return logits if self._inputs.bias is None else logits.add_(self._inputs.bias)

    def _forward_logits(self, tile: Tile) -> Tensor:
        hidden = self._hidden.activate_(*self._preactivations(tile))
        logits = self._logits(hidden)
        if self._weight.dtype == torch.float32:
            return logits
        # The product has rounded its factor and its result to 16 bits. Along a path the arcs'
        # errors would add up to most of the gradient's, so those are worked out again.
        tokens = self.batch.tokens
        arcs = self._weight[tile.classes].float().mul_(hidden[:, None]).sum(2)
        bias = self._inputs.bias
        if bias is not None:
            arcs += bias[tile.classes]
        if self.batch.durations > 0:
            durations = torch.mm(hidden, self._weight[tokens:].float().T)
            logits[:, tokens:] = durations if bias is None else durations.add_(bias[tokens:])
        return logits.scatter_(1, tile.classes, arcs)

    def _score(self, lattice: Tensor | None, cells: Tensor | None = None) -> Tensor:
        """By default, all of them."""
        count = self.batch.cells if cells is None else len(cells)
        tiles = self.batch.tiles(self._row_length, cells)
        logits = ((tile, self._forward_logits(tile)) for tile in tiles)
        return rows.find_arcs(self.batch, count, logits, True, lattice)

    def for_host(self, lattice: Tensor | None) -> lattice_passes.RemoteJoiner:
        """The cells that the host has it score leave their softmaxes in `lattice`."""
        return lattice_passes.RemoteJoiner(
            self.batch,
            partial(bounds.find_bounds, self._inputs, self.batch, self._hidden),
            partial(self._score, lattice),
        )


class _Loss(_Joiner):
    def __init__(self, inputs: JointInputs, options: JointOptions) -> None:
        self._options, self._skip_below = _loss_options(options), options.skip_below
        dropout = None
        if options.dropout > 0:
            seed = seed_bits("joint_rnnt_loss", options.seed)
            dropout = Dropout(float(options.dropout), seed, *inputs[:2])
        super().__init__(inputs, Hidden(options.activation, options.alpha, dropout), self._options)

    def forward(self, costs: Tensor, lattice: Tensor | None) -> None:
        skip_below = None if self._skip_below is None else float(self._skip_below)
        outputs = costs, lattice, skip_below, self._options
        if not _native.uses_bounds(self.batch.tokens, skip_below):
            lattice_passes.forward_backward(self.batch, self._score(lattice), *outputs)
            return
        if lattice is not None:
            lattice.zero_()
        lattice_passes.bounded_forward_backward(self.for_host(lattice), *outputs)

    def backward(
        self, lattice: Tensor, grad_costs: Tensor | None, gradients: JointGradients
    ) -> None:
        scales = rows.gradient_scales(grad_costs, self.batch, self._options.reduction)
        kept = rows.has_gradient(lattice, scales[self.batch.owners]).nonzero()[:, 0]
        totals = tuple(None if each is None else _zeroed_total(each) for each in gradients)
        for tile in self.batch.tiles(self._row_length, kept):
            self._add_tile(tile, lattice, scales, totals)
        for gradient, total in zip(gradients, totals, strict=True):
            if gradient is not None and total is not None:
                gradient.copy_(total)

    def _add_tile(
        self, tile: Tile, lattice: Tensor, scales: Tensor, totals: JointGradients
    ) -> None:
        encoder_out, predictor_out, weight, bias = totals
        sums, mask = self._preactivations(tile)
        for_inputs = encoder_out is not None or predictor_out is not None
        slopes = self._hidden.slopes(sums) if for_inputs else None
        hidden = self._hidden.activate_(sums, mask).to(self._weight.dtype)
        grad_logits = rows.gradient_(self._logits(hidden), tile, lattice, scales, self._options)
        if bias is not None:
            bias += grad_logits.sum(0)
        grad_logits = grad_logits.to(hidden.dtype)
        if weight is not None:
            weight += torch.mm(grad_logits.T, hidden)
        if slopes is None:
            return
        grad_preactivations = slopes.mul_(torch.mm(grad_logits, self._weight))
        if mask is not None:
            grad_preactivations *= mask
        for total, row in ((encoder_out, tile.t), (predictor_out, tile.u)):
            if total is not None:
                total.flatten(0, 1).index_add_(0, tile.b * total.size(1) + row, grad_preactivations)


def joint_rnnt_loss(
    inputs: JointInputs, costs: Tensor, gradients: JointGradients, options: JointOptions
) -> None:
    joiner = _Loss(inputs, options)
    if all(each is None for each in gradients):
        joiner.forward(costs, None)
        return
    lattice = joiner.batch.new_lattice()
    joiner.forward(costs, lattice)
    joiner.backward(lattice, None, gradients)


def joint_rnnt_loss_forward(
    inputs: JointInputs, costs: Tensor, lattice: Tensor, options: JointOptions
) -> None:
    joiner = _Loss(inputs, options)
    joiner.forward(costs, joiner.batch.cells_of(lattice))


def joint_rnnt_loss_backward(
    inputs: JointInputs,
    lattice: Tensor,
    grad_costs: Tensor,
    gradients: JointGradients,
    options: JointOptions,
) -> None:
    joiner = _Loss(inputs, options)
    joiner.backward(joiner.batch.cells_of(lattice), grad_costs, gradients)


def joint_rnnt_align(
    inputs: JointInputs, results: AlignmentResults, options: JointAlignOptions
) -> None:
    of_lattice = AlignOptions(
        blank=options.blank,
        fused_log_softmax=True,
        one_sym_per_frame=options.one_sym_per_frame,
        backend=options.backend,
        durations=options.durations,
        sigma=options.sigma,
    )
    joiner = _Joiner(inputs, Hidden(options.activation, options.alpha, None), of_lattice)
    lattice_passes.bounded_viterbi(joiner.for_host(None), results, of_lattice)
