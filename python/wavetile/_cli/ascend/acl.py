"""CANN's C interface through ctypes, so that checking a device needs no PyTorch."""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from ctypes import CDLL, byref, c_char_p, c_float, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wavetile._cli.ascend.package import PREFIX
from wavetile._cli.errors import CommandError
from wavetile._frameworks import NumpyArray

_DATA_TYPES = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 6,
    "bfloat16": 27,
}
_FORMAT_ND = 2
_HUGE_PAGES_FIRST = 0
_TO_DEVICE, _TO_HOST = 1, 2
# How aclnn takes each kind of attribute.
_ATTRIBUTE_TYPES: dict[type, Any] = {bool: ctypes.c_bool, int: c_int64, float: ctypes.c_double}


class Tensor(NamedTuple):
    handle: c_void_p
    memory: c_void_p
    host_array: NumpyArray
    """The array that was copied to the device."""


class Operator(NamedTuple):
    """An aclnn operator's two phases: GetWorkspaceSize, and the launch."""

    prepare: Any
    launch: Any


def _find(library: CDLL, name: str) -> Operator:
    return Operator(library[f"aclnn{name}GetWorkspaceSize"], library[f"aclnn{name}"])


def _as_argument(value: object) -> Any:
    if isinstance(value, Tensor):
        return value.handle
    return _ATTRIBUTE_TYPES[type(value)](value) if type(value) in _ATTRIBUTE_TYPES else value


def _integers(values: Sequence[int]) -> Any:
    return (c_int64 * len(values))(*values)


class Device:
    """The first NPU, with the package that ASCEND_CUSTOM_OPP_PATH names."""

    def __init__(self) -> None:
        self._runtime, self._base = CDLL("libascendcl.so"), CDLL("libnnopbase.so")
        self._package = CDLL(f"{os.environ['ASCEND_CUSTOM_OPP_PATH']}/op_api/lib/libcust_opapi.so")
        self._runtime.aclGetRecentErrMsg.restype = self._runtime.aclrtGetSocName.restype = c_char_p
        self._base.aclCreateTensor.restype = c_void_p
        self._stream = c_void_p()
        self._cleanup = ExitStack()

    def __enter__(self) -> "Device":
        self._call("aclInit", None)
        self._cleanup.callback(self._runtime.aclFinalize)
        self._call("aclrtSetDevice", 0)
        self._cleanup.callback(self._runtime.aclrtResetDevice, 0)
        self._call("aclrtCreateStream", byref(self._stream))
        self._cleanup.callback(self._runtime.aclrtDestroyStream, self._stream)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def chip(self) -> str:
        return str(self._runtime.aclrtGetSocName().decode())

    @contextmanager
    def scope(self) -> Iterator[None]:
        """On leaving it, the tensors and memory that were allocated inside it are freed."""
        outer, self._cleanup = self._cleanup, ExitStack()
        try:
            yield
        finally:
            self._cleanup.close()
            self._cleanup = outer

    def ours(self, name: str) -> Operator:
        return _find(self._package, PREFIX + name)

    def built_in(self, name: str) -> Operator | None:
        for path in sorted(Path(os.environ["ASCEND_HOME_PATH"], "lib64").glob("libopapi*.so")):
            try:
                return _find(CDLL(str(path)), name)
            except (AttributeError, OSError):
                continue
        return None

    def send(self, array: NumpyArray) -> Tensor:
        """Copy `array` to the device. It must be in C or Fortran order, and stays in that order."""
        memory = self._allocate(array.nbytes)
        self._copy(memory, c_void_p(array.ctypes.data), array.nbytes, _TO_DEVICE)
        stored = array.shape if array.flags.c_contiguous else array.shape[::-1]
        handle = c_void_p(
            self._base.aclCreateTensor(
                _integers(array.shape),
                c_uint64(array.ndim),
                _DATA_TYPES[array.dtype.name],
                _integers([stride // array.itemsize for stride in array.strides]),
                c_int64(0),
                _FORMAT_ND,
                _integers(stored),
                c_uint64(array.ndim),
                memory,
            )
        )
        self._cleanup.callback(self._base.aclDestroyTensor, handle)
        return Tensor(handle, memory, array)

    def fetch(self, tensor: Tensor) -> NumpyArray:
        array = np.empty_like(tensor.host_array)
        self._copy(c_void_p(array.ctypes.data), tensor.memory, array.nbytes, _TO_HOST)
        return array

    def run(self, operator: Operator, *arguments: object) -> None:
        self._prepare(operator, arguments, 1)()
        self._call("aclrtSynchronizeStream", self._stream)

    def microseconds(self, operator: Operator, *arguments: object, launches: int) -> float:
        """The mean time of `launches` launches in a row, by the device's clock."""
        self.run(operator, *arguments)  # The first launch loads the kernel.
        launch_all = self._prepare(operator, arguments, launches)
        start, end = c_void_p(), c_void_p()
        for event in (start, end):
            self._call("aclrtCreateEvent", byref(event))
            self._cleanup.callback(self._runtime.aclrtDestroyEvent, event)
        self._call("aclrtRecordEvent", start, self._stream)
        launch_all()
        self._call("aclrtRecordEvent", end, self._stream)
        self._call("aclrtSynchronizeStream", self._stream)
        milliseconds = c_float()
        self._call("aclrtEventElapsedTime", byref(milliseconds), start, end)
        return 1e3 * milliseconds.value / launches

    def _prepare(
        self, operator: Operator, arguments: Sequence[object], launches: int
    ) -> Callable[[], None]:
        """Return a function that makes the launches.

        Each gets its own executor, since not every built-in operator's can be made repeatable.
        """
        size = c_uint64()
        executors = [c_void_p() for _ in range(launches)]
        for executor in executors:
            self._require(
                operator.prepare, *map(_as_argument, arguments), byref(size), byref(executor)
            )
        workspace = self._allocate(size.value)

        def launch_all() -> None:
            for executor in executors:
                self._require(operator.launch, workspace, size, executor, self._stream)

        return launch_all

    def _allocate(self, size: int) -> c_void_p:
        memory = c_void_p()
        if size > 0:
            self._call("aclrtMalloc", byref(memory), c_size_t(size), _HUGE_PAGES_FIRST)
            self._cleanup.callback(self._runtime.aclrtFree, memory)
        return memory

    def _copy(self, target: c_void_p, source: c_void_p, size: int, direction: int) -> None:
        if size > 0:
            self._call("aclrtMemcpy", target, c_size_t(size), source, c_size_t(size), direction)

    def _call(self, name: str, *arguments: object) -> None:
        self._require(self._runtime[name], *arguments)

    def _require(self, function: Any, *arguments: object) -> None:
        if status := function(*arguments):
            reason = (self._runtime.aclGetRecentErrMsg() or b"").decode(errors="replace")
            raise CommandError(f"{function.__name__} gave status {status}: {reason}")
