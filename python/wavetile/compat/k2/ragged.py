"""k2's ragged tensors, as far as a batch of transcripts needs them: they have two axes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from wavetile._native import ArgumentError
from wavetile.compat._absent import absent_names

if not TYPE_CHECKING:
    __getattr__ = absent_names("k2.ragged")


class RaggedShape:
    """Where each row starts, and then where the last ends. Those stay on the host."""

    num_axes = 2

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self._splits, self.device = [0, *accumulate(lengths)], device

    @property
    def dim0(self) -> int:
        return len(self._splits) - 1

    def row_splits(self, axis: int) -> Tensor:
        if axis != 1:
            raise ArgumentError(f"row_splits: axis is {axis}; with two axes it must be 1")
        return torch.tensor(self._splits, dtype=torch.int32, device=self.device)

    def tot_size(self, axis: int) -> int:
        return (self.dim0, self._splits[-1])[axis]


class RaggedTensor:
    """Rows of different lengths, from a list of lists of numbers or from a matrix.

    They stay on the host until `pad` or `values` asks for a tensor, so nothing waits for a device.
    """

    num_axes = 2

    def __init__(
        self,
        data: Sequence[Sequence[float]] | Tensor,
        dtype: torch.dtype | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        rows: Any = data
        if isinstance(data, Tensor):
            rows, dtype, device = data.tolist(), data.dtype, data.device
        if not isinstance(rows, list | tuple) or not all(
            isinstance(row, list | tuple) and all(isinstance(x, int | float) for x in row)
            for row in rows
        ):
            raise NotImplementedError(
                "wavetile's stand-in for k2 has k2.RaggedTensor only for a list of lists of "
                "numbers, or a matrix; install k2 for more"
            )
        self._rows = [list(row) for row in rows]
        has_floats = any(isinstance(x, float) for x in chain(*self._rows))
        self.dtype = dtype or (torch.float32 if has_floats else torch.int32)
        self.device = torch.empty(0, device=device).device  # It then has an index.

    def __repr__(self) -> str:
        return f"RaggedTensor({self._rows}, dtype={self.dtype})"

    @property
    def dim0(self) -> int:
        return len(self._rows)

    @property
    def shape(self) -> RaggedShape:
        return RaggedShape([len(row) for row in self._rows], self.device)

    @property
    def values(self) -> Tensor:
        return torch.tensor([*chain(*self._rows)], dtype=self.dtype, device=self.device)

    def tot_size(self, axis: int) -> int:
        return self.shape.tot_size(axis)

    def numel(self) -> int:
        return self.tot_size(1)

    def tolist(self) -> list[list[Any]]:
        return [list(row) for row in self._rows]

    def to(self, device_or_dtype: torch.device | str | torch.dtype) -> RaggedTensor:
        if isinstance(device_or_dtype, torch.dtype):
            return RaggedTensor(self._rows, device_or_dtype, self.device)
        return RaggedTensor(self._rows, self.dtype, device_or_dtype)

    def pad(self, mode: str, padding_value: float) -> Tensor:
        """A matrix. With "replicate", a row that is not empty is padded with its last value."""
        if mode not in ("constant", "replicate"):
            raise ArgumentError(f"pad: mode should be 'constant' or 'replicate'; it is {mode!r}")
        width = max(map(len, self._rows), default=0)
        padded = [
            row + [row[-1] if row and mode == "replicate" else padding_value] * (width - len(row))
            for row in self._rows
        ]
        return torch.tensor(padded, dtype=self.dtype, device=self.device).view(self.dim0, width)


def cat(srcs: Sequence[RaggedTensor], axis: int) -> RaggedTensor:
    """Along axis 0 the rows follow each other. Along axis 1 each row is joined with its peers."""
    tables = [each.tolist() for each in srcs]
    if axis == 0:
        rows = [*chain(*tables)]
    elif axis == 1 and all(len(first) == len(second) for first, second in pairwise(tables)):
        rows = [[*chain(*peers)] for peers in zip(*tables, strict=True)]
    else:
        raise ArgumentError(f"cat: axis is {axis}; it must be 0, or 1 with equally many rows")
    return RaggedTensor(rows, srcs[0].dtype, srcs[0].device)
