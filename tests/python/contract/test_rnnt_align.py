import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wavetile as wt
from rnnt_support import pack, zero_utterance
from support import FLOATS, Embedded, assert_refused, random_utterances, seeds


def best_of_all_paths(log_probs, labels, one_sym_per_frame):
    """The frames of the most probable path and their posteriors, for blank 0, path by path."""
    frames = len(log_probs)
    if one_sym_per_frame:
        paths = list(itertools.combinations(range(frames - 1), len(labels)))
    else:
        paths = list(itertools.combinations_with_replacement(range(frames), len(labels)))
    if not paths:
        return [-1] * len(labels), [0] * len(labels)
    weights = []
    for path in paths:
        emissions = sum(log_probs[t, u, labels[u]] for u, t in enumerate(path))
        silent = [t for t in range(frames) if not (one_sym_per_frame and t in path)]
        blanks = sum(log_probs[t, sum(each <= t for each in path), 0] for t in silent)
        weights.append(np.exp(emissions + blanks))
    best = paths[np.argmax(weights)]
    agrees = np.array(paths).reshape(len(paths), -1) == best
    return best, np.array(weights) @ agrees / sum(weights)


@given(
    seed=seeds,
    lengths=st.lists(st.tuples(st.integers(1, 6), st.integers(0, 4)), min_size=1, max_size=3),
    dtype=st.sampled_from(FLOATS),
    fused=st.booleans(),
    one_sym_per_frame=st.booleans(),
)
def test_against_every_path(full_ops, seed, lengths, dtype, fused, one_sym_per_frame):
    batch = random_utterances(np.random.default_rng(seed), *zip(*lengths, strict=True), 19, dtype)
    batch[1][...] = batch[1] % 18 + 1
    frames, posteriors = full_ops.rnnt_align(*batch, 0, fused, one_sym_per_frame=one_sym_per_frame)
    assert (frames.dtype, posteriors.dtype) == (np.int32, np.float32)
    assert frames.shape == posteriors.shape == batch[1].shape
    log_probs = batch[0].astype(np.float64)
    if fused:
        log_probs -= np.log(np.exp(log_probs).sum(-1, keepdims=True))
    for b, (length, count) in enumerate(lengths):
        best, exact = best_of_all_paths(
            log_probs[b, :length], batch[1][b, :count], one_sym_per_frame
        )
        padding = frames.shape[1] - count
        assert frames[b].tolist() == [*best, *[-1] * padding]
        np.testing.assert_allclose(posteriors[b], [*exact, *[0] * padding], rtol=1e-5)


def test_a_planted_alignment_is_found_in_a_long_utterance(full_ops):
    rng = np.random.default_rng(0)
    logits, targets, *lengths = random_utterances(rng, [1500], [300], 8)
    targets = targets % 7
    planted = np.sort(rng.integers(0, 1500, 300))
    logits[0, planted, np.arange(300), targets[0]] += 30
    logits[..., -1] += 15
    frames, posteriors = full_ops.rnnt_align(logits, targets, *lengths)
    np.testing.assert_array_equal(frames[0], planted)
    assert posteriors.min() > 0.99


def test_of_equal_paths_the_earliest_is_taken(full_ops):
    frames, posteriors = full_ops.rnnt_align(*zero_utterance(4, 2, 5), 0, False)
    assert frames.tolist() == [[0, 0]]
    np.testing.assert_allclose(posteriors, [[4 / 10, 1 / 10]], rtol=1e-6)


def test_rounding_does_not_break_a_tie(full_ops):
    batch = zero_utterance(50, 10, 5)
    batch[0][:, :, :-1, 0] = 2  # A blank is dearer after the last label, and the rest all tie.
    assert full_ops.rnnt_align(*batch, 0)[0].tolist() == [[0] * 9 + [49]]


def test_packed_and_strided_logits_and_threads_change_nothing(full_ops):
    rng = np.random.default_rng(0)
    batch = random_utterances(rng, [90, 31, 9], [12, 27, 3], 301)
    wt.set_num_threads(1)
    expected = full_ops.rnnt_align(*batch)
    wt.set_num_threads(3)
    for inputs in (
        [pack(batch[0], *batch[2:]), *batch[1:]],
        [Embedded(rng, x).view for x in batch],
    ):
        for actual, plain in zip(full_ops.rnnt_align(*inputs), expected, strict=True):
            full_ops.assert_repeats(actual, plain)


def test_nan_and_a_missing_path_stay_in_their_utterances(full_ops):
    batch = random_utterances(np.random.default_rng(0), [5, 5, 5], [2, 3, 3], 6)
    clean_frames, clean_posteriors = full_ops.rnnt_align(*batch)
    batch[0][0, 1, 1, 0] = np.nan
    batch[0][1, 4, 3, -1] = -np.inf
    frames, posteriors = full_ops.rnnt_align(*batch)
    np.testing.assert_array_equal(frames, [[-1] * 3, [-1] * 3, clean_frames[2]])
    np.testing.assert_array_equal(posteriors, [[np.nan, np.nan, 0], [0] * 3, clean_posteriors[2]])


@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"targets": np.array([[1, 5]])}, "utterance 0 has the label 5 at position 1"),
        ({"targets": [[1, 1]]}, "targets is of type list"),
        ({"logit_lengths": np.array([0])}, "utterance 0 has logit_lengths 0"),
        ({"blank": 0.5}, "blank is of type float"),
        ({"backend": "ascend-sim"}, "ascend-sim does not have this operator"),
    ],
)
def test_refusals(full_ops, change, pattern):
    names = "logits", "targets", "logit_lengths", "target_lengths"
    arguments = dict(zip(names, zero_utterance(4, 2, 5), strict=True))
    assert_refused(full_ops.rnnt_align, "rnnt_align", arguments | change, pattern)
