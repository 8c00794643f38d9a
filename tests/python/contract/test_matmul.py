from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wavetile as wt
from support import (
    ACTIVATIONS,
    BFLOAT16,
    FLOATS,
    Embedded,
    assert_same_bits,
    each_float,
    each_half,
    every_value,
    normal,
    seeds,
)
from wavetile import _reference as reference

each_activation = pytest.mark.parametrize("activation", ACTIVATIONS)


def random_inputs(rng, m, k, n, dtype, batch=()):
    a = normal(rng, (*batch, m, k), dtype)
    return a, normal(rng, (k, n), dtype, max(k, 1) ** -0.5), normal(rng, n, np.float32)


def check_contract(ops, a, b, bias=None, activation=None, alpha=0.001):
    """The product against float64, and then the activation on that product."""
    plain = ops.matmul(a, b, bias)
    exact, magnitude = reference.matmul(a, b, bias)
    assert (plain.dtype, plain.shape) == (np.float32, exact.shape)
    assert (np.abs(plain - exact) <= reference.MATMUL_BOUND * magnitude).all()

    result = ops.matmul(a, b, bias, activation=activation, alpha=alpha)
    assert reference.activation_excess(result, plain, activation, alpha).max(initial=0) <= 1
    return result


def skip_vendors_products(ops):
    if ops.has_vendors_products:
        pytest.skip("its products have their vendor's error")


def assert_repeats(ops, actual, expected, *views_of_b):
    """On cpu, a few rows times contiguous columns of `b` are added in an order of their own."""
    has_few_rows = np.prod(actual.shape[:-1]) <= 48
    has_columns = any(b.strides[0] == b.itemsize for b in views_of_b)
    takes_dots = ops.backend == "cpu" and has_few_rows and has_columns
    ops.assert_repeats(actual, expected, of_products=True, may_add_in_another_order=takes_dots)


def activate(ops, values, activation, **options):
    """Passes float32 values through an activation, as the bias of an empty product."""
    a, b = np.zeros((1, 0), np.float32), np.zeros((0, len(values)), np.float32)
    return ops.matmul(a, b, np.asarray(values, np.float32), activation=activation, **options)[0]


@each_float
@pytest.mark.parametrize("activation", [None, "leaky_relu", "abs", "sinh"])
def test_the_example_layer(ops, dtype, activation):
    inputs = random_inputs(np.random.default_rng(0), 1024, 256, 640, dtype)
    check_contract(ops, *inputs, activation)


@pytest.mark.parametrize(
    ("a", "b", "k", "activation", "expected"),
    [
        (1, 2, 256, "leaky_relu", 512.5),
        (-1, 2, 256, "leaky_relu", -0.5115),
        (-1, 2, 256, "abs", 511.5),
        (0.125, 0.0625, 512, "sinh", 45.003011),
        (-0.125, 0.0625, 128, "leaky_relu", -0.0005),
        (-0.125, 0.0625, 64, "leaky_relu", 0),
    ],
)
def test_known_answers(ops, a, b, k, activation, expected):
    factors = np.full((130, k), a, np.float16), np.full((k, 70), b, np.float16)
    result = ops.matmul(*factors, np.full(70, 0.5, np.float32), activation=activation)
    np.testing.assert_allclose(result, np.full((130, 70), expected), rtol=3e-7)


@pytest.mark.parametrize("alpha", [0, 0.2, -0.5, 3])
def test_leaky_relu_slopes(ops, alpha):
    result = activate(ops, [-4, 0, 4], "leaky_relu", alpha=alpha)
    np.testing.assert_array_equal(result, np.array([-4 * alpha, 0, 4], np.float32))


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "gelu", "silu", "sinh"])
def test_an_activation_of_every_magnitude(ops, activation):
    x = np.concatenate(
        [
            np.arange(0, 2**32, 9973, dtype=np.uint64).astype(np.uint32).view(np.float32),
            np.linspace(-2, 2, 200_001, dtype=np.float32),
            np.linspace(-110, 110, 200_001, dtype=np.float32),
        ]
    )
    assert reference.activation_excess(activate(ops, x, activation), x, activation).max() <= 1


@pytest.mark.parametrize(
    ("activation", "low", "high"),
    [
        ("relu", 0, np.inf),
        ("tanh", -1, 1),
        ("sigmoid", 0, 1),
        ("gelu", 0, np.inf),
        ("silu", 0, np.inf),
    ],
)
def test_an_activation_at_the_infinities(ops, activation, low, high):
    assert activate(ops, [-np.inf, -3e38, np.inf], activation).tolist() == [low, low, high]


def test_sinh_is_finite_as_far_as_the_true_value(ops):
    last = np.float32(89.415985)
    beyond = np.nextafter(last, np.float32(90))
    assert np.sinh(np.float64(last)) < np.finfo(np.float32).max < np.sinh(np.float64(beyond))
    assert np.isfinite(activate(ops, [last, -last], "sinh")).all()
    assert activate(ops, [beyond, -beyond, 1e30], "sinh").tolist() == [np.inf, -np.inf, np.inf]


