"""The two steps of `compat.k2` that have gradients of their own.

They are operators so that, like the losses, they work under `vmap` and refuse a second derivative.
Each forward one returns its result and a copy, which is what autograd keeps.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from wavetile._backends.modes import without_autograd_or_autocast
from wavetile._backends.torch.batch import tile_slices
from wavetile._backends.torch.rows import arc_log_probs_
from wavetile._calls import Calls
from wavetile._declarations import Float32, Floats, Indices
from wavetile._torch import autograd
from wavetile._torch.registration import Operator

_PUBLIC_NAME = "compat.k2"
# A term below 2^-126 is lost. Above this sum, 2^22 such terms are still under half an ulp of it.
_LEAST_TRUSTED_SUM = 2.0**-80


def _cells_in_tiles(calls: Calls, chosen: Tensor, classes: int) -> Iterator[tuple[Tensor, ...]]:
    """The indices of each, or none if the tensors are fake and so have no values."""
    if calls.are_fake:
        return iter(())
    cells = chosen.nonzero()
    return (cells[part].unbind(1) for part in tile_slices(len(cells), classes, cells.device))


def k2_normalisers(calls: Calls, am: Float32, lm: Float32) -> tuple[Float32, Float32]:
    """logsumexp(am[b, t] + lm[b, u]) for every cell, where each row's largest entry is 0.

    One product gives them all. The few cells in which that underflows are summed one by one.
    """
    with without_autograd_or_autocast(am.device):
        sums = torch.bmm(am.exp(), lm.exp().mT)
        normalisers = sums.log()
        for b, t, u in _cells_in_tiles(calls, sums < _LEAST_TRUSTED_SUM, am.size(2)):
            normalisers[b, t, u] = (am[b, t] + lm[b, u]).logsumexp(1)
        # A cell whose classes are all masked has no arcs. Any finite value keeps them at -inf.
        normalisers.masked_fill_(normalisers == -math.inf, 0)
        return normalisers, normalisers.clone()


def k2_normalisers_backward(
    calls: Calls, grad: Float32, normalisers: Float32, am: Float32, lm: Float32
) -> tuple[Float32, Float32]:
    with without_autograd_or_autocast(am.device):
        underflowed = normalisers < math.log(_LEAST_TRUSTED_SUM)
        weights = (grad * normalisers.neg().exp()).masked_fill_(underflowed, 0)
        am_terms, lm_terms = am.exp(), lm.exp()
        by_am = torch.bmm(weights, lm_terms).mul_(am_terms)
        by_lm = torch.bmm(weights.mT, am_terms).mul_(lm_terms)
        for b, t, u in _cells_in_tiles(calls, underflowed & (grad != 0), am.size(2)):
            rows = (am[b, t] + lm[b, u]).softmax(1).mul_(grad[b, t, u, None])
            by_am.index_put_((b, t), rows, accumulate=True)
            by_lm.index_put_((b, u), rows, accumulate=True)
        return by_am, by_lm


def k2_arcs(_calls: Calls, logits: Floats, classes: Indices) -> tuple[Float32, Float32]:
    """Each row's two log-probabilities, as the torch back end finds them.

    Unlike `log_softmax` and `gather`, it makes no tensor of the logits' size except the gradient,
    and keeps 1 - p accurate for a confident model.
    """
    with without_autograd_or_autocast(logits.device):
        arcs = logits.new_empty(len(logits), 2, dtype=torch.float32)
        for part in tile_slices(len(logits), logits.size(1), logits.device):
            rows = logits[part].to(torch.float32, copy=True)
            arcs[part], _ = arc_log_probs_(rows, classes[part], is_fused=True)
        return arcs, arcs.clone()


def k2_arcs_backward(
    calls: Calls, grad: Float32, arcs: Float32, logits: Floats, classes: Indices
) -> Floats:
    with without_autograd_or_autocast(logits.device):
        by_logit = logits.softmax(1, dtype=torch.float32).mul_(-grad.sum(1, keepdim=True))
        at_arcs = -grad * arcs.expm1() - grad.flip(1) * arcs.exp()
        # The blank's comes last, since it is the one that counts if the two are one class.
        for places, entries in zip(classes.split(1, 1), at_arcs.split(1, 1), strict=True):
            by_logit.scatter_(1, places, entries)
        # A row that no path crosses may be padding, and hold anything.
        is_unused = (grad == 0).all(1) & ~arcs[:, 1].isfinite()
        for (rows,) in _cells_in_tiles(calls, is_unused, logits.size(1)):
            by_logit.index_fill_(0, rows, 0)
        return by_logit.to(logits.dtype)


NORMALISERS = Operator(k2_normalisers, _PUBLIC_NAME)
_NORMALISERS_BACKWARD = Operator(k2_normalisers_backward, _PUBLIC_NAME)
ARCS = Operator(k2_arcs, _PUBLIC_NAME)
_ARCS_BACKWARD = Operator(k2_arcs_backward, _PUBLIC_NAME)

autograd.differentiate_forward(
    NORMALISERS, lambda _, *given: _NORMALISERS_BACKWARD.dispatch(*given)
)
autograd.refuse_second_derivatives(_NORMALISERS_BACKWARD)
autograd.differentiate_forward(ARCS, lambda _, *given: [_ARCS_BACKWARD.dispatch(*given)])
autograd.refuse_second_derivatives(_ARCS_BACKWARD)
