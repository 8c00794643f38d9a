import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnnt_support import (
    DATA,
    assert_costs_close,
    assert_gradient_close,
    check_against_reference,
    enumerate_paths,
    needs_data,
    pack,
)
from support import FLOATS, Embedded, assert_same_bits, each_float, random_utterances, seeds
from wavetile import _reference as reference

lengths = st.lists(st.tuples(st.integers(1, 24), st.integers(0, 20)), min_size=1, max_size=4)
options = st.fixed_dictionaries(
    {},
    optional={
        "blank": st.sampled_from([0, -1]),
        "clamp": st.sampled_from([0, 0.05]),
        "fused_log_softmax": st.booleans(),
        "fastemit_lambda": st.just(0.25),
        "delay_penalty": st.sampled_from([-1, 0.1]),
        "one_sym_per_frame": st.booleans(),
    },
)


@given(st.integers(1, 5), st.integers(0, 4), st.integers(1, 5), st.booleans(), st.booleans(), seeds)
def test_against_path_enumeration(ops, frames, labels, classes, one_sym, delayed, seed):
    rng = np.random.default_rng(seed)
    batch = random_utterances(rng, [frames], [labels], classes)
    chosen = {
        "blank": int(rng.integers(classes)),
        "one_sym_per_frame": one_sym,
        "delay_penalty": 0.3 * delayed,
    }
    cost, gradient = enumerate_paths(batch[0][0], batch[1][0], **chosen)

    costs, grad = ops.rnnt_loss_and_grad(*batch, reduction="none", **chosen)
    assert_costs_close(costs, [cost])
    assert_gradient_close(grad[0], gradient)
    # The other tests lean on the reference, so it answers to the definition too.
    exact_costs, exact_grad = reference.rnnt_loss_and_grad(*batch, **chosen)
    np.testing.assert_allclose(exact_costs[0], cost, atol=1e-12)
    np.testing.assert_allclose(exact_grad[0], gradient, atol=1e-12)


@needs_data
def test_published_answers(ops):
    cases = json.loads(Path(DATA, "rnnt-known-answers.json").read_text())
    assert cases
    for case in cases:
        costs, grad = ops.rnnt_loss_and_grad(
            np.array(case["logits"], np.float32),
            *(
                np.array(case[key], np.int32)
                for key in ("targets", "logit_lengths", "target_lengths")
            ),
            case["blank"],
            **case["options"],
        )
        for actual, key in ((costs, "costs"), (grad, "gradients")):
            np.testing.assert_allclose(actual, case[key], rtol=0, atol=2e-6, err_msg=case["name"])


@needs_data
def test_a_batch_of_librispeech_shapes(ops):
    shapes = np.loadtxt(Path(DATA, "librispeech-shapes.csv"), int, delimiter=",", skiprows=1)
    check_against_reference(ops, random_utterances(np.random.default_rng(0), *shapes[5:11].T, 40))


@given(lengths, st.integers(1, 70), st.sampled_from(FLOATS), options, seeds)
def test_any_layout_and_options(ops, sizes, classes, dtype, chosen, seed):
    rng = np.random.default_rng(seed)
    batch = random_utterances(rng, *zip(*sizes, strict=True), classes, dtype, scale=2)
    costs, grad = check_against_reference(ops, batch, **chosen)
    chosen = {**chosen, "reduction": "none"}
    ops.assert_repeats(ops.rnnt_loss(*batch, **chosen), costs)

    logits, *indices = batch
    indices = [Embedded(rng, each.astype(rng.choice(["i4", "i8"]))).view for each in indices]
    for stored, expected in ((logits, grad), (pack(logits, *batch[2:]), pack(grad, *batch[2:]))):
        source, out = Embedded(rng, stored), Embedded(rng, np.full_like(stored, np.nan))
        for target in (out, source):
            result = ops.rnnt_loss_and_grad(source.view, *indices, out=target.view, **chosen)
            assert result[1] is target.view
            ops.assert_repeats(result[0], costs)
            ops.assert_repeats(result[1], expected)
            target.assert_surroundings_untouched()


