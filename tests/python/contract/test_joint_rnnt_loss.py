import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wavetile as wt
from rnnt_support import assert_costs_close, zero_cost
from support import (
    FLOATS,
    JOINER_ACTIVATIONS,
    Embedded,
    assert_refused,
    assert_same_bits,
    each_float,
    each_half,
    every_value,
    random_joiner,
    seeds,
)
from wavetile import _reference as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def loss_and_gradients(full_ops, inputs, **options):
    costs, gradients = full_ops.joint_rnnt_loss_and_grad(
        *inputs, **{"reduction": "none", **options}
    )
    return [costs, *gradients]


def assert_gradients_close(actual, exact):
    for ours, truth in zip(actual, exact, strict=True):
        if ours is None:
            continue
        assert ours.shape == truth.shape
        rounding = 0 if ours.dtype == np.float32 else reference.ulp(truth, ours.dtype) / 2
        excess = np.abs(ours.astype(np.float64) - truth) - rounding
        assert excess.max(initial=0) <= reference.JOINT_GRADIENT_BOUND * abs(truth).max(initial=0)


def check_against_reference(full_ops, inputs, skip_below=None, **options):
    costs, *gradients = loss_and_gradients(full_ops, inputs, skip_below=skip_below, **options)
    exact_costs, exact_gradients = reference.joint_rnnt_loss_and_grad(*inputs, **options)
    if full_ops.backend != "cpu" and inputs[0].dtype != np.float32:
        # It multiplies in 16 bits. test_joint_in_16_bits.py holds it to PyTorch's own error.
        finite = np.isfinite(exact_costs)
        np.testing.assert_array_equal(np.isfinite(costs), finite)
        np.testing.assert_allclose(costs[finite], exact_costs[finite], 2.0**-7, 2.0**-5)
    else:
        assert_costs_close(costs, exact_costs)
        assert_gradients_close(gradients, exact_gradients)
    for gradient, given_input in zip(gradients, inputs, strict=False):
        assert (gradient is given_input is None) or gradient.dtype == given_input.dtype


def assert_all_repeat(full_ops, actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        full_ops.assert_repeats(ours, theirs)


@given(
    seed=seeds,
    lengths=st.lists(st.tuples(st.integers(1, 14), st.integers(0, 9)), min_size=1, max_size=4),
    features=st.integers(0, 70),
    classes=st.integers(2, 70),
    dtype=st.sampled_from(FLOATS),
    has_bias=st.booleans(),
    options=st.fixed_dictionaries(
        {},
        optional={
            "blank": st.sampled_from([0, 1, -2]),
            "activation": st.sampled_from(JOINER_ACTIVATIONS),
            "alpha": st.sampled_from([0.2, -3]),
            "skip_below": st.just(0),
            "clamp": st.just(0.1),
            "fastemit_lambda": st.just(0.3),
            "delay_penalty": st.just(0.05),
            "one_sym_per_frame": st.just(True),
        },
    ),
)
def test_any_shape_and_options(
    full_ops, seed, lengths, features, classes, dtype, has_bias, options
):
    frames, labels = zip(*lengths, strict=True)
    inputs = [*random_joiner(np.random.default_rng(seed), frames, labels, features, classes, dtype)]
    inputs[3] = inputs[3] if has_bias else None
    check_against_reference(full_ops, inputs, **options)


@pytest.mark.parametrize("activation", ["tanh", "relu", None, "gelu"])
@pytest.mark.parametrize(
    ("frames", "labels", "features", "classes", "scale"),
    [
        ([60, 47], [21, 30], 401, 390, 1),  # Two slices of each product, in several rounds.
        ([400], [90], 24, 40, 1),
        ([400], [90], 24, 40, 8),  # Confident, so that most cells are skipped.
        ([1500], [300], 5, 6, 1),
    ],
)
def test_large_problems(full_ops, rng, activation, frames, labels, features, classes, scale):
    inputs = random_joiner(rng, frames, labels, features, classes, scale=scale)
    check_against_reference(full_ops, inputs, activation=activation)


@each_float
@pytest.mark.parametrize("options", [{}, {"blank": 1700, "durations": [0, 2, 1]}], ids=str)
@pytest.mark.parametrize(
    "shifts", [(0, 0, 0), (-np.inf, -300, -290), (50, -np.inf, 60), (-40, 0, -1e4)], ids=str
)
def test_a_vocabulary_of_several_bands(full_ops, rng, dtype, options, shifts):
    inputs = [*random_joiner(rng, [9, 14], [5, 3], 20, 3300, dtype)]
    # A band is 1152 classes here. A shift of -inf leaves only the labels and the blank.
    offsets = np.repeat(shifts, 1152)[:3300]
    offsets[[*inputs[4].ravel(), 1700, -3, -2, -1]] = max(shifts)
    inputs[3] = (inputs[3] + offsets).astype(np.float32)
    inputs[4] %= 3297
    check_against_reference(full_ops, inputs, **options)


def test_tiles_that_end_inside_a_frame_and_span_utterances(full_ops, rng):
    inputs = random_joiner(rng, [500, 3, 400, 300], [150, 2, 180, 40], 5, 6)
    check_against_reference(full_ops, inputs, skip_below=0)


def test_a_model_that_is_nearly_always_right_keeps_its_small_gradients(full_ops, rng):
    # Frame t says label t, unless the predictor has already seen it.
    count, classes = 12, 13
    inputs = [*random_joiner(rng, [count], [count], classes, classes)]
    encoder_out, predictor_out = np.zeros_like(inputs[0]), np.zeros_like(inputs[1])
    encoder_out[0, :, :count] = 24 * np.eye(count)
    predictor_out[0, :, :count] = -24 * np.tri(count + 1, count, -1)
    bias = np.array([0] * count + [12], np.float32)
    inputs[:5] = (
        encoder_out,
        predictor_out,
        np.eye(classes, dtype="f4"),
        bias,
        np.arange(count)[None],
    )
    assert full_ops.joint_rnnt_loss(*inputs, activation=None) < 0.01
    check_against_reference(full_ops, inputs, activation=None)


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "gelu", "silu"])
def test_saturated_units_keep_their_small_slopes(full_ops, rng, activation):
    inputs = random_joiner(rng, [9], [4], 20, 11)
    inputs[0][...] = np.sign(inputs[0]) * 12 if activation in ("tanh", "sigmoid") else -9
    check_against_reference(full_ops, inputs, activation=activation)


