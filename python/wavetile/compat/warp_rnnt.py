"""The interface of warp-rnnt 0.7."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from wavetile import _transducer
from wavetile._native import ArgumentError

__all__ = ["rnnt_loss"]


def rnnt_loss(
    log_probs: Tensor,
    labels: Tensor,
    frames_lengths: Tensor,
    labels_lengths: Tensor,
    average_frames: bool = False,
    reduction: str | None = "none",
    blank: int = 0,
    gather: bool = False,
    fastemit_lambda: float = 0.0,
    compact: bool = False,
) -> Tensor:
    """Return `wavetile.rnnt_loss` of log-probabilities.

    Args:
        average_frames: Divide each cost by its frames.
        blank: -1 means that each row holds only the blank's entry and the next label's.
        gather: It changes nothing, since only those two entries are ever read.
        compact: The rows are packed, and the transcripts follow each other in 1-D `labels`.
    """
    if reduction not in (None, "none", "mean", "sum"):
        raise ArgumentError(
            f"rnnt_loss: reduction should be one of 'none', 'mean' or 'sum'; it is {reduction!r}"
        )
    if compact:
        counts = [*map(int, labels_lengths.cpu())]  # Under torch.func, PyTorch 2.8 refuses tolist.
        labels = pad_sequence(list(labels.split(counts)), batch_first=True)
    elif blank == -1 and not gather:
        labels, blank = torch.ones_like(labels), 0
    costs = _transducer.rnnt_loss(
        log_probs,
        labels,
        frames_lengths,
        labels_lengths,
        blank,
        reduction="none",
        fused_log_softmax=False,
        fastemit_lambda=fastemit_lambda,
    )
    if average_frames:
        costs = costs / frames_lengths.to(costs.device)
    if reduction == "mean":
        return costs.mean()
    return costs.sum() if reduction == "sum" else costs