@pytest.mark.parametrize(
    ("frames", "labels", "classes", "scale"),
    [
        (400, 90, 500, 1),
        (400, 90, 50, 5),
        (1500, 300, 16, 1),
        (1500, 300, 16, 5),
        (1500, 300, 8, 40),
    ],
)
@pytest.mark.long
def test_long_utterances_do_not_drift(ops, frames, labels, classes, scale):
    batch = random_utterances(np.random.default_rng(0), [frames], [labels], classes, scale=scale)
    check_against_reference(ops, batch)


@pytest.mark.long
@pytest.mark.parametrize("one_sym", [False, True])
def test_long_transcripts_padded_and_packed(ops, one_sym):
    """Either side of 512 columns, where the Ascend kernel cuts its lattice."""
    batch = random_utterances(np.random.default_rng(0), [530, 1070, 600], [511, 1030, 512], 3)
    chosen = {"one_sym_per_frame": one_sym, "delay_penalty": 0.001}
    costs, grad = check_against_reference(ops, batch, **chosen)
    packed = pack(batch[0], *batch[2:])
    result = ops.rnnt_loss_and_grad(packed, *batch[1:], reduction="none", **chosen)
    ops.assert_repeats(result[0], costs)
    ops.assert_repeats(result[1], pack(grad, *batch[2:]))


def test_many_more_utterances_than_cores(ops):
    rng = np.random.default_rng(0)
    batch = random_utterances(rng, rng.integers(1, 10, 250), rng.integers(0, 4, 250), 20)
    check_against_reference(ops, batch)


@pytest.mark.parametrize(
    ("frames", "labels", "classes"), [(1, 3000, 3), (3000, 0, 3), (2, 2, 70001)]
)
def test_lopsided_shapes(ops, frames, labels, classes):
    batch = random_utterances(np.random.default_rng(0), [frames], [labels], classes)
    check_against_reference(ops, batch)


@pytest.mark.parametrize("margin", [12, 17, 20, 60])
def test_a_confident_model_keeps_its_small_loss_exact(ops, margin):
    frames, labels = 1500, 100
    batch = random_utterances(np.random.default_rng(0), [frames], [labels], 64, scale=0.1)
    logits, targets = batch[:2]
    targets %= 63
    due = np.arange(frames)[:, None] >= 14 * np.arange(labels + 1)
    due[:, labels] = False
    t, u = np.indices(due.shape)
    logits[0, t, u, np.where(due, np.append(targets, 0)[u], 63)] += margin
    costs, _ = check_against_reference(ops, batch)
    assert costs[0] < 1


def confident_utterance(margin, either_order):
    """The blank or the label that is due has `margin` added. With `either_order`, both have it in
    frame 3u + 1, so that label u comes there or in the next, and the cost is still tiny."""
    logits, targets, *lengths = random_utterances(np.random.default_rng(0), [40], [10], 50)
    targets %= 49
    t, u = np.indices((40, 11))
    label, is_due = np.append(targets, 49)[u], t >= 3 * u + 2
    logits[0, t, u, np.where(is_due, label, 49)] += margin
    if either_order:
        early = (t == 3 * u + 1) & (u < 10)
        logits[0, t[early], u[early], label[early]] += margin
    return logits, targets, *lengths


@pytest.mark.parametrize(
    ("margin", "either_order"), [(10, False), (20, False), (25, False), (10, True), (20, True)]
)
def test_a_confident_models_small_gradient_is_exact(backend, ops, margin, either_order):
    batch = confident_utterance(margin, either_order)
    costs, grad = check_against_reference(ops, batch)
    assert costs[0] < 1e4 * np.exp(-margin)
    # It is promised where the arcs are float64. torch's float32 ones serve for one alignment.
    if backend in ("cpu", "cuda") or (backend == "torch" and not either_order):
        exact = reference.rnnt_loss_and_grad(*batch)[1]
        assert abs(grad - exact).max() <= 1e-4 * abs(exact).max()


def test_a_gradient_too_small_for_the_float64_reference(backend, ops):
    logits = np.array([[[[60, 1, 2]]]], np.float32)
    _, grad = ops.rnnt_loss_and_grad(logits, np.zeros((1, 0), int), *np.array([[1], [0]]), 0)
    others = np.exp([-59, -58])
    tolerance = {"atol": 3e-4} if "ascend" in backend else {"rtol": 1e-4}
    np.testing.assert_allclose(grad.ravel(), [-others.sum(), *others], **tolerance)


