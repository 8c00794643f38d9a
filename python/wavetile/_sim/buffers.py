"""Lays out a kernel's arguments in device memory."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavetile._frameworks import NumpyArray
from wavetile._sim.process import Process

NULL = -1


@dataclass(frozen=True)
class _Buffer:
    name: str
    array: NumpyArray
    has_contents: bool
    is_result: bool
    must_be_whole: bool
    members: list[int]


class Buffers:
    """Each is known by its number."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._all: list[_Buffer] = []

    def add(
        self,
        name: str,
        array: NumpyArray,
        *,
        has_contents: bool = True,
        is_result: bool = False,
        must_be_whole: bool = True,
        members: Sequence[int] = (),
    ) -> int:
        number = len(self._all)
        self._all.append(
            _Buffer(name, array, has_contents, is_result, must_be_whole, list(members))
        )
        if has_contents:
            (self._process.folder / str(number)).write_bytes(array.tobytes())
        return number

    def add_list(self, name: str, members: Sequence[int]) -> int:
        """The table that ascendc/kernel/tensor_list.h reads. The launch fills in its addresses."""
        words = []
        for index, member in enumerate(members):
            shape = self._all[member].array.shape
            words += [len(shape) | (index or len(members)) << 32, *(shape or [0xFFFFFFFF])]
        table = struct.pack(f"{1 + len(words)}Q{8 * len(members)}x", 8 * (1 + len(words)), *words)
        return self.add(name, np.frombuffer(table, np.uint8), members=members)

    def described(self) -> list[tuple[object, ...]]:
        return [
            (
                each.name,
                each.array.nbytes,
                each.array.itemsize,
                each.has_contents,
                each.is_result,
                each.must_be_whole,
                each.members,
            )
            for each in self._all
        ]

    def result(self, number: int) -> NumpyArray:
        like = self._all[number].array
        return np.fromfile(self._process.folder / str(number), like.dtype).reshape(like.shape)
