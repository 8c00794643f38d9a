import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import (
    FLOATS,
    Embedded,
    assert_same_bits,
    each_float,
    each_half,
    every_value,
    normal,
    seeds,
    shapes,
)
from wavetile import _reference as reference


def assert_within_contract(z, y, dy):
    assert (z.dtype, z.shape) == (y.dtype, y.shape)
    error = reference.ulp_error(z, reference.asin_grad(y, dy))
    assert error.max(initial=0) <= reference.ulp_bound(y.dtype)


def random_inputs(rng, shape, dtype):
    return np.asarray(rng.uniform(-1, 1, shape)).astype(dtype), normal(rng, shape, dtype)


@each_half
@pytest.mark.parametrize("upstream", [1.0, -3.0, 6e-8, 60000.0, 0.0])
def test_every_16_bit_y(ops, dtype, upstream):
    y = every_value(dtype)
    dy = np.full_like(y, upstream)
    assert_within_contract(ops.asin_grad(y, dy), y, dy)


@each_half
@pytest.mark.parametrize("sine", [0.0, 0.6, -0.996])
def test_every_16_bit_dy(ops, dtype, sine):
    dy = every_value(dtype)
    y = np.full_like(dy, sine)
    assert_within_contract(ops.asin_grad(y, dy), y, dy)


@each_half
def test_16_bit_results_are_the_float32_ones_rounded_once(ops, dtype):
    y, dy = random_inputs(np.random.default_rng(0), 200_000, dtype)
    single = ops.asin_grad(y.astype(np.float32), dy.astype(np.float32))
    assert_same_bits(ops.asin_grad(y, dy), single.astype(dtype))


@pytest.mark.parametrize("sign", [1, -1])
def test_every_float32_next_to_one(ops, sign):
    one = np.float32(1).view(np.uint32)
    y = sign * np.arange(one - 2**20, one + 4, dtype=np.uint32).view(np.float32)
    dy = normal(np.random.default_rng(0), y.shape, np.float32)
    assert_within_contract(ops.asin_grad(y, dy), y, dy)


def test_float32_of_every_magnitude(ops):
    rng = np.random.default_rng(0)
    y, dy = rng.integers(0, 2**32, (2, 500_000), np.uint32).view(np.float32)
    assert_within_contract(ops.asin_grad(y, dy), y, dy)


@each_float
def test_the_edge_of_the_domain(ops, dtype):
    y = np.array([1, -1, 1, -1, 1, 1.5, -2, np.inf, np.nan, 0], dtype)
    dy = np.array([2, 2, -2, -2, 0, 1, 1, 1, 1, -3], dtype)
    expected = [np.inf, np.inf, -np.inf, -np.inf, *[np.nan] * 5, -3]
    np.testing.assert_array_equal(ops.asin_grad(y, dy).astype(np.float32), expected)


@each_float
@pytest.mark.parametrize("shape", [(), (1,), (0,), (7, 0, 2), (33, 65), (2,) * 8, (1_000_003,)])
def test_scalar_empty_small_and_large_shapes(ops, dtype, shape):
    y, dy = random_inputs(np.random.default_rng(0), shape, dtype)
    assert_within_contract(ops.asin_grad(y, dy), y, dy)


@given(shapes(), st.sampled_from(FLOATS), seeds)
def test_any_strides_give_the_contiguous_result(ops, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    y, dy = random_inputs(rng, shape, dtype)
    out = Embedded(rng, np.zeros_like(y))
    assert ops.asin_grad(Embedded(rng, y).view, Embedded(rng, dy).view, out=out.view) is out.view
    assert_within_contract(out.view, y, dy)
    ops.assert_repeats(out.view, ops.asin_grad(y, dy))
    out.assert_surroundings_untouched()


@each_float
def test_a_result_does_not_depend_on_its_place_in_a_vector(ops, dtype):
    y, dy = random_inputs(np.random.default_rng(0), 200, dtype)
    whole = ops.asin_grad(y, dy)
    for start in range(70):
        part = np.s_[start : 2 * start + 1]
        ops.assert_repeats(ops.asin_grad(y[part], dy[part]), whole[part])


@each_float
@pytest.mark.parametrize("offset", [0, 3])
def test_outputs_larger_than_the_caches(ops, dtype, offset):
    y, dy = random_inputs(np.random.default_rng(0), 1001, dtype)
    repeats = 12_000_000 // y.nbytes
    room = np.zeros(y.size * repeats + 8, dtype)
    out = room[offset : offset + y.size * repeats]
    ops.asin_grad(np.tile(y, repeats), np.tile(dy, repeats), out=out)
    ops.assert_repeats(out, np.tile(ops.asin_grad(y, dy), repeats))
    assert np.count_nonzero(room) == np.count_nonzero(out)


def test_inputs_may_be_read_only_broadcast_views(ops):
    y = np.broadcast_to(np.linspace(-0.9, 0.9, 50, dtype=np.float32), (40, 50))
    dy = np.broadcast_to(np.float32(2), (40, 50))
    assert_within_contract(ops.asin_grad(y, dy), y, dy)


@each_float
@pytest.mark.parametrize("overwritten", [0, 1])
def test_out_may_be_an_input(ops, dtype, overwritten):
    inputs = random_inputs(np.random.default_rng(0), (50, 41), dtype)
    expected = ops.asin_grad(*inputs)
    assert_same_bits(ops.asin_grad(*inputs, out=inputs[overwritten]), expected)


@pytest.mark.parametrize(
    "parts", [[np.s_[:, i::3] for i in range(3)], [np.s_[:, i : i + 20] for i in (0, 20, 40)]]
)
def test_disjoint_views_of_one_buffer_are_not_an_overlap(ops, parts):
    buffer, _ = random_inputs(np.random.default_rng(0), (30, 60), np.float32)
    y, dy, out = (buffer[part] for part in parts)
    assert_within_contract(ops.asin_grad(y, dy, out=out), y, dy)
