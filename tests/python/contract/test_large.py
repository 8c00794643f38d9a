"""Offsets past 2^31 and 2^32. Zeros that are only read take no memory."""

import gc

import numpy as np
import pytest

from support import BACKENDS, Operators, assert_same_bits

pytestmark = pytest.mark.slow
each_power = pytest.mark.parametrize("power", [31, 32])
# tests/ascend/aclnn has a sparse case for the simulator.
UNSIMULATED = [name for name in BACKENDS if "ascend" not in name]


@pytest.fixture(scope="module", params=UNSIMULATED)
def ops(request):
    return Operators(request.param)


@pytest.fixture(scope="module", params=[name for name in UNSIMULATED if name != "torch"])
def kernels(request):
    """The torch back end hands these whole to PyTorch, in float32 copies that would not fit."""
    return Operators(request.param)


@pytest.fixture(autouse=True)
def free_earlier_arrays():
    """on_tensors.py leaves its arguments in a cycle."""
    gc.collect()


def marks(size):
    """Places at the ends, and on each side of where a 32-bit offset would wrap."""
    return [each for each in (0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, size - 1) if each < size]


@each_power
def test_sigmoid(ops, power):
    x = np.full(2**power + 37, 9, np.int8)
    x[marks(x.size)] = 8
    ops.sigmoid_(x)
    assert not x[marks(x.size)].any()
    assert (x.max(), np.count_nonzero(x)) == (1, x.size - len(marks(x.size)))


@each_power
def test_asin_grad(kernels, power):
    y = np.zeros(2**power + 37, np.float16)
    y[marks(y.size)] = 0.6
    kernels.asin_grad(y, np.broadcast_to(np.float16(4), y.shape), out=y)
    assert (y[marks(y.size)] == 5).all()
    y[marks(y.size)] = 4
    bits = y.view(np.uint16)
    assert bits.min() == bits.max() == np.float16(4).view(np.uint16)


@pytest.mark.parametrize("large", ["a", "b", "b transposed"])
def test_matmul_with_a_large_factor(kernels, large):
    lines = 2**20 + 8
    factor = (
        np.zeros((4096, lines), np.float16).T
        if large == "b"
        else np.zeros((lines, 4096), np.float16)
    )
    marked = [0, 2**19, 2**20, lines - 1]
    factor[marked, -1] = 1, 2, 3, 4
    ones = np.ones((4096, 8), np.float16)
    result = kernels.matmul(factor, ones) if large == "a" else kernels.matmul(ones.T, factor.T).T
    np.testing.assert_array_equal(result[marked], np.arange(1, 5).repeat(8).reshape(4, 8))
    assert np.count_nonzero(result) == 32


def test_matmul_with_a_large_result(kernels):
    sides = [np.arange(size, dtype=np.float32) % 251 for size in (2**16 + 1, 2**15 + 1)]
    result = kernels.matmul(sides[0][:, None], sides[1][None])
    for row in (0, 2**15, 2**16 - 2, 2**16):
        np.testing.assert_array_equal(result[row], sides[0][row] * sides[1])


@pytest.mark.parametrize("batch", [33, 65])
def test_rnnt_loss(ops, batch):
    logits = np.zeros((batch, 256, 64, 4096), np.float16)
    indices = np.ones((batch, 63), np.int32), np.full(batch, 256), np.full(batch, 63)
    costs, grad = ops.rnnt_loss_and_grad(logits, *indices, 0, reduction="none", out=logits)
    np.testing.assert_allclose(costs, 2497.956, atol=1e-3)
    assert grad[0].any()
    assert_same_bits(grad[-1], grad[0])