def hidden_values(full_ops, x, activation, dtype=np.float32):
    """In a lattice of one cell whose other logit has all the probability, that logit's gradient is
    1, so its weights' gradient is the hidden values."""
    x = np.asarray(x, dtype)[None, None]
    weight, bias = np.zeros((2, x.size), dtype), np.array([-200, 0], np.float32)
    indices = np.zeros((1, 0), int), np.array([1]), np.array([0])
    inputs = x, np.zeros_like(x), weight, bias, *indices
    return loss_and_gradients(full_ops, inputs, blank=0, activation=activation)[3][1]


@pytest.mark.parametrize("activation", JOINER_ACTIVATIONS)
def test_an_activation_of_every_magnitude(full_ops, activation):
    magnitudes = np.concatenate([np.linspace(0, 20, 200_001), np.geomspace(1e-30, 1e30, 20_001)])
    x = np.concatenate([magnitudes, -magnitudes]).astype(np.float32)
    exact = reference.activate(x, activation, 0.01)
    allowed = 4 * reference.ulp(exact, np.float32) + 2.0**-126
    if activation in ("gelu", "silu"):
        allowed = np.maximum(allowed, 2.0**-22 * abs(x))
    assert (abs(hidden_values(full_ops, x, activation) - exact) <= allowed).all()
    assert np.isnan(hidden_values(full_ops, [np.nan], activation))
    if activation in ("relu", "sigmoid", "gelu", "silu"):
        assert hidden_values(full_ops, [-np.inf, -3e38], activation).tolist() == [0, 0]


@each_half
@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "gelu", "silu"])
def test_an_activation_of_every_16_bit_value(full_ops, activation, dtype):
    x = every_value(dtype)
    with np.errstate(invalid="ignore"):
        x = x[np.isfinite(x)].astype(np.float64)
    exact = reference.activate(x, activation, 0)
    allowed = 0.51 * reference.ulp(exact, dtype) + 2.0**-126 * np.maximum(abs(x), 1)
    found = hidden_values(full_ops, x, activation, dtype).astype(np.float64)
    assert (abs(found - exact) <= allowed).all()


def test_zero_weights_give_the_closed_form(full_ops, rng):
    inputs = [*random_joiner(rng, [300], [70], 8, 50)]
    inputs[2:4] = np.zeros_like(inputs[2]), None
    assert_costs_close(
        full_ops.joint_rnnt_loss(*inputs, reduction="none"), [zero_cost(300, 70, 50)]
    )


@pytest.mark.parametrize(("reduction", "share"), [("sum", 1), ("mean", 1 / 3)])
def test_reductions(full_ops, rng, reduction, share):
    inputs = random_joiner(rng, [5, 7, 2], [3, 0, 4], 10, 6)
    loss, *gradients = loss_and_gradients(full_ops, inputs, reduction=reduction)
    costs, exact = reference.joint_rnnt_loss_and_grad(*inputs)
    assert_costs_close(loss[None], [costs.sum() * share])
    assert_gradients_close(gradients, [each * share for each in exact])
    assert_same_bits(full_ops.joint_rnnt_loss(*inputs, reduction=reduction), loss)