@each_float
@each_activation
@pytest.mark.parametrize("m", [2, 20])
def test_nan_reaches_its_row_and_column_and_nothing_else(ops, dtype, activation, m):
    a, b, bias = random_inputs(np.random.default_rng(0), m, 9, 37, dtype)
    a[1, 8] = b[0, 36] = bias[3] = np.nan
    expected = np.zeros((m, 37), bool)
    expected[1] = expected[:, [3, 36]] = True
    np.testing.assert_array_equal(np.isnan(ops.matmul(a, b, bias, activation=activation)), expected)


@each_half
def test_every_16_bit_value_is_widened_exactly(backend, ops, dtype):
    values, one = every_value(dtype), np.ones((1, 1), dtype)
    with np.errstate(invalid="ignore"):
        expected = values.astype(np.float32)
        if backend == "cpu" and wt.info()["instruction_set"].endswith("_bf16"):
            expected[abs(expected) < 2.0**-126] = 0  # These instructions flush subnormals.
    np.testing.assert_array_equal(ops.matmul(values[:, None], one)[:, 0], expected)
    np.testing.assert_array_equal(ops.matmul(one, values[None])[0], expected)


@each_half
@pytest.mark.parametrize("m", [1, 30])
def test_the_bias_may_have_the_factors_type(ops, dtype, m):
    rng = np.random.default_rng(0)
    a, b, bias = random_inputs(rng, m, 9, 131, dtype)
    bias = bias.astype(dtype)
    bias[:3] = np.inf, -np.inf, 1e-7
    expected = ops.matmul(a, b, bias.astype(np.float32), activation="abs")
    for view in (bias, Embedded(rng, bias).view, np.repeat(bias[::-1], 2)[::-2]):
        assert_same_bits(ops.matmul(a, b, view, activation="abs"), expected)


@each_half
@pytest.mark.parametrize("activation", [None, "leaky_relu", "gelu", "sinh"])
@pytest.mark.parametrize(
    "sizes", [(1, 900, 131), (70, 33, 40), (50, 1000, 75), (30, 2500, 24), (30, 0, 5)], ids=str
)
def test_a_16_bit_result_is_the_float32_one_rounded_once(ops, dtype, activation, sizes):
    rng = np.random.default_rng(0)
    inputs = random_inputs(rng, *sizes, dtype, batch=(2,))
    inputs[2][0] = 70_000  # Past float16.
    result = ops.matmul(*inputs, activation=activation, out_dtype=dtype)
    wide = ops.matmul(*inputs, activation=activation)
    with np.errstate(over="ignore"):
        if "ascend" in ops.backend and activation is None and sizes[1] > 2048:
            # One chain over K, whose last bits may differ.
            assert reference.ulp_error(result, wide.astype(np.float64))[abs(wide) > 0.01].max() < 1
        else:
            assert_same_bits(result, wide.astype(dtype))
    out = Embedded(rng, np.full_like(result, np.nan))
    ops.matmul(*inputs, activation=activation, out=out.view)
    assert_same_bits(out.view, result)
    out.assert_surroundings_untouched()


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_blocks_keep_their_own_sums_between_slices_of_k(threads, request):
    request.addfinalizer(partial(wt.set_num_threads, wt.get_num_threads()))
    wt.set_num_threads(threads)
    inputs = random_inputs(np.random.default_rng(0), 2500, 400, 1100, np.float16)
    assert_same_bits(
        wt.matmul(*inputs, out_dtype=np.float16), wt.matmul(*inputs).astype(np.float16)
    )


@pytest.mark.parametrize(("dtype", "k"), [(BFLOAT16, 1024), (np.float16, 4096)])
def test_sums_are_not_kept_in_16_bits(ops, dtype, k):
    assert (ops.matmul(np.ones((3, k), dtype), np.ones((k, 5), dtype)) == k).all()


@pytest.mark.parametrize("m", [1, 30])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_bound_holds_when_every_addition_rounds_the_same_way(ops, m, order):
    skip_vendors_products(ops)
    # One chain over all of K would lose each small term: 32 times the bound.
    a = np.full((m, 4096), 0.99 * 2.0**-24, np.float32)
    a[:, 0] = 1
    check_contract(ops, a, np.ones((4096, 20), np.float32, order))


@pytest.mark.parametrize("m", [1, 30])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_same_in_bfloat16(ops, m, order):
    skip_vendors_products(ops)
    a = np.full((m, 4096), 0.99 * 2.0**-24, BFLOAT16)
    a[:, :2] = 0.5
    check_contract(ops, a, np.ones((4096, 20), BFLOAT16, order))


