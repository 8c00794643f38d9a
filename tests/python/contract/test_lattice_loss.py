import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wavetile as wt
from rnnt_support import assert_costs_close, assert_gradient_close, every_path, pack
from support import Embedded, assert_refused, assert_same_bits, normal, seeds
from wavetile import _reference as reference

RNNT = [(1, 0), (0, 1)]
MULTI_BLANK = [(1, 0), (0, 1), (2, 0), (4, 0), (8, 0), (3, 1)]
any_step = st.tuples(st.sampled_from([0, 1, 1, 2, 3, 2**31 - 1]), st.integers(0, 1)).filter(any)


def random_lattices(rng, frames, labels, steps, scale=1):
    shape = len(frames), max(frames), max(labels) + 1, len(steps)
    return normal(rng, shape, np.float32, scale), steps, np.array(frames), np.array(labels)


@given(st.lists(any_step, min_size=1, max_size=6), st.integers(1, 4), st.integers(0, 3), seeds)
def test_against_every_path(full_ops, steps, frames, labels, seed):
    rng = np.random.default_rng(seed)
    scores, *rest = random_lattices(rng, [frames], [labels], steps)
    scores[rng.random(scores.shape) < 0.1] = -np.inf
    total, through = 0.0, np.zeros(scores.shape[1:])
    for path in every_path(steps, frames, labels):
        weight = math.exp(sum(float(scores[0][arc]) for arc in path))
        total += weight
        through[tuple(np.transpose(path))] += weight
    cost, posteriors = (-math.log(total), through / total) if total else (math.inf, through)

    costs, grad = full_ops.lattice_loss_and_grad(scores, *rest, "none")
    assert_costs_close(costs, [cost])
    assert_gradient_close(grad[0], -posteriors)
    # The other tests lean on the reference, so it answers to the definition too.
    for actual, exact in zip(
        reference.arc_posteriors(scores[0], steps), (cost, posteriors), strict=True
    ):
        np.testing.assert_allclose(actual, exact, atol=1e-12)


@pytest.mark.parametrize("steps", [RNNT, MULTI_BLANK, [(1, 0), (1, 1), (2, 1)]], ids=len)
@pytest.mark.parametrize(("frames", "labels"), [(1500, 30), (340, 300)])
def test_long_and_wide_lattices(full_ops, steps, frames, labels):
    batch = random_lattices(np.random.default_rng(0), [frames], [labels], steps, scale=5)
    cost, posteriors = reference.arc_posteriors(batch[0][0], steps)
    costs, grad = full_ops.lattice_loss_and_grad(*batch, "none")
    assert_costs_close(costs, [cost])
    assert_gradient_close(grad[0], -posteriors)


def test_layout_threads_and_what_is_never_read_change_nothing(full_ops):
    rng = np.random.default_rng(0)
    scores, steps, *lengths = random_lattices(rng, [60, 31, 9], [12, 27, 0], MULTI_BLANK)
    wt.set_num_threads(1)
    costs, grad = full_ops.lattice_loss_and_grad(scores, steps, *lengths, "none")
    wt.set_num_threads(3)
    for b, (frames, labels) in enumerate(zip(*lengths, strict=True)):
        for unread in (np.s_[b, frames:], np.s_[b, :, labels + 1 :], np.s_[b, :, labels, 1]):
            scores[unread] = np.nan
            assert not grad[unread].any()
    for stored, expected in ((scores, grad), (pack(scores, *lengths), pack(grad, *lengths))):
        inputs = Embedded(rng, stored).view, np.array(steps), *(x.astype("i4") for x in lengths)
        found = full_ops.lattice_loss_and_grad(*inputs, "none")
        assert_same_bits(found[0], costs)
        assert_same_bits(found[1], expected)
        assert_same_bits(full_ops.lattice_loss(*inputs, "none"), costs)


