import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import joiners
import wavetile as wt
from joiners import CLASSES, DURATIONS, THIRD_CLASS
from rnnt_support import assert_costs_close, every_path
from support import Embedded, assert_refused, each_half, random_joiner, seeds
from wavetile import _reference as reference
from wavetile._declarations import JointInputs


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def logits_of(inputs, activation="tanh"):
    encoder_out, predictor_out, weight, bias = inputs[:4]
    sums = encoder_out.astype(np.float64)[:, :, None] + predictor_out[:, None]
    return reference.matmul(reference.activate(sums, activation, 0.01), weight.T, bias)[0]


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, -1, keepdims=True)


def align(full_ops, inputs, *arguments, **options):
    return wt.Alignment(*full_ops.joint_rnnt_align(*inputs, *arguments, **options))


@given(
    seed=seeds,
    kind=st.sampled_from(joiners.KINDS),
    frames=st.integers(1, 30),
    count=st.integers(0, 10),
    lattice=st.sampled_from(
        [{}, {"one_sym_per_frame": True}, {"durations": DURATIONS, "sigma": 0.05}]
    ),
)
def test_it_is_rnnt_align_of_the_logits(full_ops, seed, kind, frames, count, lattice):
    inputs, activation = joiners.make_model(kind, np.random.default_rng(seed), frames, count)
    found = align(full_ops, inputs, 0, activation=activation, **lattice)
    logits = logits_of(inputs, activation)
    starts, posteriors = wt.rnnt_align(logits.astype(np.float32), *inputs[4:], 0, **lattice)
    assert [each.dtype for each in found] == [np.int32] * 2 + [np.float32] * 3
    np.testing.assert_array_equal(found.starts, starts)
    np.testing.assert_allclose(found.posteriors, posteriors, 1e-4, 1e-6)
    assert_costs_close(
        found.costs, reference.rnnt_loss_and_grad(logits, *inputs[4:], 0, **lattice)[0]
    )

    tokens = log_softmax(logits[..., : CLASSES - len(lattice.get("durations", ()))])
    b, u = np.indices(starts.shape)
    expected = np.where(starts >= 0, tokens[b, starts, u, inputs[4]], 0)
    np.testing.assert_allclose(found.log_probs, expected, 1e-5, 1e-4)
    if "durations" not in lattice:
        np.testing.assert_array_equal(found.ends, np.where(starts >= 0, starts + 1, -1))


@pytest.mark.parametrize("classes", [8, CLASSES])
@pytest.mark.parametrize("seed", range(4))
def test_a_label_ends_after_its_duration_on_the_best_of_all_paths(full_ops, seed, classes):
    inputs = random_joiner(np.random.default_rng(seed), [8], [3], 9, classes, scale=3)
    inputs[4][...] = inputs[4] % 4 + 1
    tokens, durations = map(log_softmax, np.split(logits_of(inputs)[0], [classes - 3], -1))
    steps = [(d, rise) for d in DURATIONS for rise in (0, 1) if d + rise]

    def weight(path):
        return sum(
            tokens[t, u, inputs[4][0, u] if steps[step][1] else 0]
            + durations[t, u, DURATIONS.index(steps[step][0])]
            for t, u, step in path
        )

    best = max((path for path in every_path(steps, 8, 3) if not steps[path[-1][2]][1]), key=weight)
    spans = [(t, t + max(steps[step][0], 1)) for t, _, step in best if steps[step][1]]
    found = align(full_ops, inputs, 0, durations=DURATIONS)
    assert [*zip(found.starts[0], found.ends[0], strict=True)] == spans


def test_a_best_path_with_no_share_of_the_sum_is_found(full_ops, rng):
    # All 3e18 paths tie, except for the one that puts off every label until the last frame.
    frames, count = 60, 20
    labels = joiners.distinct_labels(rng, count)
    logits = np.full((frames, count + 1, CLASSES), -60.0)
    logits[..., 0] = logits[:, np.arange(count), labels] = logits[:, count, THIRD_CLASS] = 0
    logits[-1, 0, labels[0]] = 2
    found = align(full_ops, joiners.from_logits(logits, labels), 0, activation="relu")
    assert found.starts.tolist() == [[frames - 1] * count]
    assert found.posteriors[0, 0] < 1e-17


def test_of_equal_paths_the_earliest_is_taken(full_ops, rng):
    labels = joiners.distinct_labels(rng, 20)
    logits = np.full((60, 21, CLASSES), -200.0)
    logits[..., 0] = logits[:, np.arange(20), labels] = logits[:, 20, THIRD_CLASS] = 0
    assert not align(
        full_ops, joiners.from_logits(logits, labels), 0, activation="relu"
    ).starts.any()


@each_half
def test_16_bits_and_strides_find_the_same_path(full_ops, rng, dtype):
    inputs = joiners.trained([(40, 12), (25, 3)])
    expected = align(full_ops, inputs, 0)
    inputs[:3] = [each.astype(dtype) for each in inputs[:3]]
    found = align(full_ops, [Embedded(rng, each).view for each in inputs], 0)
    np.testing.assert_array_equal(found.starts, expected.starts)
    np.testing.assert_allclose(found.log_probs, expected.log_probs, atol=0.05)


@pytest.mark.parametrize("classes", [8, CLASSES])
def test_padding_nan_and_a_missing_path(full_ops, rng, classes):
    inputs = [*random_joiner(rng, [5, 3, 5], [2, 3, 1], 6, classes)]
    inputs[4] = np.pad(inputs[4], [(0, 0), (0, 1)])
    clean = align(full_ops, inputs, one_sym_per_frame=True)
    inputs[0][0, 1, 0] = inputs[0][1, 4] = inputs[1][2, 2:] = np.nan
    found = align(full_ops, inputs, one_sym_per_frame=True)
    for ours, theirs in zip(found[:2], clean, strict=False):
        np.testing.assert_array_equal(ours, [[-1] * 4, [-1] * 4, [theirs[2, 0], -1, -1, -1]])
    for ours, theirs in zip(found[2:4], clean[2:4], strict=True):
        expected = [[np.nan, np.nan, 0, 0], [0] * 4, [theirs[2, 0], 0, 0, 0]]
        np.testing.assert_allclose(ours, expected, 1e-5)
    np.testing.assert_allclose(found.costs, [np.nan, np.inf, clean.costs[2]], 1e-6)
    assert clean.starts[2, 0] >= 0


@pytest.mark.parametrize("classes", [8, CLASSES])
def test_an_empty_batch(full_ops, rng, classes):
    inputs = random_joiner(rng, [3], [2], 5, classes)
    empty = [each if i in (2, 3) else each[:0] for i, each in enumerate(inputs)]
    assert [each.shape for each in align(full_ops, empty)] == [(0, 2)] * 4 + [(0,)]


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"weight": np.zeros((6, 8), "f4")}, r"weight has shape \[6, 8\]"),
        ({"targets": np.full((2, 3), 8)}, "utterance 0 has the label 8"),
        ({"targets": [[1, 1]]}, "targets is of type list"),
        ({"activation": "abs"}, "activation should be one of .*'abs'"),
        ({"sigma": 0.1}, "sigma is 0.1; it needs durations"),
        ({"backend": "ascend-sim"}, "ascend-sim does not have this operator"),
    ],
)
def test_refusals(full_ops, rng, change, pattern):
    arguments = JointInputs(*random_joiner(rng, [5, 4], [3, 1], 6, 8))._asdict()
    assert_refused(full_ops.joint_rnnt_align, "joint_rnnt_align", arguments | change, pattern)
