"""Broadcast views of a few bytes that stand for more work or memory than there is.

A call that went through any of these element by element would never end.
"""

import numpy as np
import pytest

import wavetile as wt
from rnnt_support import assert_costs_close, zero_cost


def zeros(*shape, dtype=np.float32):
    return np.broadcast_to(dtype(0), shape)


def transcripts(size, width, frames, labels):
    targets = np.broadcast_to(np.int32(1), (size, width))
    return targets, np.broadcast_to(frames, size), np.broadcast_to(labels, size)


def joiner(frames, width, features, classes):
    return zeros(1, frames, features), zeros(1, width, features), zeros(classes, features), None


@pytest.mark.parametrize(
    ("m", "k", "n", "pattern"),
    [
        (1, 2**40, 1, r"K is 1099511627776; it must be at most 2\^31"),
        (1, 2**31 + 1, 1, "K is 2147483649"),
        (1024, 2**31, 1024, r"needs 1024 x 1024 x 2147483648 multiply-adds; .* at most 2\^50"),
    ],
)
def test_matmul_has_limits(ops, m, k, n, pattern):
    with pytest.raises(wt.ArgumentError, match=pattern):
        ops.matmul(zeros(m, k), zeros(k, n))


@pytest.mark.parametrize(
    ("sizes", "pattern"),
    [
        ((1, 1, 2**31 + 1, 2), r"D is 2147483649; it must be at most 2\^31"),
        ((2**10, 2**10, 2**20, 2**11), "needs 1048576 x 2048 x 1048576 multiply-adds"),
    ],
)
def test_the_joiner_has_limits(sizes, pattern):
    frames, width, *_ = sizes
    with pytest.raises(wt.ArgumentError, match=pattern):
        wt.joint_rnnt_loss(*joiner(*sizes), *transcripts(1, width - 1, frames, width - 1))


def test_steps_are_counted_before_they_are_read():
    steps = np.broadcast_to([1, 0], (2**40, 2))
    with pytest.raises(wt.ArgumentError, match=r"steps has 1099511627776 entries; .* at most 1024"):
        wt.lattice_loss(zeros(1, 3, 2, 2**40), steps, *transcripts(1, 1, 3, 1)[1:])


def test_a_stored_logit_counts_as_a_multiply_add(ops):
    with pytest.raises(wt.ArgumentError, match="needs 2097152 x 1073741824 x 1 multiply-adds"):
        ops.rnnt_loss(zeros(1, 2**21, 1, 2**30), *transcripts(1, 0, 2**21, 0))


@pytest.mark.parametrize(
    ("size", "frames", "width"), [(1, 2**22, 2**22), (2**44, 1, 1), (1, 1, 2**44)]
)
@pytest.mark.parametrize("packed", [False, True])
def test_lattices_that_no_memory_could_hold(ops, size, frames, width, packed):
    logits = zeros(2**44, 4) if packed else zeros(size, frames, width, 4)
    with pytest.raises(MemoryError):
        ops.rnnt_loss(logits, *transcripts(size, width - 1, frames, width - 1))


def test_the_joiner_and_the_aligner_ask_for_memory_first_too():
    side = 2**22
    indices = transcripts(1, side - 1, side, side - 1)
    with pytest.raises(MemoryError):
        wt.joint_rnnt_loss(*joiner(side, side, 2, 4), *indices)
    with pytest.raises(MemoryError):
        wt.rnnt_align(zeros(1, side, side, 4), *indices)


def test_the_aligners_frames_must_fit_its_result():
    with pytest.raises(wt.ArgumentError, match=r"logit_lengths 2147483648; .* at most 2147483647"):
        wt.rnnt_align(zeros(1, 2**31, 1, 4), *transcripts(1, 0, 2**31, 0))


def test_padding_costs_the_loss_nothing(ops):
    if ops.backend == "ascend":
        pytest.skip("its kernels take whole tensors")
    for logits in (zeros(1, 2**26, 2**26, 4), zeros(9, 4)):
        costs = ops.rnnt_loss(logits, *transcripts(1, 2**50, 3, 2), 0, reduction="none")
        assert_costs_close(costs, [zero_cost(3, 2, 4)])


def test_nor_does_the_padding_between_a_long_utterance_and_a_wide_one():
    side = 2**20
    lengths = np.array([side, 1]), np.array([0, side - 1])
    targets = np.ones((2, side - 1), np.int32)
    costs = wt.rnnt_loss(zeros(2, side, side, 4), targets, *lengths, 0, reduction="none")
    assert_costs_close(costs, [side * np.log(4)] * 2)
    outputs = zeros(2, side, 1), zeros(2, side, 1)
    costs, _ = wt.joint_rnnt_loss_and_grad(
        *outputs, zeros(4, 1), None, targets, *lengths, 0, "none"
    )
    assert_costs_close(costs, [side * np.log(4)] * 2)


def test_padding_costs_the_aligner_nothing():
    frames, _ = wt.rnnt_align(zeros(1, 2**26, 2**26, 4), *transcripts(1, 2, 3, 2), 0)
    assert frames.tolist() == [[0, 0]]


def test_padding_counts_against_neither_the_joiners_limit_nor_its_memory():
    indices = transcripts(1, 2, 3, 2)
    loss = wt.joint_rnnt_loss(*joiner(2**40, 2**10, 512, 4), *indices, 0)
    assert loss == pytest.approx(zero_cost(3, 2, 4))
    loss, (*gradients, _) = wt.joint_rnnt_loss_and_grad(*joiner(2**20, 2**20, 1, 4), *indices, 0)
    assert loss == pytest.approx(zero_cost(3, 2, 4))
    assert not any(each.any() for each in gradients)