@pytest.mark.long
@each_float
@pytest.mark.parametrize("transposed", [False, True])
def test_every_tail_of_a_tile(ops, dtype, transposed):
    a, b, bias = random_inputs(np.random.default_rng(0), 24, 21, 131, dtype)
    whole = check_contract(ops, a, b, bias, "abs")
    if transposed:
        a, b = np.asfortranarray(a), np.asfortranarray(b)
    for m in range(1, 25):
        for n in range(1, 132):
            assert_repeats(
                ops, ops.matmul(a[:m], b[:, :n], bias[:n], activation="abs"), whole[:m, :n], b
            )


@each_float
@pytest.mark.parametrize("k", [1, 3, 15, 17, 95, 96, 97, 383, 384, 385, 387, 768, 769, 1537, 4096])
@pytest.mark.parametrize("m", [1, 3, 25])
def test_every_tail_of_the_sum(ops, dtype, k, m):
    a, b, bias = random_inputs(np.random.default_rng(k), m, k, 75, dtype)
    result = check_contract(ops, a, b, bias, "leaky_relu")
    b = np.asfortranarray(b)
    assert_repeats(ops, check_contract(ops, a, b, bias, "leaky_relu"), result, b)


@each_float
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_row_does_not_depend_on_the_rows_beside_it(ops, dtype, order):
    a, b, bias = random_inputs(np.random.default_rng(0), 100, 901, 1303, dtype)
    b = np.asarray(b, order=order)
    whole = check_contract(ops, a, b, bias, "sinh")
    for rows in (*range(1, 20), 33, 34, 35, 96, 97):
        assert_repeats(ops, ops.matmul(a[:rows], b, bias, activation="sinh"), whole[:rows], b)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_sign_of_a_sum_that_underflows_is_the_same_in_any_batch(ops, order):
    a, b = np.full((200, 2), 1e-30, np.float32), np.full((2, 3), -1e-30, np.float32, order)
    bias = np.full(3, -0.0, np.float32)
    assert_repeats(ops, ops.matmul(a[:1], b, bias), ops.matmul(a, b, bias)[:1])


@each_float
def test_equal_rows_of_one_call_have_equal_bits(dtype):
    a, b, bias = random_inputs(np.random.default_rng(0), 1, 515, 67, dtype)
    for rows in range(2, 52):
        result = wt.matmul(np.tile(a, (rows, 1)), np.asfortranarray(b), bias)
        assert_same_bits(result, np.tile(result[:1], (rows, 1)))


@each_float
@pytest.mark.parametrize("sizes", [(131, 385, 901), (529, 2051, 2300)], ids=str)
def test_a_layer_with_more_weights_than_inputs_and_outputs(dtype, sizes):
    # The CPU multiplies these transposed, and so puts the bias and the result the other way round.
    rng = np.random.default_rng(0)
    a, b, bias = random_inputs(rng, *sizes, dtype)
    expected = wt.matmul(a, b, bias, activation="gelu", out_dtype=dtype)
    b = np.asfortranarray(b)
    assert_same_bits(wt.matmul(a, b, bias, activation="gelu", out_dtype=dtype), expected)
    wider = np.full((sizes[0], sizes[2] + 3), 7, dtype)
    wt.matmul(a, b, bias, activation="gelu", out=wider[::-1, 1:-2])
    assert_same_bits(wider[::-1, 1:-2], expected)
    assert (wider[:, [0, -2, -1]] == 7).all()


@each_activation
@pytest.mark.parametrize(
    ("batch", "m", "k", "n"),
    [((), 0, 3, 4), ((), 3, 0, 4), ((), 30, 0, 4), ((), 3, 4, 0), ((0, 2), 1, 2, 3)],
)
def test_zero_sizes(ops, activation, batch, m, k, n):
    inputs = random_inputs(np.random.default_rng(0), m, k, n, np.float16, batch)
    check_contract(ops, *inputs, activation)


@given(
    st.lists(st.integers(1, 3), max_size=3),
    st.tuples(st.integers(0, 60), st.integers(0, 40) | st.integers(380, 420), st.integers(0, 140)),
    st.sampled_from(FLOATS),
    st.sampled_from(ACTIVATIONS),
    st.booleans(),
    seeds,
)
def test_any_strides_give_the_contiguous_result(ops, batch, sizes, dtype, activation, biased, seed):
    rng = np.random.default_rng(seed)
    inputs = random_inputs(rng, *sizes, dtype, batch)[: 2 + biased]
    expected = check_contract(ops, *inputs, activation=activation)
    out = Embedded(rng, np.full_like(expected, np.nan))
    views = [Embedded(rng, array).view for array in inputs]
    assert ops.matmul(*views, activation=activation, out=out.view) is out.view
    assert_repeats(ops, out.view, expected, inputs[1], views[1])
    out.assert_surroundings_untouched()


def test_inputs_may_be_broadcast_views_and_rank_8(ops):
    a, b, bias = random_inputs(np.random.default_rng(0), 1, 40, 1, np.float32)
    a = np.broadcast_to(a, (2, 1, 2, 1, 2, 3, 5, 40))
    check_contract(ops, a, np.broadcast_to(b, (40, 33)), np.broadcast_to(bias, 33))
