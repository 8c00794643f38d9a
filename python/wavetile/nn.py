"""PyTorch modules. Importing this registers `torch.ops.wavetile`, which stored programs call."""

from collections.abc import Sequence
from typing import Any

import torch

import wavetile._torch  # noqa: F401
from wavetile._arguments import integers, refuse_type
from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._torch.private import forward_hook_ids, has_backward_hooks
from wavetile._transducer import rnnt_loss

__all__ = ["RNNTLoss", "weight_and_bias"]


def weight_and_bias(
    layer: torch.nn.Module, encoder_out: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Return the weight and bias that an output `layer` really applies, for `joint_rnnt_loss`.

    Unlike `layer.weight`, they include its adapters, hooks, pruning and quantised weights, and
    gradients reach all of those. Unless it is a plain `Linear`, the layer is called on a
    placeholder that computes no logits, and `torch.compile` breaks its graph there.

    Args:
        encoder_out: [B, T, D], as the loss will get it. The weight has its type, and the bias is
            float32.

    Raises:
        ArgumentError: If the layer is not affine, or has dropout inside it.
    """
    caller = "weight_and_bias"
    if not isinstance(layer, torch.nn.Module):
        refuse_type(caller, "layer", layer, "a torch.nn.Module")
    if not (isinstance(encoder_out, torch.Tensor) and encoder_out.dim() == 3):
        refuse_type(caller, "encoder_out", encoder_out, "a tensor of shape [B, T, D]")
    if type(layer) is torch.nn.Linear and not (
        "forward" in layer.__dict__ or forward_hook_ids(layer) or has_backward_hooks(layer)
    ):
        own_bias = None if layer.bias is None else layer.bias.float()
        return layer.weight.to(encoder_out.dtype), own_bias

    from wavetile._patch.rehearsal import rehearse  # It loads PyTorch's compiler.

    def joint(first: torch.Tensor, second: torch.Tensor) -> Any:
        return layer((first[:, :, None] + second[:, None]).tanh())

    rehearse(caller, layer, joint, [encoder_out.size(2)] * 2)
    cell = encoder_out.detach()[:, :1]
    # The placeholder is past its activation, so that it refuses one inside the layer.
    logits = layer(LazyLogits(caller, cell, cell, cell.dtype, activation="tanh"))
    if not isinstance(logits, LazyLogits) or logits.dropout_rate or logits.normalised_classes:
        way_round = "Give dropout to joint_rnnt_loss, which also applies log_softmax itself"
        refuse(caller, "the layer is more than a product and a bias", way_round)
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