@each_float
def test_strided_inputs_give_the_same_bits(full_ops, rng, dtype):
    inputs = random_joiner(rng, [9, 6], [3, 5], 37, 21, dtype)
    for _ in range(10):
        views = [Embedded(rng, each).view for each in inputs]
        assert_all_repeat(
            full_ops, loss_and_gradients(full_ops, views), loss_and_gradients(full_ops, inputs)
        )


@each_float
def test_the_bias_may_have_the_weights_type(full_ops, rng, dtype):
    inputs = [*random_joiner(rng, [9], [3], 7, 21, dtype)]
    inputs[3] = inputs[3].astype(dtype)
    check_against_reference(full_ops, inputs)


@pytest.mark.parametrize("threads", [2, 3, 7, 16])
def test_any_thread_count_gives_the_same_bits(full_ops, rng, threads):
    inputs = random_joiner(rng, [90, 61, 9], [40, 57, 3], 130, 101)
    wt.set_num_threads(1)
    expected = loss_and_gradients(full_ops, inputs)
    wt.set_num_threads(threads)
    assert_all_repeat(full_ops, loss_and_gradients(full_ops, inputs), expected)


def test_padding_is_never_read_and_gets_zeros(full_ops, rng):
    inputs = random_joiner(rng, [9, 4], [2, 5], 19, 7)
    expected = loss_and_gradients(full_ops, inputs)
    inputs[0][1, 4:] = inputs[1][0, 3:] = np.nan
    inputs[4][0, 2:] = -100
    actual = loss_and_gradients(full_ops, inputs)
    assert_all_repeat(full_ops, actual, expected)
    assert not actual[1][1, 4:].any()
    assert not actual[2][0, 3:].any()


@pytest.mark.parametrize("activation", JOINER_ACTIVATIONS)
def test_nan_stays_in_its_utterance_except_for_the_shared_weights(full_ops, rng, activation):
    inputs = random_joiner(rng, [9, 4], [2, 5], 19, 7)
    clean = loss_and_gradients(full_ops, inputs, activation=activation, clamp=0.5)
    inputs[0][0, 3, 18] = np.nan
    results = loss_and_gradients(full_ops, inputs, activation=activation, clamp=0.5)
    assert_all_repeat(
        full_ops, [each[1:] for each in results[:3]], [each[1:] for each in clean[:3]]
    )
    assert all(np.isnan(each).all() for each in (results[0][0], results[1][0], *results[3:]))


def test_a_class_may_be_masked_by_its_bias(full_ops, rng):
    inputs = random_joiner(rng, [9, 4], [2, 3], 19, 7)
    inputs[4][...] = [[1, 2, 1], [1, 3, 1]]
    inputs[3][3] = -np.inf
    costs, *gradients = loss_and_gradients(full_ops, inputs)
    assert np.isfinite(costs[0])
    assert costs[1] == np.inf
    alone = loss_and_gradients(
        full_ops, [*(x[:1] for x in inputs[:2]), *inputs[2:4], *(x[:1] for x in inputs[4:])]
    )
    assert_all_repeat(full_ops, gradients[2:], alone[3:])
    assert not gradients[0][1].any()


def test_an_empty_batch(full_ops, rng):
    inputs = random_joiner(rng, [3], [2], 5, 4)
    empty = [each if i in (2, 3) else each[:0] for i, each in enumerate(inputs)]
    loss, *gradients = loss_and_gradients(full_ops, empty, reduction="sum")
    assert loss == 0
    assert [each.shape for each in gradients] == [each.shape for each in empty[:4]]
    assert not any(each.any() for each in gradients)


def cell_gradients(inputs):
    """Each cell's posterior, and the gradient of its logits, in float64."""
    encoder_out, predictor_out, weight, bias, *indices = inputs
    hidden = np.tanh(encoder_out.astype(np.float64)[:, :, None] + predictor_out[:, None])
    logits = hidden @ weight.T + bias
    log_probs = logits - np.log(np.exp(logits).sum(-1, keepdims=True))
    arcs = reference.rnnt_loss_and_grad(log_probs, *indices, fused_log_softmax=False)[1]
    return -arcs.sum(-1), reference.rnnt_loss_and_grad(logits, *indices)[1]


