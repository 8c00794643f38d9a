"""`joint_rnnt_loss`: the stages on rows that are made a tile at a time, once for each pass."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wavetile._calls import lattice_width
from wavetile._declarations import JointInputs, JointOptions, RnntOptions
from wavetile._torch.backend import activations, stages
from wavetile._torch.backend.batch import Batch, Tile
from wavetile._torch.backend.dropout import Dropout

Gradients = Sequence[Tensor | None]


def _zeroed_total(gradient: Tensor) -> Tensor:
    """Where a gradient is summed: contiguous float32, which it often is itself."""
    if gradient.dtype == torch.float32 and gradient.is_contiguous():
        return gradient.zero_()
    return gradient.new_zeros(gradient.shape, dtype=torch.float32)


class _Joiner:
    def __init__(self, inputs: JointInputs, options: JointOptions) -> None:
        self._inputs = inputs
        self._weight: Tensor = inputs.weight
        self._row_length = max(self._weight.shape)
        self._options = options
        self._activation = options.activation, float(options.alpha)
        shared = set(RnntOptions._fields) & set(options._fields)
        self._loss_options = RnntOptions(**{name: getattr(options, name) for name in shared})
        self._dropout = None
        if options.dropout > 0:
            self._dropout = Dropout(float(options.dropout), int(options.seed or 0), *inputs[:2])
        self.batch = Batch(inputs, len(self._weight), options)

    def _sums(self, tile: Tile) -> Tensor:
        sums: Tensor = self._inputs.encoder_out[tile.b, tile.t].float()
        return sums.add_(self._inputs.predictor_out[tile.b, tile.u])

    def _hidden(self, sums: Tensor, factors: Tensor | None) -> Tensor:
        hidden = activations.activate_(sums, *self._activation)
        return hidden if factors is None else hidden.mul_(factors)

    def _logits(self, hidden: Tensor) -> Tensor:
        logits = torch.mm(hidden.to(self._weight.dtype), self._weight.T).float()
        return logits if self._inputs.bias is None else logits.add_(self._inputs.bias)

    def _factors(self, tile: Tile) -> Tensor | None:
        return self._dropout.factors(tile) if self._dropout else None

    def _rows_to_score(self, tile: Tile) -> Tensor:
        hidden = self._hidden(self._sums(tile), self._factors(tile))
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

    def forward(self, costs: Tensor, lattice: Tensor | None) -> None:
        tiles = ((tile, self._rows_to_score(tile)) for tile in self.batch.tiles(self._row_length))
        scored = stages.score(self.batch, tiles, True, lattice)
        skip_below = self._options.skip_below
        threshold = None if skip_below is None else float(skip_below)
        stages.sweep(scored, len(self._weight), costs, lattice, self._loss_options, threshold)

    def backward(self, lattice: Tensor, grad_costs: Tensor | None, gradients: Gradients) -> None:
        scales = stages.gradient_scales(grad_costs, self.batch, self._options.reduction)
        chosen = stages.has_gradient(lattice, scales[self.batch.owners]).nonzero()[:, 0]
        totals = [None if each is None else _zeroed_total(each) for each in gradients]
        for tile in self.batch.tiles(self._row_length, chosen):
            self._add_tile(tile, lattice, scales, totals)
        for gradient, total in zip(gradients, totals, strict=True):
            if gradient is not None and total is not None:
                gradient.copy_(total)

    def _add_tile(self, tile: Tile, lattice: Tensor, scales: Tensor, totals: Gradients) -> None:
        encoder_out, predictor_out, weight, bias = totals
        sums, factors = self._sums(tile), self._factors(tile)
        for_inputs = encoder_out is not None or predictor_out is not None
        slopes = activations.slope(sums, *self._activation) if for_inputs else None
        hidden = self._hidden(sums, factors).to(self._weight.dtype)
        by_logit = stages.spread_(self._logits(hidden), tile, lattice, scales, self._loss_options)
        if bias is not None:
            bias += by_logit.sum(0)
        by_logit = by_logit.to(hidden.dtype)
        if weight is not None:
            weight += torch.mm(by_logit.T, hidden)
        if slopes is None:
            return
        by_sum = slopes.mul_(torch.mm(by_logit, self._weight))
        if factors is not None:
            by_sum *= factors
        for total, row in ((encoder_out, tile.t), (predictor_out, tile.u)):
            if total is not None:
                total.flatten(0, 1).index_add_(0, tile.b * total.size(1) + row, by_sum)


def joint_loss(
    inputs: JointInputs, costs: Tensor, gradients: Gradients, options: JointOptions
) -> None:
    joiner = _Joiner(inputs, options)
    if all(each is None for each in gradients):
        joiner.forward(costs, None)
        return
    lattice = costs.new_empty(joiner.batch.nodes, lattice_width(options.durations))
    joiner.forward(costs, lattice)
    joiner.backward(lattice, None, gradients)


def joint_forward(
    inputs: JointInputs, costs: Tensor, lattice: Tensor, options: JointOptions
) -> None:
    joiner = _Joiner(inputs, options)
    joiner.forward(costs, stages.nodes_of(lattice.zero_(), joiner.batch))


def joint_backward(
    inputs: JointInputs,
    lattice: Tensor,
    grad_costs: Tensor,
    gradients: Gradients,
    options: JointOptions,
) -> None:
    joiner = _Joiner(inputs, options)
    joiner.backward(stages.nodes_of(lattice, joiner.batch), grad_costs, gradients)
