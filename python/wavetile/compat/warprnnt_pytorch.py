"""The interface of warp-transducer's PyTorch binding, with the FastEmit of ESPnet's fork."""

import torch
from torch import Tensor

import wavetile._torch  # noqa: F401  # Registers the operators, which stored programs call.
from wavetile import _transducer

__all__ = ["RNNTLoss", "rnnt_loss"]


def rnnt_loss(
    acts: Tensor,
    labels: Tensor,
    act_lens: Tensor,
    label_lens: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    fastemit_lambda: float = 0.0,
) -> Tensor:
    """Return `wavetile.rnnt_loss` of the logits `acts`. A reduced loss has the shape [1]."""
    transcripts = labels, act_lens, label_lens
    # NeMo sets the reduction to None.
    return _transducer.rnnt_loss(
        acts, *transcripts, blank, reduction=reduction or "none", fastemit_lambda=fastemit_lambda
    ).reshape(-1)


class RNNTLoss(torch.nn.Module):
    """`rnnt_loss` as a module."""

    def __init__(
        self, blank: int = 0, reduction: str = "mean", *, fastemit_lambda: float = 0.0
    ) -> None:
        super().__init__()
        self.blank, self.reduction, self.fastemit_lambda = blank, reduction, fastemit_lambda

    def forward(self, acts: Tensor, labels: Tensor, act_lens: Tensor, label_lens: Tensor) -> Tensor:
        options = self.blank, self.reduction, self.fastemit_lambda
        return rnnt_loss(acts, labels, act_lens, label_lens, *options)
