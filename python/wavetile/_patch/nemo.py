"""NeMo's RNN-T, TDT and hybrid models, with `fuse_loss_wer` on or off."""

import random
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from torch import Tensor

from wavetile._lazy_logits import refuse
from wavetile._patch.fused import call_lazily, fused_loss, replaced
from wavetile._patch.toolkit import (
    UNPATCHED,
    Toolkit,
    class_of,
    is_warp_transducer,
    origin_of,
    refuse_loss,
)
from wavetile._uncompiled import uncompiled

_LOSSES = "RNNTLossNumba", "RNNTLossPytorch", "TDTLossNumba", "TDTLossPytorch"
_OTHER_JOINTS = {
    "HATJoint": "the joint is a HATJoint, with a head of its own for the blank",
    "SampledRNNTJoint": "the joint is a SampledRNNTJoint, with a sample of the classes",
}


@uncompiled
def _costs(loss: Any, acts: Any, labels: Tensor, act_lens: Tensor, label_lens: Tensor) -> Tensor:
    """The `forward` of one of `_LOSSES`. The RNNTLoss around it does the reducing."""
    fastemit, clamp = getattr(loss, "fastemit_lambda", 0), getattr(loss, "clamp", 0)
    if clamp > 0 and (not acts.is_cuda or getattr(acts, "normalised_classes", 0)):
        refuse(
            "patch",
            "NeMo clamps the gradient in another way off a GPU, or with the joint's log_softmax",
            "Set the loss's clamp to -1, or train on a GPU with log_softmax unset",
        )
    options: dict[str, Any] = {"fastemit_lambda": fastemit, "clamp": clamp}
    if durations := list(getattr(loss, "durations", ())):
        # With probability omega, a call uses the plain loss of the tokens. NeMo draws in this way.
        if not hasattr(loss, "omega") or random.uniform(0, 1) >= loss.omega:
            options |= {"durations": durations, "sigma": loss.sigma}
        else:
            acts = acts[..., : -len(durations)]
    costs = fused_loss(acts, labels, act_lens, label_lens, loss.blank, **options)
    if fastemit and not is_warp_transducer(loss):
        # NeMo reports 1 + lambda times the cost, and does not scale the gradient so.
        return costs + fastemit * costs.detach()
    return costs


def _forward(joint: Any, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if not (joint.fuse_loss_wer and kwargs.get("compute_wer")):
        return call_lazily(stock, *args, **kwargs)
    # The word error rate needs decoding, and so real logits. It is all that the stock method
    # computes if it has no decoder outputs.
    loss = None
    if kwargs.get("decoder_outputs") is not None:
        loss = call_lazily(stock, *args, **kwargs | {"compute_wer": False})[0]
    return loss, *stock(*args, **kwargs | {"decoder_outputs": None})[1:]


class Nemo(Toolkit):
    model_class = "nemo", "EncDecRNNTModel"
    method_names = "training_step", "validation_pass"

    @property
    def joint(self) -> Any:
        return self.model.joint

    def input_widths(self) -> tuple[int, int]:
        return self.joint.encoder_hidden, self.joint.pred_hidden

    def call_joint(self, encoder_out: Tensor, predictor_out: Tensor) -> Any:
        if self.joint.fuse_loss_wer:
            return self.joint.joint(encoder_out, predictor_out)
        return self.joint(encoder_outputs=encoder_out.mT, decoder_outputs=predictor_out.mT)

    def _losses(self) -> set[Any]:
        """The modules that compute the costs. A fused joint usually shares the model's."""
        wrappers = {self.model.loss, self.joint.loss} - {None}
        return {getattr(each, "_loss", each) for each in wrappers}

    def check(self) -> None:
        for each in type(self.joint).__mro__:
            if cause := _OTHER_JOINTS.get(each.__name__):
                refuse("patch", cause, "Use RNNTJoint, or leave the model unpatched")
        if not hasattr(self.joint, "is_adapter_available"):
            refuse("patch", f"{type(self.joint).__name__} is not an RNNTJoint", UNPATCHED)
        if self.joint.is_adapter_available() and self.joint.get_enabled_adapters():
            refuse(
                "patch",
                "the joint has an adapter, a network that runs on every cell",
                "Put the adapters in the encoder or the decoder, or leave the model unpatched",
            )
        for loss in self._losses():
            package, name = origin_of(class_of(loss))
            if not ((package == "nemo" and name in _LOSSES) or is_warp_transducer(loss)):
                refuse_loss(class_of(loss))

    def run(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        joint = self.joint
        with ExitStack() as stack:
            stack.enter_context(replaced(joint, "forward", partial(_forward, joint, joint.forward)))
            for loss in self._losses():
                stack.enter_context(replaced(loss, "forward", partial(_costs, loss)))
            return stock(*args, **kwargs)
