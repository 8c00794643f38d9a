import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support import (
    FLOATS,
    INTEGERS,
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

each_integer = pytest.mark.parametrize("dtype", INTEGERS, ids=str)


def assert_within_contract(result, x):
    assert (result.dtype, result.shape) == (x.dtype, x.shape)
    if x.dtype in INTEGERS:
        np.testing.assert_array_equal(result, reference.integer_sigmoid(x))
    else:
        assert reference.sigmoid_ulp_error(result, x).max(initial=0) <= reference.ulp_bound(x.dtype)


def random_input(rng, shape, dtype):
    if dtype in INTEGERS:
        return np.asarray(rng.integers(0 if dtype == np.uint8 else -25, 25, shape), dtype)
    return normal(rng, shape, dtype, 5)


@each_half
def test_every_16_bit_float(ops, dtype):
    x = every_value(dtype)
    assert_within_contract(ops.sigmoid_(x.copy()), x)


def test_float32_of_every_magnitude(ops):
    x = np.arange(0, 2**32, 1021, dtype=np.uint64).astype(np.uint32).view(np.float32)
    assert_within_contract(ops.sigmoid_(x.copy()), x)


def test_float32_across_the_whole_slope(ops):
    x = np.linspace(-105, 20, 2_000_001, dtype=np.float32)
    assert_within_contract(ops.sigmoid_(x.copy()), x)


@each_integer
@pytest.mark.parametrize("rounding", ["trunc", "nearest"])
def test_every_integer_equals_pytorch(ops, dtype, rounding):
    x = every_value(dtype)
    tensor = torch.from_numpy(x)
    smooth = (tensor.float() if dtype == np.int16 else tensor.half()).sigmoid()
    expected = (smooth if rounding == "trunc" else smooth.round()).to(tensor.dtype).numpy()
    np.testing.assert_array_equal(ops.sigmoid_(x.copy(), rounding=rounding), expected)
    np.testing.assert_array_equal(reference.integer_sigmoid(x, rounding), expected)


@pytest.mark.parametrize(("dtype", "first_one"), [("int16", 17), ("int8", 9), ("uint8", 9)])
def test_where_the_integer_steps_are(ops, dtype, first_one):
    assert ops.sigmoid_(np.array([first_one - 1, first_one], dtype)).tolist() == [0, 1]
    assert ops.sigmoid_(np.array([0, 1], dtype), rounding="nearest").tolist() == [0, 1]


@each_float
def test_floats_ignore_the_rounding(ops, dtype):
    x = random_input(np.random.default_rng(0), 100, dtype)
    assert_same_bits(ops.sigmoid_(x.copy(), rounding="nearest"), ops.sigmoid_(x.copy()))


@each_float
def test_nan_survives_in_bodies_and_tails(ops, dtype):
    for length in range(1, 101):
        assert np.isnan(ops.sigmoid_(np.full(length, np.nan, dtype))).all()


@each_float
@pytest.mark.parametrize(
    ("value", "expected"),
    [(88, 1), (89, 1), (3212.5, 1), (-1662.7, 0), (np.inf, 1), (-np.inf, 0), (0, 0.5), (-0.0, 0.5)],
)
def test_exp_overflow_in_bodies_and_tails(ops, dtype, value, expected):
    for length in (1, 16, 67):
        assert (ops.sigmoid_(np.full(length, value, dtype)) == expected).all()


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS, ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (33, 65), (2,) * 8, (1_000_003,)])
def test_scalar_empty_small_and_large_shapes(ops, dtype, shape):
    x = random_input(np.random.default_rng(0), shape, dtype)
    result = x.copy()
    assert ops.sigmoid_(result) is result
    assert_within_contract(result, x)


@given(shapes(), st.sampled_from(FLOATS + INTEGERS), seeds)
def test_any_strides_give_the_contiguous_result_in_place(ops, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    x = random_input(rng, shape, dtype)
    embedded = Embedded(rng, x)
    ops.sigmoid_(embedded.view)
    assert_within_contract(embedded.view, x)
    ops.assert_repeats(embedded.view, ops.sigmoid_(x.copy()))
    embedded.assert_surroundings_untouched()


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS, ids=str)
def test_a_result_does_not_depend_on_its_place_in_a_vector(ops, dtype):
    x = random_input(np.random.default_rng(0), 300, dtype)
    whole = ops.sigmoid_(x.copy())
    for start in range(140):
        part = np.s_[start : 2 * start + 1]
        ops.assert_repeats(ops.sigmoid_(x[part].copy()), whole[part])


def test_axes_that_interleave_without_colliding_are_not_an_overlap(ops):
    buffer = np.zeros(8, np.float32)
    ops.sigmoid_(np.lib.stride_tricks.as_strided(buffer, (2, 3), (12, 8)))
    assert buffer.tolist() == [0.5, 0, 0.5, 0.5, 0.5, 0.5, 0, 0.5]
