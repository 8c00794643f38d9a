"""PyTorch modules. Importing this registers `torch.ops.wavetile`, which stored programs call."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

import wavetile._torch  # noqa: F401
from wavetile._arguments import integers, refuse_type
from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._transducer import rnnt_loss

__all__ = ["RNNTLoss", "weight_and_bias"]


def weight_and_bias(
    layer: Callable[[Any], Any], encoder_out: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the weight and bias that an output `layer` really applies, for `joint_rnnt_loss`.

    Unlike `layer.weight`, they include its adapters, hooks, pruning and fake quantisation, and
    gradients reach all of those. The layer is called once, on a stand-in that computes no logits.

    Args:
        layer: A module, or a function that calls some.
        encoder_out: [B, T, D], as the loss will get it. The weight has its type, and the bias is
            float32.

    Raises:
        ArgumentError: If the layer is not affine, or has dropout inside it.
    """
    if not (isinstance(encoder_out, torch.Tensor) and encoder_out.dim() == 3):
        refuse_type("weight_and_bias", "encoder_out", encoder_out, "a tensor of shape [B, T, D]")
    cell = encoder_out.detach()[:, :1]
    # With an activation behind it, the stand-in refuses another.
    logits = layer(LazyLogits("weight_and_bias", cell, cell, cell.dtype, activation="tanh"))
    if not isinstance(logits, LazyLogits) or logits.dropout_rate or logits.is_normalised:
        way_round = "Give dropout to joint_rnnt_loss, which also applies log_softmax itself"
        refuse("weight_and_bias", "the layer is more than a product and a bias", way_round)
    weight, bias = logits.output_layer()
    return weight.to(encoder_out.dtype), bias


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
    durations: list[int] | None = None,
    sigma: float = 0.0,
) -> torch.Tensor:
    """What TorchScript compiles in place of `rnnt_loss`, whose keyword-only defaults it refuses."""
    loss: torch.Tensor = torch.ops.wavetile.rnnt_loss(
        logits,
        targets,
        logit_lengths,
        target_lengths,
        blank=blank,
        clamp=clamp,
        reduction=reduction,
        fused_log_softmax=fused_log_softmax,
        fastemit_lambda=fastemit_lambda,
        delay_penalty=delay_penalty,
        one_sym_per_frame=one_sym_per_frame,
        backend=backend,
        durations=durations,
        sigma=sigma,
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
    sigma: float
    durations: list[int] | None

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
        durations: Sequence[int] | None = None,
        sigma: float = 0.0,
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
        self.durations = (
            None if durations is None else integers("rnnt_loss", "durations", durations)
        )
        self.sigma = sigma

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A module that was pickled before TDT was added has no durations."""
        super().__setstate__({"durations": None, "sigma": 0.0, **state})  # type: ignore[no-untyped-call]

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
            blank=self.blank,
            clamp=self.clamp,
            reduction=self.reduction,
            fused_log_softmax=self.fused_log_softmax,
            fastemit_lambda=self.fastemit_lambda,
            delay_penalty=self.delay_penalty,
            one_sym_per_frame=self.one_sym_per_frame,
            backend=self.backend,
            durations=self.durations,
            sigma=self.sigma,
        )

    def extra_repr(self) -> str:
        tdt = f", durations={self.durations}, sigma={self.sigma}" if self.durations else ""
        return f"blank={self.blank}, clamp={self.clamp}, reduction={self.reduction!r}{tdt}"
