"""The arcs' log-probabilities for k2's losses. Each result has the label's and the blank's."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import logsigmoid

from wavetile._backends.modes import without_autocast
from wavetile._backends.torch.batch import tile_slices
from wavetile._backends.torch.rows import arc_log_probs_

LOWEST = torch.finfo(torch.float32).min
# A term below 2^-126 is lost. Above this sum, 2^22 such terms are still under half an ulp of it.
_LEAST_TRUSTED_SUM = 2.0**-80


def _cells_in_tiles(chosen: Tensor, classes: int) -> Iterator[tuple[Tensor, ...]]:
    """The b, t and u of each."""
    cells = chosen.nonzero()
    return (cells[part].unbind(1) for part in tile_slices(len(cells), classes, cells.device))


class _Normalisers(torch.autograd.Function):
    """logsumexp(am[b, t] + lm[b, u]) for every cell, where each row's largest entry is 0.

    One product gives them all. The few cells in which that underflows are summed one by one.
    """

    @staticmethod
    def forward(am: Tensor, lm: Tensor) -> Tensor:
        with without_autocast(am.device.type):
            sums = torch.bmm(am.exp(), lm.exp().mT)
        normalisers = sums.log()
        for b, t, u in _cells_in_tiles(sums < _LEAST_TRUSTED_SUM, am.size(2)):
            normalisers[b, t, u] = (am[b, t] + lm[b, u]).logsumexp(1)
        # A cell whose classes are all masked has no arcs. Any finite value keeps them at -inf.
        return normalisers.masked_fill_(normalisers == -math.inf, 0)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs, output)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        am, lm, normalisers = ctx.saved_tensors
        underflowed = normalisers < math.log(_LEAST_TRUSTED_SUM)
        weights = (grad * normalisers.neg().exp()).masked_fill_(underflowed, 0)
        am_terms, lm_terms = am.exp(), lm.exp()
        with without_autocast(am.device.type):
            by_am = torch.bmm(weights, lm_terms).mul_(am_terms)
            by_lm = torch.bmm(weights.mT, am_terms).mul_(lm_terms)
        for b, t, u in _cells_in_tiles(underflowed & (grad != 0), am.size(2)):
            rows = (am[b, t] + lm[b, u]).softmax(1).mul_(grad[b, t, u, None])
            by_am.index_put_((b, t), rows, accumulate=True)
            by_lm.index_put_((b, u), rows, accumulate=True)
        return by_am, by_lm


def of_frames(am: Tensor, classes: Tensor) -> Tensor:
    """From [B, T, V] and [B, U+1, 2] classes, the [B, T, U+1, 2] entries."""
    wanted = classes.flatten(1)[:, None].expand(-1, am.size(1), -1)
    return am.gather(2, wanted).view(*am.shape[:2], *classes.shape[1:])


def of_positions(lm: Tensor, classes: Tensor) -> Tensor:
    """Likewise from [B, U+1, V], the same for every frame."""
    return lm.gather(2, classes)[:, None]


def of_sums(am: Tensor, lm: Tensor, classes: Tensor) -> Tensor:
    """For the logits am[b, t] + lm[b, u], which are never made."""
    am, lm = (x - x.detach().amax(2, keepdim=True).clamp(min=LOWEST) for x in (am, lm))
    normalisers: Tensor = _Normalisers.apply(am, lm)
    return of_frames(am, classes) + of_positions(lm, classes) - normalisers[..., None]


class _Rows(torch.autograd.Function):
    """As the torch back end finds them. Unlike `log_softmax` and `gather`, it makes no tensor of
    the logits' size except the gradient, and keeps 1 - p accurate for a confident model."""

    @staticmethod
    def forward(logits: Tensor, classes: Tensor) -> Tensor:
        arcs = logits.new_empty(len(logits), 2, dtype=torch.float32)
        for part in tile_slices(len(logits), logits.size(1), logits.device):
            rows = logits[part].to(torch.float32, copy=True)
            arcs[part], _ = arc_log_probs_(rows, classes[part], is_fused=True)
        return arcs

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs, output)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        logits, classes, arcs = ctx.saved_tensors
        by_logit = logits.softmax(1, dtype=torch.float32).mul_(-grad.sum(1, keepdim=True))
        at_arcs = -grad * arcs.expm1() - grad.flip(1) * arcs.exp()
        # The blank's comes last, since it is the one that counts if the two are one class.
        for places, entries in zip(classes.split(1, 1), at_arcs.split(1, 1), strict=True):
            by_logit.scatter_(1, places, entries)
        # A row that no path crosses may be padding, and hold anything.
        by_logit[((grad == 0).all(1) & ~arcs[:, 1].isfinite()).nonzero()[:, 0]] = 0
        return by_logit.to(logits.dtype), None


def _with_labels_that_are_blank(label: Tensor, blank: Tensor, classes: Tensor) -> Tensor:
    return torch.stack([torch.where(classes[..., 0] == classes[..., 1], blank, label), blank], -1)


def of_rows(logits: Tensor, classes: Tensor) -> Tensor:
    """From [B, T, S, V] logits and [B, T, S, 2] classes."""
    arcs = _Rows.apply(logits.flatten(0, 2), classes.flatten(0, 2))
    label, blank = arcs.view(classes.shape).unbind(3)
    return _with_labels_that_are_blank(label, blank, classes)


def of_hat_rows(logits: Tensor, classes: Tensor) -> Tensor:
    """The same where class 0 decides between the blank and a softmax of the other classes."""
    gate, others = logits.split([1, logits.size(3) - 1], 3)
    gate = gate.squeeze(3).float()
    among_others = (classes[..., :1] - 1).clamp(min=0).expand_as(classes)
    label = logsigmoid(-gate) + of_rows(others, among_others)[..., 0]
    return _with_labels_that_are_blank(label, logsigmoid(gate), classes)
