"""Calls that between them reach each operation of the torch back end and of compat, on a device."""

import torch
from torch_support import joiner, lattices, randn, utterances

import wavetile as wt
from wavetile._cli.samples import trained_joiner_inputs
from wavetile._native import JOINER_ACTIVATIONS, MATMUL_ACTIVATIONS
from wavetile.compat import k2, warp_rnnt

FLOATS = torch.float32, torch.float16, torch.bfloat16


def moved(inputs, device, dtype):
    """The floats become leaves of that type."""

    def move(each):
        if not torch.is_tensor(each):
            return each
        if not each.is_floating_point():
            return each.to(device)
        return each.detach().to(dtype).to(device).requires_grad_()

    return [*map(move, inputs)]


def packed(rows, frames, labels):
    lengths = zip(rows, frames, labels, strict=True)
    return torch.cat([each[:t, : u + 1].flatten(0, 1) for each, t, u in lengths])


def formulas(device, dtype):
    a, b, bias = moved([randn(2, 3, 4), randn(4, 5), randn(5)], device, dtype)
    wt.asin_grad(a.detach(), a.detach())
    wt.sigmoid_(a.clone()).sum().backward()
    for activation in (None, *MATMUL_ACTIVATIONS):
        wt.matmul(a, b, bias, activation=activation, out_dtype=dtype).sum().backward()


def integer_sigmoids(device):
    for dtype in (torch.int16, torch.int8, torch.uint8):
        wt.sigmoid_(torch.ones(3, dtype=dtype).to(device))


def losses(device, dtype):
    logits, targets, *lengths = utterances()
    for rows in (logits, packed(logits, *lengths)):
        inputs = moved([rows, targets % 5, *lengths], device, dtype)
        for options in ({}, {"fused_log_softmax": False}, {"durations": [0, 1, 2]}):
            wt.rnnt_loss(*inputs, clamp=0.5, **options).backward()
            wt.rnnt_loss_and_grad(*inputs, **options)
            wt.rnnt_align(*inputs, **options)
    inputs = moved(utterances(), device, dtype)
    warp_rnnt.rnnt_loss(*inputs, average_frames=True, reduction="mean").backward()


def lattice_losses(device):
    scores, steps, *lengths = lattices()
    for rows in (scores, packed(scores, *lengths)):
        inputs = moved([rows, steps, *lengths], device, torch.float32)
        for reduction in ("none", "mean"):
            wt.lattice_loss(*inputs, reduction).sum().backward()


def joiners(device, dtype):
    inputs = moved(joiner(), device, dtype)
    for activation in (None, *JOINER_ACTIVATIONS):
        wt.joint_rnnt_loss(*inputs, activation=activation, dropout=0.2, clamp=0.5).backward()
    # With this many classes the cells are bounded.
    *floats, targets, frames, labels = map(
        torch.from_numpy, trained_joiner_inputs([(9, 3), (5, 2)], 16, 140)
    )
    for bias in (floats[3], None):
        inputs = moved([*floats[:3], bias, targets % 100, frames, labels], device, dtype)
        for options in ({}, {"durations": [0, 1, 2]}):
            wt.joint_rnnt_loss(*inputs, 0, dropout=0.2, **options).backward()
            wt.joint_rnnt_loss_and_grad(*inputs, 0, **options)
            wt.joint_rnnt_align(*inputs, 0, **options)


def pruned_recipe(device, dtype):
    boundary = torch.tensor([[0, 0, 3, 6], [0, 0, 2, 4]])
    # These are so far apart that some of the normalisers underflow, and NaN has its own path.
    given = 60 * randn(2, 4, 5), 60 * randn(2, 6, 5), torch.tensor([[1, 2, 3], [4, 1, 0]]), boundary
    given[1][1, 0, 0] = torch.nan
    lm, am, symbols, boundary = moved(given, device, dtype)
    for kind in ("regular", "modified", "constrained"):
        shared = {"boundary": boundary, "rnnt_type": kind, "delay_penalty": 0.1}
        loss, posteriors = k2.rnnt_loss_smoothed(lm, am, symbols, 0, return_grad=True, **shared)
        ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, 2)
        logits = torch.add(*k2.do_rnnt_pruning(am, lm, ranges))
        for is_hat in (False, True):
            loss += k2.rnnt_loss_pruned(logits, symbols, ranges, 0, use_hat_loss=is_hat, **shared)
        loss += k2.rnnt_loss(am[:, :, None] + lm[:, None], symbols, 0, **shared)
        (loss + k2.swoosh_l(am).sum()).backward()


def make_every_call(device):
    integer_sigmoids(device)
    lattice_losses(device)
    for dtype in FLOATS:
        for calls in (formulas, losses, joiners, pruned_recipe):
            calls(device, dtype)
