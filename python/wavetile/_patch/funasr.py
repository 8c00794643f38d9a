"""FunASR's Transducer, and its BAT."""

from contextlib import AbstractContextManager
from typing import Any

from torch import Tensor

from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._patch.espnet import JointNetworkModel
from wavetile._patch.fused import fused_loss, replaced
from wavetile._patch.toolkit import UNPATCHED, origin_of, refuse_loss
from wavetile.compat import warp_rnnt


def _loss(
    log_probs: Any,
    labels: Tensor,
    frames_lengths: Tensor,
    labels_lengths: Tensor,
    *,
    reduction: str = "none",
    blank: int = 0,
    gather: bool = False,
    fastemit_lambda: float = 0.0,
) -> Tensor:
    """In place of warp-rnnt's `rnnt_loss`, whose `gather` changes no result."""
    if isinstance(log_probs, LazyLogits) and log_probs.normalised_classes != log_probs.size(-1):
        refuse("patch", "the model gives warp-rnnt scores that are not normalised", UNPATCHED)
    transcripts = labels, frames_lengths, labels_lengths
    return fused_loss(log_probs, *transcripts, blank, reduction, fastemit_lambda=fastemit_lambda)


class Funasr(JointNetworkModel):
    model_class = "funasr", "Transducer"

    def fused_criterion(self) -> AbstractContextManager[None]:
        return replaced(self.model, "criterion_transducer", _loss)

    def check(self) -> None:
        loss = self.model.criterion_transducer
        if loss not in (None, warp_rnnt.rnnt_loss) and origin_of(loss)[0] != "warp_rnnt":
            refuse_loss(loss)
