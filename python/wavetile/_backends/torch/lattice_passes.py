"""The passes over the lattice, which run on the host in float64. The logits stay on the device."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from wavetile import _native
from wavetile._backends.native import CPU
from wavetile._backends.torch import rows
from wavetile._backends.torch.batch import Batch
from wavetile._backends.torch.bounds import Bounds
from wavetile._declarations import (
    AlignmentResults,
    AlignOptions,
    ArcInputs,
    LatticeInputs,
    LatticeOptions,
    RnntOptions,
)

_Returned = TypeVar("_Returned")


class RemoteJoiner:
    """The C++ struct of this name, in remote_joiner.h, is made from its attributes.

    Its tensors are on the host, and only the part of each that is used takes up memory.

    `score` takes the numbers of some cells, and returns what `find_arcs` does for them.
    """

    def __init__(
        self, batch: Batch, bound: Callable[[], Bounds], score: Callable[[Tensor], Tensor]
    ) -> None:
        self.batch = batch
        self._bound, self._score = bound, score
        self.arcs = torch.empty(batch.cells, 2 + batch.durations, dtype=torch.float32, device="cpu")
        self.hidden_norms = self.arcs.new_empty(batch.cells)
        self.cells = self.arcs.new_empty(batch.cells, dtype=torch.int64)

    def first_cells(self, count: int) -> Tensor:
        return self.cells[:count].to(self.batch.device)

    def bound(self) -> tuple[int, float, float]:
        """Returns the arguments of a LogitError."""
        bounds = self._bound()
        self.arcs.copy_(bounds.logits)
        self.hidden_norms.copy_(bounds.hidden_norms)
        row_norm, bias = bounds.layer.cpu().tolist()
        return bounds.features, row_norm, bias

    def score(self, count: int) -> None:
        self.arcs[:count] = self._score(self.first_cells(count))


def _on_host(results: Tensor | None) -> Tensor | None:
    return None if results is None else torch.empty_like(results, device="cpu")


def _arc_inputs(batch: Batch, arcs: Tensor, width: int | None = None) -> ArcInputs:
    """An aligner's results are as wide as the caller's targets, so it gives that `width`."""
    padding = 0 if width is None else width - batch.targets.size(1)
    targets = torch.nn.functional.pad(batch.targets, (0, padding))
    return ArcInputs(arcs.cpu(), targets, batch.frames, batch.labels)


def _fill_from_host(
    results: tuple[Any, ...], fill: Callable[[tuple[Any, ...]], _Returned]
) -> _Returned:
    on_host = tuple(map(_on_host, results))
    returned = fill(on_host)
    for result, found in zip(results, on_host, strict=True):
        if result is not None:
            result.copy_(found)
    return returned


def forward_backward(
    batch: Batch,
    arcs: Tensor,
    costs: Tensor,
    lattice: Tensor | None,
    skip_below: float | None,
    options: RnntOptions,
) -> None:
    """Fill `costs`, and turn the softmaxes that `find_arcs` left in `lattice` into gradients."""
    given, gradients = (_arc_inputs(batch, arcs), batch.classes), _on_host(lattice)
    _fill_from_host(
        (costs,),
        lambda found: _native.forward_backward(*given, found[0], gradients, skip_below, options),
    )
    if lattice is not None and gradients is not None:
        rows.save_gradients(lattice, slice(None), gradients)


def bounded_forward_backward(
    joiner: RemoteJoiner,
    costs: Tensor,
    lattice: Tensor | None,
    skip_below: float | None,
    options: RnntOptions,
) -> None:
    """The same, for only the cells that it has the joiner score."""
    given = _arc_inputs(joiner.batch, joiner.arcs), joiner.batch.classes, joiner
    gradients = _on_host(lattice)
    count = _fill_from_host(
        (costs,),
        lambda found: _native.bounded_forward_backward(
            *given, found[0], gradients, skip_below, options
        ),
    )
    if lattice is not None and gradients is not None:
        rows.save_gradients(lattice, joiner.first_cells(count), gradients[:count])


def viterbi(
    batch: Batch, arcs: Tensor, frames: Tensor, posteriors: Tensor, options: AlignOptions
) -> None:
    inputs = _arc_inputs(batch, arcs, frames.size(1))
    _fill_from_host(
        (frames, posteriors),
        lambda found: _native.viterbi(inputs, batch.classes, found[0], found[1], options),
    )


def bounded_viterbi(joiner: RemoteJoiner, results: AlignmentResults, options: AlignOptions) -> None:
    inputs = _arc_inputs(joiner.batch, joiner.arcs, results[0].size(1))
    _fill_from_host(
        results,
        lambda found: _native.bounded_viterbi(inputs, joiner.batch.classes, joiner, found, options),
    )


def lattice_loss(
    inputs: LatticeInputs, costs: Tensor, grad: Tensor | None, options: LatticeOptions
) -> None:
    on_host = inputs._replace(scores=inputs.scores.cpu())
    _fill_from_host(
        (costs, grad), lambda found: CPU.lattice_loss(on_host, found[0], found[1], options)
    )
