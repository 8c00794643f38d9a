"""The checks of k2's arguments. They read the indices, and so wait for a device, as k2's do."""

import math
from dataclasses import dataclass
from typing import NoReturn

import torch
from torch import Tensor

from wavetile._arguments import real, refuse_type
from wavetile._native import ArgumentError
from wavetile._torch.checks import check_memory
from wavetile._torch.private import unwrapped

FLOATS = torch.float32, torch.float16, torch.bfloat16
INDICES = torch.int64, torch.int32


@dataclass(frozen=True)
class Checker:
    operator: str

    def fail(self, reason: str) -> NoReturn:
        raise ArgumentError(f"{self.operator}: {reason}")

    def tensor(
        self, name: str, value: object, dtypes: tuple[torch.dtype, ...] | None, **axes: int | None
    ) -> torch.Size:
        """Return its shape. An axis of None may have any size."""
        if not isinstance(value, Tensor):
            refuse_type(self.operator, name, value, "a PyTorch tensor")
        check_memory(self.operator, name, value)
        if dtypes and value.dtype not in dtypes:
            self.fail(f"{name} has dtype {value.dtype}; it must be {' or '.join(map(str, dtypes))}")
        sizes = zip(axes.values(), value.shape, strict=False)
        if value.dim() != len(axes) or any(wanted not in (None, size) for wanted, size in sizes):
            wanted = (axis if size is None else f"{axis} = {size}" for axis, size in axes.items())
            self.fail(f"{name} has shape {list(value.shape)}; it must be [{', '.join(wanted)}]")
        return value.shape

    def same_device(self, name: str, tensor: Tensor, model_name: str, model: Tensor) -> None:
        if tensor.device != model.device:
            self.fail(
                f"{name} is on {tensor.device}; it must be on {model.device}, like {model_name}"
            )

    def word(self, name: str, value: object, *choices: str) -> None:
        if value not in choices:
            self.fail(f"{name} should be one of {', '.join(choices)}; it is {value!r}")

    def finite(self, name: str, value: object) -> float:
        number = real(self.operator, name, value)
        if not math.isfinite(number):
            self.fail(f"{name} is {number}; it must be finite")
        return number

    def none_of(self, name: str, values: Tensor, is_bad: Tensor, rule: str) -> None:
        """`is_bad` covers the first axes of `values`."""
        found = unwrapped(is_bad)
        if not found.any():
            return
        if found.dim() > is_bad.dim():
            self.fail(f"{name} is wrong in one of vmap's examples; {rule}")
        # Under torch.func, PyTorch 2.8 refuses `tolist`.
        place = [*map(int, is_bad.nonzero()[0])]
        value = values[tuple(place)]
        self.fail(f"{name}{place} is {[*map(int, value)] if value.dim() else int(value)}; {rule}")

    def lengths(
        self, boundary: Tensor | None, size: int, frames: int, labels: int
    ) -> tuple[Tensor, Tensor]:
        """Each utterance's frames and labels, on the host."""
        if boundary is None:
            boundary = torch.tensor([0, 0, labels, frames], device="cpu").expand(size, 4)
        self.tensor("boundary", boundary, INDICES, B=size, ends=4)
        given = boundary.cpu().long()
        self.none_of("boundary", given, (given[:, :2] != 0).any(1), "it must start with 0, 0")
        ends, last_frames = given[:, 2], given[:, 3]
        self.none_of(
            "boundary",
            given,
            (ends < 0) | (ends > labels) | (last_frames < 1) | (last_frames > frames),
            f"it must end with from 0 to {labels} labels, and from 1 to {frames} frames",
        )
        return last_frames, ends

    def ranges(
        self, ranges: Tensor, size: int, frames: int, width: int | None, labels: int
    ) -> None:
        self.tensor("ranges", ranges, INDICES, B=size, T=frames, s_range=width)
        given = ranges.cpu()
        is_bad = ((given < 0) | (given > labels)).any(2) | (given.diff() != 1).any(2)
        self.none_of(
            "ranges", given, is_bad, f"it must be consecutive positions from 0 to {labels}"
        )
