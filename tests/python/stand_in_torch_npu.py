"""As much of torch_npu as the ascend back end uses, over the stand-in device and tests/ascend/cann.

Its tensors are in the simulator's memory. Like torch_npu it has a task queue, which must be handed
to the stream before a kernel of ours is launched.
"""

import ctypes
import sys
import weakref
from contextlib import nullcontext
from types import ModuleType

import torch

from stand_in_device import OnNpu, StandIn, aten

ND, FRACTAL_NZ = 2, 29


class Record(ctypes.Structure):
    """StandInRecord."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int32),
        ("launches", ctypes.c_int32),
        ("waits", ctypes.c_int32),
        ("is_capturing", ctypes.c_bool),
    )


CANN = ctypes.CDLL("libascendcl.so")
CANN.stand_in_record.restype = ctypes.POINTER(Record)
CANN.stand_in_allocate.restype = ctypes.c_void_p
RECORD = CANN.stand_in_record().contents
BLOCKS = weakref.WeakValueDictionary()


def in_device_memory(values):
    storage = values.untyped_storage()
    size = storage.nbytes()
    if size == 0 or storage.data_ptr() in BLOCKS:
        return values
    address = CANN.stand_in_allocate(ctypes.c_void_p(storage.data_ptr()), ctypes.c_size_t(size))
    block = BLOCKS[address] = (ctypes.c_uint8 * size).from_address(address)
    weakref.finalize(block, CANN.aclrtFree, ctypes.c_void_p(address))
    moved = torch.frombuffer(block, dtype=torch.uint8).untyped_storage()
    return values.new_empty(0).set_(moved, values.storage_offset(), values.shape, values.stride())


def data_ptr(tensor):
    assert tensor.format_ == ND, "memory in a private format does not follow the strides"
    return tensor.values_.data_ptr()


def npu_format_cast(tensor, wanted):
    copy = tensor.clone()
    copy.format_ = wanted
    return copy


class Stream:
    handle = 0x1234
    # How many kernels had been launched when the oldest task in the queue was made.
    queued_at = None

    @property
    def npu_stream(self):
        queued_at, self.queued_at = self.queued_at, None
        assert queued_at in (None, RECORD.launches), "a kernel overtook the task queue"
        return self.handle


STREAM = Stream()


class TorchNpu(StandIn):
    def __init__(self):
        super().__init__()
        self.pinned = weakref.WeakValueDictionary()

    def note(self, function, arguments, options):
        if STREAM.queued_at is None:
            STREAM.queued_at = RECORD.launches
        if function is aten._to_copy.default and not isinstance(arguments[0], OnNpu):
            is_pinned = arguments[0].data_ptr() in self.pinned
            RECORD.waits += not (is_pinned and options.get("non_blocking"))

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        if not (options or {}).get("pin_memory"):
            return super().__torch_dispatch__(function, types, arguments, options)
        result = function(*arguments, **{**options, "pin_memory": False})
        self.pinned[result.data_ptr()] = result.untyped_storage()
        return result


OnNpu.format_, OnNpu.data_ptr, OnNpu.place = ND, data_ptr, staticmethod(in_device_memory)
torch.npu.device = lambda _: nullcontext()
torch.npu.current_stream = lambda _: STREAM
torch.npu.is_current_stream_capturing = lambda: RECORD.is_capturing
sys.modules["torch_npu"] = module = ModuleType("torch_npu")
module.get_npu_format, module.npu_format_cast = lambda tensor: tensor.format_, npu_format_cast
