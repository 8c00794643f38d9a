"""The joiner scores few cells, and its results are still those of the whole lattice."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import joiners
import wavetile as wt
from joiners import DURATIONS, THIRD_CLASS, saved_cells, scored_cells
from rnnt_support import assert_costs_close
from support import JOINER_ACTIVATIONS, Embedded, assert_same_bits, each_half, random_joiner, seeds
from wavetile import _reference as reference
from wavetile._cli import samples

LATTICES = st.one_of(
    st.just({}),
    st.just({"one_sym_per_frame": True}),
    st.fixed_dictionaries(
        {"durations": st.sampled_from([DURATIONS, [4, 1, 2]]), "sigma": st.sampled_from([0, 0.05])}
    ),
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "clamp": st.sampled_from([0.1, 1e-9]),
        "fastemit_lambda": st.sampled_from([0.3, 1e4]),
        "delay_penalty": st.sampled_from([0.05, 3]),
    },
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def results_of(full_ops, inputs, **options):
    costs, gradients = full_ops.joint_rnnt_loss_and_grad(*inputs, 0, "none", **options)
    return [costs, *(each for each in gradients if each is not None)]


def assert_as_whole_lattice(full_ops, inputs, tolerance=1e-5, **options):
    """The two add the same terms in different orders, so they differ by float32's rounding."""
    costs, *gradients = results_of(full_ops, inputs, **options)
    whole_costs, *whole = results_of(full_ops, inputs, skip_below=0, **options)
    np.testing.assert_allclose(costs, whole_costs, tolerance / 50, 1e-10)
    for ours, theirs in zip(gradients, whole, strict=True):
        largest = np.abs(np.nan_to_num(theirs.astype("f4"))).max(initial=0)
        np.testing.assert_allclose(ours.astype("f4"), theirs.astype("f4"), 0, tolerance * largest)


def gradient_norms(cells, clamp=-1, **_):
    """Half the 1-norm of each cell's gradient, and no more than that after a clamp."""
    tokens = np.maximum(-cells[:, 2:4].astype(np.float64), 0).sum(1)
    return (np.minimum(tokens, clamp) if clamp > 0 else tokens) + abs(cells[:, 4:]).sum(1) / 2


@given(
    seed=seeds,
    kind=st.sampled_from(joiners.KINDS),
    frames=st.integers(1, 30),
    count=st.integers(0, 10),
    lattice=LATTICES,
    options=OPTIONS,
)
def test_what_is_left_out_of_any_model_is_less_than_rounding(
    full_ops, seed, kind, frames, count, lattice, options
):
    inputs, activation = joiners.make_model(kind, np.random.default_rng(seed), frames, count)
    options = options | lattice | {"activation": activation}
    default, whole = (
        saved_cells(full_ops.backend, inputs, skip_below=each, **options) for each in (None, 0)
    )
    norms = gradient_norms(whole, **options)
    assert norms[~default[:, 2:].any(1)].sum() <= 2.0**-24 * norms.sum() + 1e-37
    # On torch, a product's bits depend on its shape, and these logits are large.
    assert_as_whole_lattice(
        full_ops, inputs, 1e-3 if full_ops.backend == "torch" else 1e-5, **options
    )


@pytest.mark.parametrize("durations", [None, DURATIONS], ids=str)
@pytest.mark.parametrize("kind", joiners.KINDS)
def test_each_kind_of_model_against_float64(full_ops, rng, kind, durations):
    inputs, activation = joiners.make_model(kind, rng, 40, 12)
    options = {"activation": activation} | ({"durations": durations} if durations else {})
    costs, *gradients = results_of(full_ops, inputs, **options)
    exact_costs, exact = reference.joint_rnnt_loss_and_grad(*inputs, blank=0, **options)
    assert_costs_close(costs, exact_costs)
    for ours, truth in zip(gradients, exact, strict=False):
        assert abs(ours - truth).max() <= reference.JOINT_GRADIENT_BOUND * abs(truth).max()


def test_a_trained_model_has_few_cells_scored_and_a_random_one_all(full_ops, rng):
    inputs = joiners.trained([(200, 68)], features=640)
    assert 0.05 < scored_cells(full_ops.backend, inputs).mean() < 0.1
    random = random_joiner(rng, [20], [6], 40, joiners.CLASSES)
    assert scored_cells(full_ops.backend, random).all()


def test_a_huge_loss_in_a_long_utterance_still_has_few_cells_scored(full_ops):
    # Its sums are rounded upwards by more than the first round's depth.
    inputs = joiners.trained([(300, 100)], features=400)
    inputs[3][inputs[4][0, 50]] = -4e5
    assert scored_cells(full_ops.backend, inputs).mean() < 0.4
    costs, whole = (full_ops.joint_rnnt_loss(*inputs, 0, skip_below=each) for each in (None, 0))
    assert costs == pytest.approx(whole, rel=2e-7)


def test_a_threshold_of_0_scores_every_cell(full_ops):
    inputs = joiners.trained([(20, 5)], margin=6)
    assert not scored_cells(full_ops.backend, inputs).all()
    assert saved_cells(full_ops.backend, inputs, skip_below=0)[:, 1].all()


def test_the_loss_has_the_same_bits_with_any_positive_threshold_or_no_gradient(full_ops):
    inputs = joiners.trained([(50, 14), (31, 9)])
    expected = full_ops.joint_rnnt_loss(*inputs, 0, "none")
    for skip_below in (None, 1e-300, 0.5):
        assert_same_bits(results_of(full_ops, inputs, skip_below=skip_below)[0], expected)


