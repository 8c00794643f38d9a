"""The mask is never stored, so these read it off the gradients, and assume nothing of how it is
drawn."""

import numpy as np
import pytest

import wavetile as wt
from support import Embedded, random_joiner
from wavetile import _reference as reference


def mask_along(full_ops, axis, count, features, size=1, **options):
    """The [size, count, features] factors of a lattice that is one row or one column of cells."""
    frames, labels = (count, 0) if axis == "frames" else (1, count - 1)
    outputs = [np.zeros((size, rows, features), np.float32) for rows in (frames, labels + 1)]
    # Every logit is 0, so the gradient of a cell's hidden values is 1/3 with this weight.
    weight = np.zeros((3, features), np.float32)
    weight[2] = 1
    indices = np.ones((size, labels), int), np.full(size, frames), np.full(size, labels)
    _, gradients = full_ops.joint_rnnt_loss_and_grad(
        *outputs, weight, None, *indices, 0, "sum", activation=None, **options
    )
    return 3 * gradients[axis != "frames"]


def assert_unrelated(first, second):
    correlation = np.corrcoef(first.ravel(), second.ravel())[0, 1]
    assert abs(correlation) < 5 / np.sqrt(first.size)


@pytest.mark.parametrize("axis", ["frames", "labels"])
@pytest.mark.parametrize("dropout", [0.01, 0.2, 0.5, 0.9])
def test_features_are_dropped_independently_at_the_rate_asked_for(full_ops, axis, dropout):
    factors = mask_along(full_ops, axis, 400, 900, 3, dropout=dropout, seed=0)
    kept = factors != 0
    np.testing.assert_allclose(factors[kept], 1 / (1 - dropout), rtol=1e-5)
    variance = dropout * (1 - dropout)
    assert abs(kept.mean() - (1 - dropout)) < 5 * np.sqrt(variance / kept.size)
    # Each cell's share, and each feature's, spreads as a binomial one does.
    for shares, draws in ((kept.mean(2), 900), (kept.mean((0, 1)), 1200)):
        assert abs(shares.var() * draws / variance - 1) < 5 * np.sqrt(2 / shares.size)
    for along, steps in ((0, [1]), (1, [1, 2, 96]), (2, [1, 2, 3, 8, 16, 384])):
        for step in steps:
            assert_unrelated(kept, np.roll(kept, step, along))


def test_the_seed_alone_decides_the_mask(full_ops):
    def kept(seed, axis="frames"):
        return mask_along(full_ops, axis, 300, 200, dropout=0.5, seed=seed) != 0

    np.testing.assert_array_equal(kept(2**64 - 1), kept(np.uint64(2**64 - 1)))
    for seed in (1, 2**32, 2**63, None):
        assert_unrelated(kept(0), kept(seed))
    assert_unrelated(kept(0)[:, 1:], kept(1)[:, :-1])
    assert_unrelated(kept(0)[:, 1:], kept(0, "labels")[:, 1:])
    assert_unrelated(kept(None), kept(None))


@pytest.mark.parametrize(("axis", "frames", "labels"), [("frames", 150, 0), ("labels", 1, 149)])
@pytest.mark.parametrize("activation", ["tanh", "gelu"])
def test_against_float64_with_the_mask_that_was_used(full_ops, axis, frames, labels, activation):
    inputs = random_joiner(np.random.default_rng(0), [frames] * 2, [labels] * 2, 401, 9)
    options = {"dropout": 0.3, "seed": 5}
    kept = (
        mask_along(full_ops, axis, 150, 401, 2, **options).reshape(2, frames, labels + 1, 401) != 0
    )
    costs, gradients = full_ops.joint_rnnt_loss_and_grad(
        *inputs, reduction="none", activation=activation, **options
    )
    exact_costs, exact = reference.joint_rnnt_loss_and_grad(
        *inputs, activation=activation, factors=kept / 0.7
    )
    np.testing.assert_allclose(costs, exact_costs, rtol=reference.RNNT_LOSS_RELATIVE_BOUND)
    for ours, truth in zip(gradients, exact, strict=True):
        assert abs(ours - truth).max() <= reference.JOINT_GRADIENT_BOUND * abs(truth).max()


