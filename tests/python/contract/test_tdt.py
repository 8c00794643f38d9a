"""`durations` and `sigma`, in the loss, the aligner and the joiner."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_joint_rnnt_loss import check_against_reference as check_joiner
from test_joint_rnnt_loss import loss_and_gradients

import wavetile as wt
from rnnt_support import (
    assert_costs_close,
    assert_gradient_close,
    check_against_reference,
    every_path,
    known_answers,
    needs_data,
    pack,
    zero_utterance,
)
from support import FLOATS, Embedded, assert_refused, random_joiner, random_utterances, seeds
from wavetile import _reference as reference

USUAL = [0, 1, 2, 3, 4]
any_durations = st.lists(st.sampled_from([0, 1, 2, 3, 4, 9]), min_size=1, unique=True).filter(any)
lengths = st.lists(st.tuples(st.integers(1, 20), st.integers(0, 12)), min_size=1, max_size=3)
options = st.fixed_dictionaries(
    {"durations": any_durations | st.just([*range(19)])},
    optional={
        "blank": st.sampled_from([0, -1]),
        "clamp": st.just(0.05),
        "fastemit_lambda": st.just(0.25),
        "delay_penalty": st.just(0.1),
        "sigma": st.just(0.05),
    },
)


def tdt_utterances(rng, frames, labels, tokens, durations, dtype=np.float32, scale=1):
    logits, targets, *rest = random_utterances(
        rng, frames, labels, tokens + len(durations), dtype, scale
    )
    return logits, targets % tokens, *rest


def weighed_paths(logits, labels, durations, sigma):
    """Each path's weight, its labels' frames and the gradient of minus its log, for blank -1."""
    frames, tokens = len(logits), logits.shape[-1] - len(durations)
    parts = np.split(np.exp(logits.astype(np.float64)), [tokens], -1)
    probabilities = np.concatenate([part / part.sum(-1, keepdims=True) for part in parts], -1)
    steps = [(duration, rise) for duration in durations for rise in (0, 1) if duration + rise]
    for path in every_path(steps, frames, len(labels)):
        if steps[path[-1][2]][1]:
            continue
        weight, emitted, slope = 1.0, [], np.zeros(logits.shape)
        for t, u, step in path:
            duration, rise = steps[step]
            chosen = [labels[u] if rise else tokens - 1, tokens + durations.index(duration)]
            weight *= probabilities[t, u, chosen].prod() * math.exp(-sigma)
            slope[t, u] += probabilities[t, u]
            slope[t, u, chosen] -= 1
            emitted += [t] * rise
        yield weight, emitted, slope


@given(any_durations, st.integers(1, 5), st.integers(0, 3), st.sampled_from([0, 0.25]), seeds)
def test_against_every_path(full_ops, durations, frames, labels, sigma, seed):
    batch = tdt_utterances(np.random.default_rng(seed), [frames], [labels], 4, durations)
    paths = list(weighed_paths(batch[0][0], batch[1][0], durations, sigma))
    total = sum(weight for weight, *_ in paths)
    cost = -math.log(total) if paths else math.inf
    gradient = sum(
        (weight / total * slope for weight, _, slope in paths), np.zeros(batch[0].shape[1:])
    )
    chosen = {"durations": durations, "sigma": sigma}

    costs, grad = full_ops.rnnt_loss_and_grad(*batch, reduction="none", **chosen)
    assert_costs_close(costs, [cost])
    assert_gradient_close(grad[0], gradient)
    exact_costs, exact_grad = reference.rnnt_loss_and_grad(*batch, **chosen)
    np.testing.assert_allclose(exact_costs[0], cost, atol=1e-12)
    np.testing.assert_allclose(exact_grad[0], gradient, atol=1e-12)

    aligned, posteriors = (each[0] for each in full_ops.rnnt_align(*batch, **chosen))
    if not paths:
        assert (aligned.tolist(), posteriors.tolist()) == ([-1] * labels, [0] * labels)
        return
    # A label that is the blank makes ties, so the path is judged by its weight.
    heaviest = max(weight for weight, emitted, _ in paths if emitted == aligned.tolist())
    assert heaviest == pytest.approx(max(weight for weight, *_ in paths), rel=1e-5)
    shares = sum(weight / total * (aligned == emitted) for weight, emitted, _ in paths)
    np.testing.assert_allclose(posteriors, shares, rtol=1e-5)


@needs_data
def test_nemos_answers(full_ops):
    for case in known_answers("tdt_loss"):
        chosen = dict(case["inputs"])
        logits = np.array(chosen.pop("logits"), np.float32)
        indices = [np.array(chosen.pop(key)) for key in ("targets", "T", "U")]
        costs, grad = full_ops.rnnt_loss_and_grad(logits, *indices, reduction="none", **chosen)
        # NeMo reports FastEmit's factor in the loss too.
        assert_costs_close(costs, np.divide(case["loss"], 1 + chosen.get("fastemit_lambda", 0)))
        assert_gradient_close(grad, np.array(case["gradient"]["logits"]))


@given(lengths, st.integers(1, 70), st.sampled_from(FLOATS), options, st.booleans(), seeds)
def test_any_layout_and_options(full_ops, sizes, tokens, dtype, chosen, fused, seed):
    rng = np.random.default_rng(seed)
    batch = tdt_utterances(rng, *zip(*sizes, strict=True), tokens, chosen["durations"], dtype, 2)
    chosen = {**chosen, "fused_log_softmax": fused}
    costs, grad = check_against_reference(full_ops, batch, **chosen)
    chosen["reduction"] = "none"
    full_ops.assert_repeats(full_ops.rnnt_loss(*batch, **chosen), costs)
    logits, *indices = batch
    for stored, expected in ((logits, grad), (pack(logits, *batch[2:]), pack(grad, *batch[2:]))):
        source = Embedded(rng, stored)
        found = full_ops.rnnt_loss_and_grad(source.view, *indices, out=source.view, **chosen)
        full_ops.assert_repeats(found[0], costs)
        full_ops.assert_repeats(found[1], expected)
        source.assert_surroundings_untouched()


@pytest.mark.parametrize(
    ("frames", "labels", "tokens", "scale"), [(200, 50, 1025, 1), (1500, 300, 8, 5)]
)
def test_large_problems(full_ops, frames, labels, tokens, scale):
    batch = tdt_utterances(np.random.default_rng(0), [frames], [labels], tokens, USUAL, scale=scale)
    check_against_reference(full_ops, batch, durations=USUAL, sigma=0.05)


def test_threads_change_no_bit(full_ops):
    batch = tdt_utterances(np.random.default_rng(0), [90, 31, 9], [12, 27, 3], 301, USUAL)
    results = []
    for threads in (1, 3):
        wt.set_num_threads(threads)
        results.append(full_ops.rnnt_loss_and_grad(*batch, durations=USUAL))
    for actual, expected in zip(*results, strict=True):
        full_ops.assert_repeats(actual, expected)


def test_a_tie_goes_to_the_early_label_in_any_order_of_durations(full_ops):
    logits, targets, *rest = zero_utterance(6, 2, 8)
    for durations in ([0, 1, 2], [2, 0, 1], (1, 2, 0), range(3), np.array([2, 1, 0])):
        frames, _ = full_ops.rnnt_align(logits, targets, *rest, 0, durations=durations)
        assert frames.tolist() == [[0, 2]]


@pytest.mark.parametrize("margin", [16, 20])
def test_a_confident_model_keeps_its_small_gradient(full_ops, margin):
    logits, targets, *rest = tdt_utterances(np.random.default_rng(0), [41], [10], 9, USUAL)
    targets %= 8
    t, u = 0, 0
    while t < 41:  # A label of one frame and a blank of three, and at last a blank of one.
        emits = t % 4 == 0 and u < 10
        duration = 1 if t % 4 == 0 else 3
        logits[0, t, u, [targets[0, u] if emits else 8, 9 + duration]] += margin
        t, u = t + duration, u + emits
    costs, grad = full_ops.rnnt_loss_and_grad(logits, targets, *rest, durations=USUAL)
    _, exact = reference.rnnt_loss_and_grad(logits, targets, *rest, durations=USUAL)
    assert 0 < costs < 1e-3
    for part in (np.s_[..., :9], np.s_[..., 9:]):
        assert np.abs(grad - exact)[part].max() <= 1e-4 * np.abs(exact[part]).max()


def test_masks_nan_and_a_missing_path(full_ops):
    batch = tdt_utterances(np.random.default_rng(0), [6, 6, 6, 5, 5], [2] * 5, 4, [2, 4])
    logits = batch[0]
    logits[0, 5, 2, 4] = np.nan  # Every arc of this cell overshoots.
    logits[1, ..., 5] = logits[2, 0, 0, 4:] = -np.inf
    logits[4, 5] = np.nan  # Padding.
    costs, grad = full_ops.rnnt_loss_and_grad(*batch, reduction="none", durations=[2, 4])
    assert np.isnan([costs[0], *grad[0].flat]).all()
    exact = reference.rnnt_loss_and_grad(*(each[1:2] for each in batch), durations=[2, 4])
    assert_costs_close(costs[1:], [*exact[0], np.inf, np.inf, np.inf])
    assert_gradient_close(grad[1:2], exact[1])
    assert not grad[2:].any()


def tdt_joiner(rng, frames, labels, features, tokens, durations, dtype=np.float32, scale=1):
    inputs = [*random_joiner(rng, frames, labels, features, tokens + len(durations), dtype, scale)]
    inputs[4] %= tokens
    return inputs


@given(lengths, st.integers(1, 20), st.integers(2, 40), st.sampled_from(FLOATS), options, seeds)
def test_the_joiner(full_ops, sizes, features, tokens, dtype, chosen, seed):
    rng, counts = np.random.default_rng(seed), zip(*sizes, strict=True)
    check_joiner(
        full_ops, tdt_joiner(rng, *counts, features, tokens, chosen["durations"], dtype), **chosen
    )


@pytest.mark.parametrize("scale", [1, 8])
def test_a_large_joiner(full_ops, scale):
    inputs = tdt_joiner(np.random.default_rng(0), [300, 47], [60, 30], 24, 41, USUAL, scale=scale)
    check_joiner(full_ops, inputs, durations=USUAL, sigma=0.05)


@pytest.mark.parametrize("tokens_are_certain", [False, True])
def test_the_joiner_skips_cells_but_less_than_rounding(full_ops, tokens_are_certain):
    # Each frame has a feature of its own, and there is one position, so the weight's gradient is
    # the logits'. Each even frame is a thousand times less likely than the last to lead to an odd.
    frames = 24
    encoder_out = np.eye(frames, dtype=np.float32)[None]
    weight = np.zeros((2 + 2, frames), np.float32)
    weight[0] = -200 * tokens_are_certain
    weight[2, ::2] = -3.5 * np.arange(0, frames, 2)
    weight[3, 1::2] = -7
    inputs = encoder_out, 0 * encoder_out[:, :1], weight, None, np.zeros((1, 0), "i4")
    inputs += np.array([frames]), np.array([0])
    chosen = {"activation": None, "durations": [1, 2], "sigma": 0.5}
    default, full = (
        loss_and_gradients(full_ops, inputs, skip_below=each, **chosen)[3] for each in (None, 0)
    )
    assert full[:, 9].any()
    assert default[:, 3].any()
    assert not default[:, 9].any()
    assert np.abs(full - default).sum() <= 2.0**-24 * np.abs(full).sum()


def test_the_most_durations(full_ops):
    durations = range(1024)
    batch = tdt_utterances(np.random.default_rng(0), [3], [1], 4, durations)
    check_against_reference(full_ops, batch, durations=durations)


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"durations": []}, "durations is empty"),
        ({"durations": 3}, "durations is of type int; it must be a list of integers"),
        ({"durations": [0, 1.0]}, r"durations\[1\] is of type float"),
        ({"durations": {0, 1}}, "durations is of type set"),
        ({"durations": [0]}, "durations has only 0"),
        ({"durations": [1, -1]}, "durations has -1; each must be from 0"),
        ({"durations": [1, 2**31]}, "durations has 2147483648"),
        ({"durations": [1, 2, 1]}, "durations has 1 twice"),
        ({"durations": [*range(1025)]}, "durations has 1025 entries; it must have at most 1024"),
        ({"durations": range(2**40)}, "durations has 1099511627776 entries"),
        ({"durations": range(6)}, "has 6 classes; it must have the tokens', and then 6"),
        ({"durations": range(5)}, r"the label 1 at position 0 .* within \[0, 1\)"),
        ({"blank": 4}, r"blank must be within \[-4, 4\), .* before the durations"),
        ({"sigma": np.nan}, "sigma is nan"),
        ({"durations": None, "sigma": 0.05}, "sigma is 0.05; it needs durations"),
        ({"one_sym_per_frame": True}, "one_sym_per_frame cannot go with durations"),
        ({"backend": "ascend-sim"}, "backend ascend-sim does not"),
    ],
)
@pytest.mark.parametrize("name", ["rnnt_loss", "rnnt_align", "joint_rnnt_loss"])
def test_refusals(full_ops, name, change, pattern):
    keys = "logits", "targets", "logit_lengths", "target_lengths"
    arguments = dict(zip(keys, zero_utterance(4, 2, 6), strict=True), durations=[0, 1])
    if name == "joint_rnnt_loss":
        rows = arguments.pop("logits")
        arguments |= {"encoder_out": rows[:, :, 0], "predictor_out": rows[:, 0], "bias": None}
        arguments["weight"] = np.eye(6, dtype="f4")
    assert_refused(getattr(full_ops, name), name, arguments | change, pattern)