def test_the_cells_depend_on_the_utterance_alone(full_ops, rng):
    inputs = joiners.trained([(50, 14), (41, 9), (70, 12)])
    inputs[4][2] = rng.permuted(inputs[4][2])  # This one takes more rounds.
    wt.set_num_threads(1)
    expected = results_of(full_ops, inputs)
    wt.set_num_threads(3)
    strided = results_of(full_ops, [Embedded(rng, each).view for each in inputs])
    for ours, theirs in zip(strided, expected, strict=True):
        full_ops.assert_repeats(ours, theirs)
    alone = [each if place in (2, 3) else each[:1] for place, each in enumerate(inputs)]
    cells = scored_cells(full_ops.backend, alone)
    assert (cells == scored_cells(full_ops.backend, inputs)[: len(cells)]).all()
    full_ops.assert_repeats(results_of(full_ops, alone)[1], expected[1][:1], of_products=True)


@pytest.mark.parametrize("activation", JOINER_ACTIVATIONS)
def test_the_bounds_see_the_activation_and_the_dropout(full_ops, activation):
    # With so few features, the mask decides which path is likely.
    inputs = joiners.trained([(30, 8)], margin=40, features=12)
    assert_as_whole_lattice(full_ops, inputs, 1e-4, activation=activation, dropout=0.4, seed=5)


@each_half
def test_in_16_bits(full_ops, rng, dtype):
    inputs = joiners.with_durations(rng, joiners.trained([(40, 12)]))
    inputs[:3] = [each.astype(dtype) for each in inputs[:3]]
    assert scored_cells(full_ops.backend, inputs, durations=DURATIONS).mean() < 0.7
    assert_as_whole_lattice(full_ops, inputs, 2.0**-7, durations=DURATIONS)


def test_many_durations_and_a_vocabulary_of_several_bands(full_ops, rng):
    inputs = [*samples.trained_joiner_inputs([(30, 8), (9, 3)], 200, 1700, margin=16)]
    for _ in range(4):
        inputs = joiners.with_durations(rng, inputs)
    assert_as_whole_lattice(full_ops, inputs, 1e-4, durations=range(12))


def test_labels_that_are_the_blank(full_ops):
    inputs = joiners.trained([(30, 8)])
    inputs[4][0, [0, 4, 7]] = 0
    assert_as_whole_lattice(full_ops, inputs, 1e-4)


@pytest.mark.parametrize("mask", [-np.inf, -3e38, -1e4])
@pytest.mark.parametrize("masked", ["third", "label", "blank", "both", "duration"])
def test_masked_classes(full_ops, rng, masked, mask):
    inputs = joiners.with_durations(rng, joiners.trained([(30, 8)]))
    label = inputs[4][0, 3]
    classes = {"label": [label], "blank": [0], "both": [0, label], "duration": [-1]}
    inputs[3][classes.get(masked, [THIRD_CLASS])] = mask
    if masked in ("third", "duration"):
        assert not scored_cells(full_ops.backend, inputs, durations=DURATIONS)[:9].all()
        assert_as_whole_lattice(full_ops, inputs, 1e-4, durations=DURATIONS)
    costs, whole = (
        full_ops.joint_rnnt_loss(*inputs, 0, durations=DURATIONS, skip_below=x) for x in (None, 0)
    )
    assert costs == pytest.approx(whole, rel=1e-6)


@pytest.mark.parametrize(
    ("place", "value"), [(2, np.nan), (2, np.inf), (2, -np.inf), (3, np.nan), (3, np.inf)]
)
def test_a_class_that_no_bound_reads_still_makes_the_loss_nan(full_ops, place, value):
    inputs = joiners.trained([(20, 6)])
    inputs[place][THIRD_CLASS] = value
    assert np.isnan(full_ops.joint_rnnt_loss(*inputs, 0))


@pytest.mark.parametrize("cause", ["hidden", "logit"])
def test_an_overflow_in_an_unlikely_cell_makes_only_its_utterance_nan(full_ops, cause):
    inputs = joiners.trained([(20, 6), (20, 6)])
    inputs[:3] = [np.concatenate([x, np.zeros_like(x[..., :1])], -1) for x in inputs[:3]]
    # The new feature is positive only in the corner of the first frame and the last position.
    size = np.float32(3e38 if cause == "hidden" else 1e36)
    inputs[0][0, :, -1] = inputs[1][0, :, -1] = -size
    inputs[0][0, 0, -1] = inputs[1][0, -1, -1] = size
    inputs[2][THIRD_CLASS, -1] = 1e3 * (cause == "logit")
    costs = full_ops.joint_rnnt_loss(*inputs, 0, "none", activation="relu")
    assert np.isnan(costs).tolist() == [True, False]


@pytest.mark.parametrize("options", [{"delay_penalty": 1e37}, {"sigma": -1e37}, {"sigma": 1e37}])
def test_options_that_would_overflow_float32(full_ops, rng, options):
    inputs = joiners.with_durations(rng, joiners.trained([(12, 3)]))
    costs, whole = (
        full_ops.joint_rnnt_loss(*inputs, 0, durations=DURATIONS, skip_below=each, **options)
        for each in (None, 0)
    )
    assert costs == pytest.approx(whole, rel=1e-6)