@pytest.mark.parametrize("activation", ["tanh", "gelu", "silu"])
@pytest.mark.parametrize("scale", [1, 6])  # The second skips many cells.
def test_the_gradient_is_that_of_the_loss_with_the_seed_held(full_ops, activation, scale):
    inputs = random_joiner(np.random.default_rng(0), [24, 15], [7, 9], 40, 11, scale=scale)
    options = {"activation": activation, "dropout": 0.4, "seed": 3}
    _, gradients = full_ops.joint_rnnt_loss_and_grad(*inputs, **options)
    for place, gradient in enumerate(gradients):
        length, step = np.linalg.norm(gradient), 0.01

        def loss_at(distance, place=place, direction=gradient / length):
            moved = [*inputs]
            moved[place] = inputs[place] + distance * direction
            return float(full_ops.joint_rnnt_loss(*moved, **options))

        assert (loss_at(step) - loss_at(-step)) / (2 * step) == pytest.approx(length, rel=3e-3)


def test_the_mask_depends_on_neither_threads_nor_layout(full_ops):
    rng = np.random.default_rng(0)
    inputs = random_joiner(rng, [60, 41], [20, 9], 70, 60)
    results = []
    for threads, views in ((1, inputs), (5, [Embedded(rng, each).view for each in inputs])):
        wt.set_num_threads(threads)
        loss, gradients = full_ops.joint_rnnt_loss_and_grad(*views, dropout=0.2, seed=1)
        results.append([loss, *gradients])
    for first, second in zip(*results, strict=True):
        full_ops.assert_repeats(first, second)


def test_dropping_nothing_and_everything(full_ops):
    encoder_out, predictor_out, weight, *rest = random_joiner(
        np.random.default_rng(0), [5], [3], 8, 6
    )

    def loss(weight, **options):
        return full_ops.joint_rnnt_loss(encoder_out, predictor_out, weight, *rest, **options)

    assert loss(weight, dropout=0, seed=9) == loss(weight)
    assert loss(weight, dropout=1) == loss(0 * weight)
    encoder_out[0, 0, 0] = np.nan
    assert np.isnan(loss(weight, dropout=1))


@pytest.mark.parametrize(
    ("options", "steepest"),
    [
        ({"activation": "gelu"}, 1.129),
        ({"activation": "silu"}, 1.1),
        ({"activation": "sigmoid"}, 0.25),
        ({"activation": "leaky_relu", "alpha": -3}, 3),
    ],
)
@pytest.mark.parametrize("dropout", [0, 0.8])
def test_the_bound_on_skipped_cells_is_reached_in_the_worst_case(
    full_ops, options, steepest, dropout
):
    # Two frames and one label. Every sum is where the activation is steepest.
    grid = np.linspace(-4, 4, 8001)
    slopes = abs(reference.slope(grid, options["activation"], options.get("alpha", 0)))
    assert slopes.max() == pytest.approx(steepest, rel=1e-3)
    features = 64
    encoder_out = np.full((1, 2, features), grid[slopes.argmax()], np.float32)
    # Class 2 has nearly all the probability, so a cell's gradient has the largest norm, 2 gamma.
    weight = np.tile(np.array([[-1e-7], [-1e-7], [1e-7]], np.float32), features)
    inputs = encoder_out, np.zeros_like(encoder_out), weight, np.array([-20, -20, 0], np.float32)
    indices = np.array([[1]]), np.array([2]), np.array([1])
    full, partial = (
        full_ops.joint_rnnt_loss_and_grad(
            *inputs, *indices, 0, skip_below=threshold, dropout=dropout, seed=0, **options
        )[1]
        for threshold in (0, 0.9)
    )
    skipped = 0.5  # In each frame, the cell that only one of the two paths crosses.
    bound = 2 * skipped * 1e-7 * steepest / (1 - dropout)
    assert abs(full[0] - partial[0]).max() == pytest.approx(bound, rel=2e-3)
