"""WeNet's Transducer."""

from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn

from torch import Tensor

from wavetile._lazy_logits import refuse
from wavetile._patch.fused import fused_loss, lazy
from wavetile._patch.toolkit import UNPATCHED, Toolkit, origin_of, refuse_pruned
from wavetile._uncompiled import uncompiled


def _loss(
    logits: Any,
    targets: Tensor,
    logit_lengths: Tensor,
    target_lengths: Tensor,
    blank: int = -1,
    clamp: float = -1,
    reduction: str = "mean",
) -> Tensor:
    return fused_loss(logits, targets, logit_lengths, target_lengths, blank, reduction, clamp=clamp)


_TORCHAUDIO = SimpleNamespace(functional=SimpleNamespace(rnnt_loss=_loss))


class Wenet(Toolkit):
    model_class = "wenet", "Transducer"
    method_names = ("_compute_loss",)

    @property
    def joint(self) -> Any:
        return self.model.joint

    def input_widths(self) -> tuple[int, int]:
        return self.model.encoder.output_size(), self.model.predictor.output_size()

    def call_joint(self, encoder_out: Tensor, predictor_out: Tensor) -> Any:
        return self.joint(encoder_out, predictor_out)

    def check(self) -> None:
        if self.model.enable_k2:
            refuse_pruned("enable_k2")
        if getattr(self.joint, "hat_joint", False):
            cause = "with hat_joint the blank has a head of its own"
            refuse("patch", cause, "Unset it, or leave the model unpatched")
        if origin_of(type(self.model)._compute_loss)[0] != "wenet":
            self._refuse_own_loss()

    def _refuse_own_loss(self) -> NoReturn:
        refuse("patch", f"{type(self.model).__name__} has its own _compute_loss", UNPATCHED)

    @uncompiled
    def run(self, stock: Any, /, *args: Any, **kwargs: Any) -> Any:
        if getattr(stock, "__func__", None) is not type(self.model)._compute_loss:
            self._refuse_own_loss()
        # The method calls torchaudio by its global name. A copy of the method gets globals of its
        # own, so that no other model in the process is affected.
        names = stock.__globals__ | {"torchaudio": _TORCHAUDIO}
        method = FunctionType(stock.__code__, names, None, stock.__defaults__, stock.__closure__)
        with lazy(self.joint):
            return method(self.model, *args, **kwargs)
