"""Lays out a kernel's arguments in device memory."""

import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wavetile._frameworks import NumpyArray

# In place of a buffer's index, for an argument that is a null pointer.
NULL = -1


class Buffers:
    """The buffers of one launch. Each has an index, and a file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arrays: list[NumpyArray] = []
        self.descriptions: list[dict[str, object]] = []
        """Each is a BufferDescription of the protocol."""

    def _path(self, index: int) -> Path:
        return self._folder / f"buffer_{index}.bin"

    def add(
        self,
        name: str,
        array: NumpyArray,
        *,
        has_contents: bool = True,
        is_result: bool = False,
        has_first_values: bool = False,
        shape_row: int = -1,
        members: Sequence[int] = (),
    ) -> int:
        """Return its index. Without `has_contents`, `array` gives only its shape and dtype."""
        index = len(self._arrays)
        self._arrays.append(array)
        self.descriptions.append(
            {
                "name": name,
                "file": self._path(index).name,
                "bytes": array.nbytes,
                "element_bytes": array.itemsize,
                "has_contents": has_contents,
                "is_result": is_result,
                "has_first_values": has_first_values,
                "shape_row": shape_row,
                "members": list(members),
            }
        )
        if has_contents:
            self._path(index).write_bytes(array.tobytes())
        return index

    def add_list(self, name: str, members: Sequence[int]) -> int:
        """Add the table that ascendc/kernel/tensor_list.h reads for a list of tensors.

        It ends with room for the members' addresses, which only the kernel's process knows.
        """
        words = []
        for index, member in enumerate(members):
            shape = self._arrays[member].shape
            words += [len(shape) | (index or len(members)) << 32, *(shape or [0xFFFFFFFF])]
        table = struct.pack(f"{1 + len(words)}Q{8 * len(members)}x", 8 * (1 + len(words)), *words)
        return self.add(name, np.frombuffer(table, np.uint8), members=members)

    def result(self, index: int) -> NumpyArray:
        like = self._arrays[index]
        return np.fromfile(f"{self._path(index)}.result", like.dtype).reshape(like.shape)