@pytest.mark.parametrize("clamp", [1e-40, 1e-50])
def test_a_clamp_too_small_for_float32_still_clamps(ops, clamp):
    batch = random_utterances(np.random.default_rng(0), [3], [2], 5)
    assert abs(ops.rnnt_loss_and_grad(*batch, clamp=clamp)[1]).max() <= 2.0**-126


@pytest.mark.parametrize("offset", [-3e38, -1e4, -100, -28, 39, 85, 1e4, 3e38])
def test_logits_far_from_zero(ops, offset):
    logits, *indices = random_utterances(np.random.default_rng(0), [30, 9], [7, 11], 45)
    logits[:, ::2] += np.float32(offset)
    check_against_reference(ops, (logits, *indices))


def test_whether_a_row_is_shifted_does_not_depend_on_the_row_before(ops):
    rng = np.random.default_rng(0)
    logits, *indices = random_utterances(rng, [40, 30], [9, 12], 150, scale=0.3)
    logits += rng.choice([-90, -30, -28, -27.5, 0, 38, 40, 41, 90], (*logits.shape[:3], 1))
    costs, grad = check_against_reference(ops, (logits, *indices))
    # Rows whose classes are strided go to the kernel in other groups.
    strided = ops.rnnt_loss_and_grad(np.asfortranarray(logits), *indices, reduction="none")
    ops.assert_repeats(strided[0], costs)
    ops.assert_repeats(strided[1], grad)


@pytest.mark.parametrize("value", [0.3, -7.7])
def test_equal_logits_do_not_bias_the_sum(ops, value):
    logits, *indices = random_utterances(np.random.default_rng(0), [6], [3], 50_000)
    logits[...] = value
    logits[..., -1] += 12
    check_against_reference(ops, (logits, *indices))


@each_float
def test_gradients_larger_than_the_caches(ops, dtype):
    one = random_utterances(np.random.default_rng(0), [40, 25], [6, 9], 1001, dtype)
    _, grad = check_against_reference(ops, one)
    many = [np.concatenate([each] * 12) for each in one]
    _, grads = ops.rnnt_loss_and_grad(*many, reduction="sum", out=np.full_like(many[0], np.nan))
    ops.assert_repeats(grads, np.concatenate([grad] * 12))


def test_reductions_and_defaults(ops):
    batch = random_utterances(np.random.default_rng(0), [5, 3, 4], [2, 3, 0], 6)
    costs, grad = reference.rnnt_loss_and_grad(*batch, blank=5)
    for chosen, divisor in (({"reduction": "sum"}, 1), ({"reduction": "mean"}, 3), ({}, 3)):
        loss, actual = ops.rnnt_loss_and_grad(*batch, **chosen)
        assert loss.shape == ()
        assert_costs_close(loss[None], [costs.sum() / divisor])
        assert_gradient_close(actual, grad / divisor)
        assert_same_bits(ops.rnnt_loss(*batch, **chosen), loss)


def test_clamp_comes_before_the_mean(ops):
    batch = random_utterances(np.random.default_rng(0), [4, 4], [2, 2], 5)
    for reduction, largest in (("sum", 0.1), ("mean", 0.05)):
        loss, grad = ops.rnnt_loss_and_grad(*batch, clamp=0.1, reduction=reduction)
        assert (grad.min(), grad.max()) == (-np.float32(largest), np.float32(largest))
        assert loss == ops.rnnt_loss(*batch, reduction=reduction)


def test_fastemit_leaves_the_loss_alone(ops):
    batch = random_utterances(np.random.default_rng(0), [6], [3], 5)
    loss, grad = ops.rnnt_loss_and_grad(*batch)
    eager_loss, eager_grad = ops.rnnt_loss_and_grad(*batch, fastemit_lambda=0.5)
    assert eager_loss == loss
    assert np.abs(eager_grad - grad).max() > 0.01


def test_the_inputs_are_left_as_they_were(ops):
    batch = random_utterances(np.random.default_rng(0), [6, 2], [3, 1], 5)
    copies = [each.copy() for each in batch]
    ops.rnnt_loss_and_grad(*batch)
    for each, copy in zip(batch, copies, strict=True):
        assert_same_bits(each, copy)
