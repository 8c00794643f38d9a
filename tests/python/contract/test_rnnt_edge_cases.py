"""Inputs that have broken other implementations of the loss."""

import numpy as np
import pytest

from rnnt_support import assert_costs_close, check_against_reference, zero_cost, zero_utterance
from support import BFLOAT16, each_float, random_utterances


def test_lengths_of_one(ops):
    lengths = np.array([2, 1, 1, 1])
    batch = np.zeros((4, 2, 3, 5), np.float32), np.ones((4, 2), np.int32), lengths, lengths
    costs, _ = check_against_reference(ops, batch, blank=0)
    assert_costs_close(costs, [5.339139, 3.218876, 3.218876, 3.218876])


def test_extra_padding(ops):
    logits, targets, _, labels = zero_utterance(4, 2, 5)
    costs, grad = check_against_reference(ops, (logits, targets, np.array([3]), labels), blank=0)
    assert_costs_close(costs, [6.255430])
    assert not grad[0, 3].any()


@each_float
@pytest.mark.parametrize("fused", [True, False])
def test_padding_may_hold_anything(ops, dtype, fused):
    batch = random_utterances(np.random.default_rng(0), [5, 2, 3], [1, 4, 0], 19, dtype)
    costs, grad = ops.rnnt_loss_and_grad(*batch, reduction="none", fused_log_softmax=fused)
    logits, targets = np.full((3, 7, 8, 19), np.nan, dtype), np.full((3, 6), -100)
    expected = np.zeros_like(logits)
    for b, (t, u) in enumerate(zip(*batch[2:], strict=True)):
        logits[b, :t, : u + 1], targets[b, :u] = batch[0][b, :t, : u + 1], batch[1][b, :u]
        expected[b, :t, : u + 1] = grad[b, :t, : u + 1]
    padded = ops.rnnt_loss_and_grad(
        logits, targets, *batch[2:], reduction="none", fused_log_softmax=fused, out=logits
    )
    ops.assert_repeats(padded[0], costs)
    ops.assert_repeats(padded[1], expected)


def test_a_label_equal_to_blank(ops):
    logits, targets, *lengths = zero_utterance(2, 1, 3)
    costs, grad = check_against_reference(ops, (logits, 0 * targets, *lengths), blank=0)
    assert_costs_close(costs, [2.602690])
    assert grad[0, 0, 0, 0] == pytest.approx(-2 / 3)


@pytest.mark.parametrize("dtype", [BFLOAT16, np.float16])
def test_sums_are_not_kept_in_the_storage_type(ops, dtype):
    loss = ops.rnnt_loss(*zero_utterance(400, 20, 500, dtype), blank=0, reduction="none")
    assert_costs_close(loss, [zero_cost(400, 20, 500)])
    assert loss[0] == pytest.approx(2532.174, abs=1e-3)


def test_a_sum_beyond_float16(ops):
    batch = [np.concatenate([each] * 32) for each in zero_utterance(400, 0, 500, np.float16)]
    assert_costs_close(
        ops.rnnt_loss(*batch, 0, reduction="sum")[None], [32 * zero_cost(400, 0, 500)]
    )


@each_float
def test_masked_classes(ops, dtype):
    batch = zero_utterance(3, 1, 3, dtype)
    batch[0][0, :2, 0, 1] = -np.inf
    costs, _ = check_against_reference(ops, batch, blank=0)
    assert_costs_close(costs, [3.583519])

    batch[0][0, 2, 0, 1] = -np.inf
    loss, grad = ops.rnnt_loss_and_grad(*batch, blank=0)
    assert loss == np.inf
    assert not grad.any()


def test_a_row_masked_throughout_is_a_node_that_no_path_crosses(ops):
    batch = zero_utterance(2, 1, 3)
    batch[0][0, 1, 0] = -np.inf
    loss, grad = ops.rnnt_loss_and_grad(*batch, blank=0)
    assert loss == pytest.approx(3 * np.log(3))
    np.testing.assert_allclose(grad[0, :, 0], [[1 / 3, -2 / 3, 1 / 3], [0, 0, 0]], atol=1e-6)


def test_large_finite_masks_act_like_infinite_ones(ops):
    batch = random_utterances(np.random.default_rng(0), [12], [5], 20)
    batch[0][0, :6, 2, batch[1][0, 2]] = np.finfo(np.float32).min
    check_against_reference(ops, batch)


def test_an_empty_transcript(ops):
    costs, _ = check_against_reference(ops, zero_utterance(4, 0, 5), blank=0)
    assert_costs_close(costs, [6.437752])
    mixed = (
        np.zeros((2, 4, 3, 5), np.float32),
        np.ones((2, 2), int),
        np.array([4, 4]),
        np.array([0, 2]),
    )
    costs, _ = check_against_reference(ops, mixed, blank=0)
    assert_costs_close(costs, [6.437752, zero_cost(4, 2, 5)])


def test_an_empty_batch(ops):
    batch = np.zeros((0, 3, 2, 5), np.float32), np.zeros((0, 1), int), *np.zeros((2, 0), int)
    costs, grad = ops.rnnt_loss_and_grad(*batch, reduction="none")
    assert (costs.shape, grad.shape) == ((0,), (0, 3, 2, 5))
    assert ops.rnnt_loss(*batch, reduction="sum") == 0
    assert np.isnan(ops.rnnt_loss(*batch, reduction="mean"))


def test_time_major_logits(ops):
    logits, *indices = random_utterances(np.random.default_rng(0), [9, 6, 7], [4, 5, 1], 33)
    view = np.ascontiguousarray(logits.swapaxes(0, 1)).swapaxes(0, 1)
    for actual, expected in zip(
        ops.rnnt_loss_and_grad(view, *indices),
        ops.rnnt_loss_and_grad(logits, *indices),
        strict=True,
    ):
        ops.assert_repeats(actual, expected)


def test_one_symbol_a_frame_needs_a_frame_for_the_final_blank(ops):
    costs, _ = check_against_reference(
        ops, zero_utterance(4, 2, 5), blank=0, one_sym_per_frame=True
    )
    assert_costs_close(costs, [5.339139])
    loss, grad = ops.rnnt_loss_and_grad(*zero_utterance(2, 2, 5), 0, one_sym_per_frame=True)
    assert loss == np.inf
    assert not grad.any()


@each_float
@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("clamp", [-1, 0.1])
def test_nan_fills_its_utterance_and_no_other(ops, dtype, poison, clamp):
    batch = random_utterances(np.random.default_rng(0), [4, 3, 4], [3, 2, 3], 19, dtype)
    clean_costs, clean_grad = ops.rnnt_loss_and_grad(*batch, clamp=clamp, reduction="none")
    for t, u, v in np.ndindex(3, 3, 19):
        logits = batch[0].copy()
        logits[1, t, u, v] = poison
        costs, grad = ops.rnnt_loss_and_grad(logits, *batch[1:], clamp=clamp, reduction="none")
        assert np.isnan(costs[1])
        assert np.isnan(grad[1, :3, :3]).all()
        assert not grad[1, 3].any()
        ops.assert_repeats(costs[::2], clean_costs[::2])
        ops.assert_repeats(grad[::2], clean_grad[::2])


def test_nan_fills_its_utterance_without_the_softmax_too(ops):
    logits, *indices = zero_utterance(2, 1, 20)
    logits[0, 0, 0, 0] = np.nan
    loss, grad = ops.rnnt_loss_and_grad(logits, *indices, blank=0, fused_log_softmax=False)
    assert np.isnan(loss)
    assert np.isnan(grad).all()
