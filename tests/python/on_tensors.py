"""Lets the contract tests, which are written on arrays, call a back end that takes only tensors."""

import os

import ml_dtypes
import numpy as np
import pytest
import torch

# One of PyTorch's devices, or "stand-in" for that of stand_in_device.py.
DEVICE = os.environ.get("WAVETILE_TEST_DEVICE", "cpu")
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
WRITTEN = {"sigmoid_": (0, "x")}


def tensor_of(array, is_written):
    """On the array's own memory, unless PyTorch has no such strides."""
    is_plain = type(array) is np.ndarray and array.dtype.isnative and array.flags.aligned
    is_numeric = is_plain and (array.dtype.kind in "fiubc" or array.dtype == BFLOAT16)
    if not is_numeric or (is_written and not array.flags.writeable):
        pytest.skip("a tensor cannot be like this array")
    if min(array.strides, default=0) < 0:
        array = array.copy()
    if not array.flags.writeable:
        interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
        holder = type("Writable", (), {"__array_interface__": interface, "array": array})
        array = np.asarray(holder()).view(array.dtype)
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def on_device(tensor):
    if DEVICE != "stand-in":
        return tensor.to(DEVICE)
    from stand_in_device import OnNpu

    if tensor.dtype == torch.float64:
        pytest.skip("the device has no float64")
    return OnNpu(tensor)  # A copy would lose the strides.


def array_of(tensor):
    tensor = tensor.cpu()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(BFLOAT16)
    return tensor.numpy()


def on_tensors(function, moves_indices):
    """A back end that never waits for its device checks only the indices that stay on the host."""

    def placed(array, is_written):
        tensor = tensor_of(array, is_written)
        stays = not moves_indices and "rnnt" in function.__name__ and array.dtype.kind == "i"
        return tensor if stays and array.ndim <= 2 else on_device(tensor)

    def call(*arguments, **options):
        given = {**dict(enumerate(arguments)), **options}
        if any(isinstance(each, torch.Tensor) for each in given.values()):
            return function(*arguments, **options)
        written = WRITTEN.get(function.__name__, ("out",))
        tensors = {}
        for key, value in given.items():
            if isinstance(value, np.ndarray):
                tensors.setdefault(id(value), (value, placed(value, key in written)))
        passed = {key: tensors.get(id(value), (None, value))[1] for key, value in given.items()}
        if isinstance(passed.get("out_dtype"), np.dtype):
            passed["out_dtype"] = getattr(torch, passed["out_dtype"].name)
        positional = [passed.pop(place) for place in range(len(arguments))]
        results = function(*positional, **passed)
        arrays = {id(tensor): array for array, tensor in tensors.values()}

        def back(result):
            if isinstance(result, tuple):
                return tuple(map(back, result))
            if id(result) in arrays:
                arrays[id(result)][...] = array_of(result)
                return arrays[id(result)]
            return None if result is None else array_of(result)

        return back(results)

    return call
