"""For `wavetile sim ascend --operator OptimizedTransducer --test`."""

import numpy as np

from wavetile import _reference as reference

RANGES = {"logits": (-5, 5), "grad_scale": (-2, 2)}


def batch(size, frames, labels, classes, **more):
    """Each utterance is shorter than the one before. The last class is the blank."""
    shares = np.linspace(1, 0.5, size)
    return {
        "logits": (size, frames, labels + 1, classes),
        "targets": np.random.default_rng(0).integers(0, classes - 1, (size, labels)),
        "logit_lengths": np.ceil(shares * frames),
        "target_lengths": np.floor(shares * labels),
    } | more


SHAPES = [
    batch(0, 3, 2, 5),
    batch(1, 1, 0, 2),
    *(batch(3, 5, 3, classes) for classes in (7, 8, 9, 63, 64, 65)),
    batch(3, 9, 4, 30, grad_scale=(3,)),
    batch(3, 9, 4, 30, clamp=0.1),
    batch(1, 4, 3, 30, blank=0, targets=np.array([[29, 1, 7]])),
    batch(3, 9, 4, 30, fused_log_softmax=False),
    batch(3, 9, 4, 30, fastemit_lambda=0.01, delay_penalty=0.02),
    batch(3, 9, 4, 30, one_sym_per_frame=True),
    batch(50, 6, 2, 10),  # More utterances than cores
    batch(3, 150, 21, 70),
    batch(2, 2, 1, 60001),  # A row that is too long for UB
    batch(2, 4, 530, 2),  # A lattice of several strips
]


def golden(logits, targets, logit_lengths, target_lengths, grad_scale, **attributes):
    lengths = logit_lengths, target_lengths
    loss, grad = reference.rnnt_loss_and_grad(logits, targets, *lengths, **attributes)
    return loss, grad if grad_scale is None else grad * grad_scale[:, None, None, None]
