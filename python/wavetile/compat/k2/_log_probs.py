"""The arcs' log-probabilities for k2's losses. Each result has the label's and the blank's."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from wavetile._torch.k2_ops import ARCS, NORMALISERS

LOWEST = torch.finfo(torch.float32).min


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
    normalisers: Tensor = NORMALISERS.dispatch(am, lm)[0]
    return of_frames(am, classes) + of_positions(lm, classes) - normalisers[..., None]


def _with_labels_that_are_blank(label: Tensor, blank: Tensor, classes: Tensor) -> Tensor:
    return torch.stack([torch.where(classes[..., 0] == classes[..., 1], blank, label), blank], -1)


def of_rows(logits: Tensor, classes: Tensor) -> Tensor:
    """From [B, T, S, V] logits and [B, T, S, 2] classes."""
    arcs, _ = ARCS.dispatch(logits.flatten(0, 2), classes.flatten(0, 2))
    label, blank = arcs.view(classes.shape).unbind(3)
    return _with_labels_that_are_blank(label, blank, classes)


def of_hat_rows(logits: Tensor, classes: Tensor) -> Tensor:
    """The same where class 0 decides between the blank and a softmax of the other classes."""
    gate, others = logits.split([1, logits.size(3) - 1], 3)
    gate = gate.squeeze(3).float()
    among_others = (classes[..., :1] - 1).clamp(min=0).expand_as(classes)
    label = logsigmoid(-gate) + of_rows(others, among_others)[..., 0]
    return _with_labels_that_are_blank(label, logsigmoid(gate), classes)
