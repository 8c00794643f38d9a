"""Joiners that put the bounds to the test. Class 0 is their blank."""

from functools import partial

import numpy as np

from on_tensors import on_tensors
from wavetile._cli import samples
from wavetile._cli.bench import joiner
from wavetile._declarations import JointInputs

# Enough tokens for the bounds to be used, beside three durations.
CLASSES = 133
THIRD_CLASS = 129
DURATIONS = [0, 1, 3]


def from_logits(logits, labels):
    """A relu joiner that has these [T, U+1, V] logits. Each cell has a feature of its own."""
    frames, width, _ = logits.shape
    t, u = np.divmod(np.arange(frames * width), width)
    encoder_out = (t == np.arange(frames)[:, None]).astype(np.float32)
    predictor_out = (u == np.arange(width)[:, None]).astype(np.float32) - 1
    weight = logits.reshape(frames * width, -1).T.astype(np.float32, order="C")
    lengths = np.array([frames]), np.array([width - 1])
    return [encoder_out[None], predictor_out[None], weight, None, np.array([labels], int), *lengths]


def distinct_labels(rng, count):
    return rng.choice(np.arange(1, THIRD_CLASS), count, replace=False)


def random_path(rng, frames, count):
    """The frames of a path's labels, and which cells it crosses."""
    times = np.sort(rng.integers(0, frames, count))
    t = np.arange(frames)[:, None]
    return times, (t >= np.r_[0, times]) & (t <= np.r_[times, frames])


def with_decoys(rng, frames, count, decoys):
    """Each decoy is a path whose labels beat the blank, so its bound is nearly 1. But a third class
    beats them both there. The path that is in fact likeliest has a far lower bound."""
    labels = distinct_labels(rng, count)
    logits = rng.normal(0, 1, (frames, count + 1, CLASSES)) - 30
    logits[..., 0] = 0
    times, is_on_true_path = random_path(rng, frames, count)
    logits[times, np.arange(count), labels] = -rng.uniform(2, 12)
    for _ in range(decoys):
        times, is_on_decoy = random_path(rng, frames, count)
        logits[times, np.arange(count), labels] = 8
        logits[is_on_decoy & ~is_on_true_path, THIRD_CLASS] = rng.uniform(10, 60)
    return from_logits(logits, labels)


def trained(lengths, margin=12, features=200):
    return [*samples.trained_joiner_inputs(lengths, features, CLASSES - 3, margin)]


def with_durations(rng, inputs):
    """Adds three classes of random weights."""
    weight, bias = inputs[2:4]
    rows = rng.normal(0, weight.shape[1] ** -0.5, (3, weight.shape[1]))
    extended = np.r_[weight, rows].astype("f4"), np.r_[bias, 0, 0, 0].astype("f4")
    return [*inputs[:2], *extended, *inputs[4:]]


def make_model(kind, rng, frames, count):
    """Returns the inputs, with CLASSES classes, and the activation."""
    if kind == "decoys":
        return with_decoys(rng, frames, count, rng.integers(1, 5)), "relu"
    if kind == "random":
        inputs = [*samples.joiner_inputs([(frames, count)], 40, CLASSES - 3)]
        inputs[2] *= rng.choice([1, 10, 60])
    else:
        margin = {"confident": 30, "half trained": 5}.get(kind, 12)
        inputs = trained([(frames, count), (frames // 2 + 1, count // 2)], margin)
    if kind == "wrong":
        inputs[4] = rng.permuted(inputs[4], axis=1)
    return with_durations(rng, inputs), "tanh"


KINDS = ["confident", "trained", "half trained", "wrong", "random", "decoys"]


def _on_arrays(function, backend, inputs, **options):
    def call(*tensors):
        return function(JointInputs(*tensors), backend=backend, **options)

    return on_tensors(call, moves_indices=True)(*inputs)


saved_cells = partial(_on_arrays, joiner.saved_cells)
scored_cells = partial(_on_arrays, joiner.scored_cells)
