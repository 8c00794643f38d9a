"""Oracles and assertions for the transducer loss."""

import itertools
import json
import math
import os
from pathlib import Path

import numpy as np
import pytest

from wavetile import _reference as reference

DATA = os.environ.get("WAVETILE_TEST_DATA")
needs_data = pytest.mark.skipif(not DATA, reason="WAVETILE_TEST_DATA is not set")


def known_answers(kind):
    cases = json.loads(Path(DATA, "variant-known-answers.json").read_text())["cases"]
    chosen = [case for case in cases if case["kind"] == kind]
    assert chosen
    return chosen


def zero_utterance(frames, labels, classes, dtype=np.float32):
    """All-zero logits with every label 1, for blank 0."""
    logits = np.zeros((1, frames, labels + 1, classes), dtype)
    return logits, np.ones((1, labels), np.int32), np.array([frames]), np.array([labels])


def zero_cost(frames, labels, classes):
    return (frames + labels) * math.log(classes) - math.log(math.comb(frames + labels - 1, labels))


def pack(padded, frames, labels):
    rows = zip(padded, frames, labels, strict=True)
    return np.concatenate([each[:t, : u + 1].reshape(-1, each.shape[-1]) for each, t, u in rows])


def enumerate_paths(logits, labels, blank, one_sym_per_frame=False, delay_penalty=0.0):
    """One utterance's cost and gradient, from the definition: every path, one by one."""
    frames = len(logits)
    probabilities = np.exp(logits.astype(np.float64))
    probabilities /= probabilities.sum(-1, keepdims=True)
    moves = frames - 1 + (0 if one_sym_per_frame else len(labels))
    total, gradient = 0.0, np.zeros(logits.shape)
    for emissions in itertools.combinations(range(moves), len(labels)):
        t = u = 0
        weight, slope = 1.0, np.zeros(logits.shape)
        for move in range(moves + 1):
            emits = move in emissions
            chosen = labels[u] if emits else blank
            weight *= probabilities[t, u, chosen]
            weight *= math.exp(emits * delay_penalty * ((frames - 1) / 2 - t))
            slope[t, u] += probabilities[t, u]
            slope[t, u, chosen] -= 1
            t += not emits or one_sym_per_frame
            u += emits
        total += weight
        gradient += weight * slope
    return (-math.log(total), gradient / total) if total else (math.inf, gradient)


def every_path(steps, frames, labels, t=0, u=0):
    """Each as a list of its arcs: the t and u that one leaves, and its step."""
    if (t, u) == (frames, labels):
        yield []
    elif t < frames and u <= labels:
        for step, (jump, rise) in enumerate(steps):
            for rest in every_path(steps, frames, labels, t + jump, u + rise):
                yield [(t, u, step), *rest]


def assert_costs_close(actual, exact):
    assert actual.dtype == np.float32
    exact = np.asarray(exact, np.float64)
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(actual[~finite], exact[~finite])
    bound = np.maximum(
        reference.RNNT_LOSS_ABSOLUTE_BOUND, reference.RNNT_LOSS_RELATIVE_BOUND * np.abs(exact)
    )
    np.testing.assert_array_less(np.abs(actual[finite] - exact[finite]), bound[finite])


def assert_gradient_close(actual, exact):
    assert actual.shape == exact.shape
    rounding = 0 if actual.dtype == np.float32 else reference.ulp(exact, actual.dtype) / 2
    excess = np.abs(actual.astype(np.float64) - exact) - rounding
    assert excess.max(initial=0) <= reference.RNNT_GRADIENT_BOUND


def check_against_reference(ops, batch, **options):
    costs, grad = ops.rnnt_loss_and_grad(*batch, reduction="none", **options)
    exact_costs, exact_grad = reference.rnnt_loss_and_grad(*batch, **options)
    assert grad.dtype == batch[0].dtype
    assert_costs_close(costs, exact_costs)
    assert_gradient_close(grad, exact_grad)
    return costs, grad