@pytest.mark.parametrize(("reduction", "divisor"), [({"reduction": "sum"}, 1), ({}, 3)])
def test_reductions(full_ops, reduction, divisor):
    batch = random_lattices(np.random.default_rng(0), [6, 3, 4], [2, 3, 0], RNNT)
    costs, grad = full_ops.lattice_loss_and_grad(*batch, "none")
    loss, reduced = full_ops.lattice_loss_and_grad(*batch, **reduction)
    assert loss.shape == ()
    np.testing.assert_allclose(loss, costs.sum() / divisor, 1e-6)
    np.testing.assert_allclose(reduced, grad / divisor, 1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_stays_in_its_utterance(full_ops, bad):
    batch = random_lattices(np.random.default_rng(0), [4, 5], [2, 3], MULTI_BLANK)
    clean = full_ops.lattice_loss_and_grad(*batch, "none")
    batch[0][0, 1, 1, 2] = bad
    costs, grad = full_ops.lattice_loss_and_grad(*batch, "none")
    assert np.isnan([costs[0], *grad[0, :4, :3].flat]).all()
    assert costs[1] == clean[0][1]
    assert_same_bits(grad[1], clean[1][1])


@pytest.mark.parametrize("shape", [(0, 2), (0, 3, 2, 2)])
def test_an_empty_batch(full_ops, shape):
    batch = np.zeros(shape, "f4"), RNNT, np.zeros(0, "i4"), np.zeros(0, "i4")
    costs, grad = full_ops.lattice_loss_and_grad(*batch, "none")
    assert (costs.shape, grad.shape, full_ops.lattice_loss(*batch, "sum")) == ((0,), shape, 0)


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"steps": []}, "steps is empty"),
        ({"steps": 2}, "steps is of type int; it must be a list of pairs"),
        ({"steps": [1, 0]}, r"steps\[0\] is of type int"),
        ({"steps": [(1, 0), (0, 1, 1)]}, r"steps\[1\] is \[0, 1, 1\]; it must be a pair"),
        ({"steps": [(1, 0), (0.5, 1)]}, r"steps\[1\]\[0\] is of type float"),
        ({"steps": [(1, 0), (0, 0)]}, r"steps has \(0, 0\)"),
        ({"steps": [(1, 0), (-1, 1)]}, r"steps has \(-1, 1\)"),
        ({"steps": [(1, 0), (1, 2)]}, r"steps has \(1, 2\)"),
        ({"steps": [(2**31, 0), (0, 1)]}, r"steps has \(2147483648, 0\)"),
        ({"steps": [(1, 0)] * 1025}, "steps has 1025 entries; it must have at most 1024"),
        ({"steps": [(1, 0)] * 1024}, "its last axis must be 1024"),
        ({"steps": [(1, 0)]}, "its last axis must be 1"),
        ({"scores": np.zeros((1, 4, 3, 2), "f2")}, "scores has dtype float16"),
        ({"scores": np.zeros((4, 3, 2), "f4")}, "scores must be 4-D"),
        ({"scores": np.zeros((13, 2), "f4")}, "the packed scores has 13 rows; it must have 12"),
        ({"logit_lengths": np.array([5])}, "utterance 0 has logit_lengths 5"),
        ({"logit_lengths": np.array([0])}, "utterance 0 has logit_lengths 0"),
        ({"target_lengths": np.array([3])}, "target_lengths 3; .* 2, for the shape of scores"),
        ({"target_lengths": np.array([1, 1])}, "batch dimension mismatch"),
        ({"reduction": "max"}, "reduction should be one of"),
        ({"backend": "ascend-sim"}, "ascend-sim does not have this operator"),
    ],
)
def test_refusals(full_ops, change, pattern):
    names = "scores", "steps", "logit_lengths", "target_lengths"
    batch = random_lattices(np.random.default_rng(0), [4], [2], RNNT)
    arguments = dict(zip(names, batch, strict=True))
    for operator in (full_ops.lattice_loss, full_ops.lattice_loss_and_grad):
        assert_refused(operator, "lattice_loss", arguments | change, pattern)
