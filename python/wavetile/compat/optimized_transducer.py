"""The interface of optimized_transducer 1.4. Unlike that library, it never writes to the logits."""

import torch

import wavetile._torch  # noqa: F401  # Registers the operators, which stored programs call.
from wavetile._arguments import flag
from wavetile._transducer import rnnt_loss

__all__ = ["TransducerLoss", "transducer_loss"]


def transducer_loss(
    logits: torch.Tensor,
    targets: torch.Tensor,
    logit_lengths: torch.Tensor,
    target_lengths: torch.Tensor,
    blank: int,
    from_log_softmax: bool,
    one_sym_per_frame: bool = False,
    reduction: str = "mean",
    *,
    backend: str | None = None,
) -> torch.Tensor:
    """Return `wavetile.rnnt_loss` of packed logits, [sum of T_b * (U_b + 1), V].

    `from_log_softmax` says that `logits` holds log-probabilities already. The other arguments are
    those of `wavetile.rnnt_loss`.
    """
    return rnnt_loss(
        logits,
        targets,
        logit_lengths,
        target_lengths,
        blank,
        reduction=reduction,
        fused_log_softmax=not flag("transducer_loss", "from_log_softmax", from_log_softmax),
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
    )


class TransducerLoss(torch.nn.Module):
    """`transducer_loss` as a module."""

    def __init__(self, blank: int, reduction: str = "mean", *, backend: str | None = None) -> None:
        super().__init__()
        self.blank = blank
        self.reduction = reduction
        self.backend = backend

    def forward(
        self,
        logits: torch.Tensor,
        targets: torch.Tensor,
        logit_lengths: torch.Tensor,
        target_lengths: torch.Tensor,
        from_log_softmax: bool,
        one_sym_per_frame: bool = False,
    ) -> torch.Tensor:
        return transducer_loss(
            logits,
            targets,
            logit_lengths,
            target_lengths,
            self.blank,
            from_log_softmax,
            one_sym_per_frame,
            self.reduction,
            backend=self.backend,
        )

    def extra_repr(self) -> str:
        return f"blank={self.blank}, reduction={self.reduction!r}"