@pytest.mark.parametrize("threshold", [1e-3, 0.05, 0.6])
def test_a_threshold_leaves_out_the_cells_below_it_and_keeps_the_documented_bound(
    full_ops, rng, threshold
):
    inputs = random_joiner(rng, [60], [20], 16, 12)
    posteriors, by_cell = cell_gradients(inputs)
    kept = posteriors >= threshold
    costs, *gradients = loss_and_gradients(full_ops, inputs, skip_below=threshold)
    assert_gradients_close(gradients[3:], [by_cell[kept].sum(0)])

    full_costs, *full = loss_and_gradients(full_ops, inputs, skip_below=0)
    assert_same_bits(costs, full_costs)
    skipped, largest_weight = posteriors[~kept].sum(), np.abs(inputs[2]).max()
    factors = 2 * largest_weight, 2 * largest_weight, 1, 1
    for partial, whole, factor in zip(gradients, full, factors, strict=True):
        assert 0 < np.abs(partial - whole).max() <= skipped * factor


@pytest.mark.parametrize(("frames", "classes"), [(60, 3), (26, 4)])
def test_the_default_skips_cells_but_less_than_rounding(full_ops, frames, classes):
    # Each frame has a feature of its own, so the weight's gradient shows every cell. Each frame
    # divides the chance that the one label is still to come by the number of classes.
    encoder_out = np.eye(frames, dtype=np.float32)[None]
    predictor_out = np.zeros((1, 2, frames + 2), np.float32)
    predictor_out[0, 0, frames] = predictor_out[0, 1, frames + 1] = 1
    weight = np.zeros((classes, frames + 2), np.float32)
    weight[1:, frames + 1] = -200  # After the label, a blank is certain.
    inputs = [np.pad(encoder_out, [(0, 0), (0, 0), (0, 2)]), predictor_out, weight, None]
    inputs += np.array([[1]]), np.array([frames]), np.array([1])
    default, full = (
        loss_and_gradients(full_ops, inputs, blank=0, activation=None, skip_below=each)[3][
            :, :frames
        ]
        for each in (None, 0)
    )
    assert full.all()
    assert not default[:, 20:].any()
    assert np.abs(full - default).sum() <= 2.0**-24 * np.abs(full).sum()


NAMES = [
    "encoder_out",
    "predictor_out",
    "weight",
    "bias",
    "targets",
    "logit_lengths",
    "target_lengths",
]


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"encoder_out": np.zeros((2, 5), "f4")}, r"encoder_out must be 3-D.*\[B, T, D\]"),
        ({"encoder_out": np.zeros((2, 5, 6))}, "encoder_out has dtype float64"),
        ({"predictor_out": np.zeros((2, 4, 7), "f4")}, r"predictor_out has shape \[2, 4, 7\]"),
        ({"predictor_out": np.zeros((2, 4, 6), "f2")}, "predictor_out has dtype float16"),
        ({"predictor_out": np.zeros((2, 3, 6), "f4")}, "axis 1 of predictor_out needs U.1 = 4"),
        ({"weight": np.zeros((6, 8), "f4")}, r"weight has shape \[6, 8\]"),
        ({"weight": [[1.0]]}, "weight is of type list"),
        ({"bias": np.zeros(7, "f4")}, r"bias has shape \[7\]; it must be \[8\]"),
        ({"bias": np.ma.masked_all(8, "f4")}, "bias has a mask"),
        ({"fastemit_lambda": 1e39}, "fastemit_lambda is .* fit in float32"),
        ({"bias": np.zeros(8, "f2")}, "bias has dtype float16"),
        ({"targets": np.full((2, 3), 8)}, "utterance 0 has the label 8"),
        ({"logit_lengths": np.array([5, 6])}, "utterance 1 .* axis 1 of encoder_out"),
        ({"target_lengths": np.array([1])}, "batch dimension mismatch.* like encoder_out"),
        ({"blank": 8}, "blank must be within .* weight has 8 classes"),
        ({"activation": "abs"}, "activation should be one of .*'abs'"),
        ({"alpha": np.inf}, "alpha is inf; it must be finite"),
        *(({"dropout": each}, f"dropout is {each}; .* from 0 to 1") for each in (-1, 2, np.nan)),
        ({"dropout": None}, "dropout is of type NoneType; it must be a number"),
        ({"dropout": 0.5, "seed": 0.5}, "seed is of type float; it must be an integer"),
        ({"dropout": 0.5, "seed": 2**64}, "seed is .*; it must fit in 64 bits"),
        ({"skip_below": -0.5}, "skip_below is -0.5; it must be from 0 to 1"),
        ({"skip_below": np.nan}, "skip_below is nan"),
        ({"skip_below": "0"}, "skip_below is of type str"),
        ({"backend": "ascend-sim"}, "ascend-sim does not have this operator"),
    ],
)
def test_refusals(full_ops, rng, change, pattern):
    arguments = dict(zip(NAMES, random_joiner(rng, [5, 4], [3, 1], 6, 8), strict=True))
    for operator in (full_ops.joint_rnnt_loss, full_ops.joint_rnnt_loss_and_grad):
        assert_refused(operator, "joint_rnnt_loss", arguments | change, pattern)
