"""A batch's cells without its padding, numbered by utterance, frame and position, and in tiles."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from wavetile._declarations import (
    AlignOptions,
    JointInputs,
    RnntInputs,
    RnntOptions,
    duration_count,
)
from wavetile._native import RNNT_LATTICE_WIDTH

# The float32 elements in a tile's widest tensor. On a CPU a few such tensors stay in the caches.
# Elsewhere a tile's work must outlast the dozens of launches that it costs.
_CPU_TILE_ELEMENTS = 1 << 19
_DEVICE_TILE_ELEMENTS = 1 << 24
# With fewer, a product would spend its time reading the weight.
_LEAST_TILE_ROWS = 128


def tile_slices(
    rows: int, row_length: int, device: torch.device, least_rows: int = _LEAST_TILE_ROWS
) -> Iterator[slice]:
    elements = _CPU_TILE_ELEMENTS if device.type == "cpu" else _DEVICE_TILE_ELEMENTS
    size = max(least_rows, elements // row_length)
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


@dataclass(frozen=True)
class Tile:
    """Some cells. The tensors are on the device."""

    cells: slice | Tensor
    """Indexes anything that has an entry for each cell of the batch."""
    b: Tensor
    t: Tensor
    u: Tensor
    classes: Tensor
    """[cells, 2]: the label's and the blank's. Without a label, both are the blank's."""


class Batch:
    """The transcripts of `inputs` are on the host, and have been checked."""

    def __init__(
        self,
        inputs: RnntInputs | JointInputs,
        row_length: int,
        options: RnntOptions | AlignOptions,
    ) -> None:
        self.durations = duration_count(options.durations)
        self.classes = row_length
        self.tokens = row_length - self.durations
        """A row has the tokens' classes, and then the durations'."""
        self.device: torch.device = inputs[0].device
        self.frames: Tensor = inputs.logit_lengths.long()
        self.labels: Tensor = inputs.target_lengths.long()
        self.blank = int(options.blank) % self.tokens
        width = int(self.labels.max()) if len(self.labels) else 0
        is_label = torch.arange(width + 1, device="cpu") < self.labels[:, None]
        self.targets = torch.full(is_label.shape, self.blank, device="cpu")
        """[B, U+1], with the blank wherever there is no label."""
        self.targets[is_label] = inputs.targets[:, :width][is_label[:, :-1]].long()

        counts = self.frames * (self.labels + 1)
        self.cells = int(counts.sum())
        self.owners = torch.repeat_interleave(counts.int().to(self.device), output_size=self.cells)
        """Each cell's utterance."""
        tables = counts.cumsum(0) - counts, self.labels + 1, self.targets
        self._starts, self._widths, self._targets = (each.to(self.device) for each in tables)

    def new_lattice(self) -> Tensor:
        width = RNNT_LATTICE_WIDTH + self.durations
        return torch.empty(self.cells, width, dtype=torch.float32, device=self.device)

    def cells_of(self, lattice: Tensor) -> Tensor:
        """The cells are packed at the start of a caller's lattice, whatever its shape."""
        return lattice.flatten(0, -2)[: self.cells]

    def tiles(self, row_length: int, chosen: Tensor | None = None) -> Iterator[Tile]:
        """All the cells, or those whose numbers are `chosen`."""
        count = self.cells if chosen is None else len(chosen)
        for part in tile_slices(count, row_length, self.device):
            if chosen is None:
                yield self._tile(part, torch.arange(part.start, part.stop, device=self.device))
            else:
                yield self._tile(chosen[part], chosen[part])

    def _tile(self, cells: slice | Tensor, numbers: Tensor) -> Tile:
        b = self.owners[cells].long()
        within, widths = numbers - self._starts[b], self._widths[b]
        t = within // widths
        u = within - t * widths
        return Tile(cells, b, t, u, self.arc_classes(b, u))

    def arc_classes(self, b: Tensor, u: Tensor) -> Tensor:
        """As in Tile."""
        labels = self._targets[b, u]
        return torch.stack([labels, torch.full_like(labels, self.blank)], 1)
