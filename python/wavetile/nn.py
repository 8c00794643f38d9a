"""PyTorch modules. Importing this registers `torch.ops.wavetile`, which stored programs call."""

import torch

import wavetile._torch  # noqa: F401
from wavetile._transducer import rnnt_loss

__all__ = ["RNNTLoss"]


def _scriptable_rnnt_loss(
    logits: torch.Tensor,
    targets: torch.Tensor,
    logit_lengths: torch.Tensor,
    target_lengths: torch.Tensor,
    blank: int = -1,
    clamp: float = -1.0,
    reduction: str = "mean",
    fused_log_softmax: bool = True,
    fastemit_lambda: float = 0.0,
    delay_penalty: float = 0.0,
    one_sym_per_frame: bool = False,
    backend: str | None = None,
) -> torch.Tensor:
    """What TorchScript compiles in place of `rnnt_loss`, whose keyword-only defaults it refuses."""
    loss: torch.Tensor = torch.ops.wavetile.rnnt_loss(
        logits,
        targets,
        logit_lengths,
        target_lengths,
        blank,
        clamp,
        reduction,
        fused_log_softmax,
        fastemit_lambda,
        delay_penalty,
        one_sym_per_frame,
        backend,
    )
    return loss


class RNNTLoss(torch.nn.Module):
    """`wavetile.rnnt_loss` as a module; a drop-in for `torchaudio.transforms.RNNTLoss`.

    The options are those of the function, and are checked when the module is called.
    """

    # Or TorchScript would take a whole number, such as clamp=1, for an int.
    clamp: float
    fastemit_lambda: float
    delay_penalty: float

    def __init__(
        self,
        blank: int = -1,
        clamp: float = -1.0,
        reduction: str = "mean",
        fused_log_softmax: bool = True,
        *,
        fastemit_lambda: float = 0.0,
        delay_penalty: float = 0.0,
        one_sym_per_frame: bool = False,
        backend: str | None = None,
    ) -> None:
        super().__init__()
        self.blank = blank
        self.clamp = clamp
        self.reduction = reduction
        self.fused_log_softmax = fused_log_softmax
        self.fastemit_lambda = fastemit_lambda
        self.delay_penalty = delay_penalty
        self.one_sym_per_frame = one_sym_per_frame
        self.backend = backend

    def forward(
        self,
        logits: torch.Tensor,
        targets: torch.Tensor,
        logit_lengths: torch.Tensor,
        target_lengths: torch.Tensor,
    ) -> torch.Tensor:
        """Return the float32 loss of [B, T, U+1, V] logits against [B, U] targets."""
        return rnnt_loss(
            logits,
            targets,
            logit_lengths,
            target_lengths,
            self.blank,
            self.clamp,
            self.reduction,
            self.fused_log_softmax,
            fastemit_lambda=self.fastemit_lambda,
            delay_penalty=self.delay_penalty,
            one_sym_per_frame=self.one_sym_per_frame,
            backend=self.backend,
        )

    def extra_repr(self) -> str:
        return f"blank={self.blank}, clamp={self.clamp}, reduction={self.reduction!r}"
