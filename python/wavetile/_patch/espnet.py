"""ESPnet's two transducers: ESPnetASRModel with a transducer decoder, and its own class."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from torch import Tensor

from wavetile._lazy_logits import refuse
from wavetile._patch.fused import fused_loss, lazy, replaced
from wavetile._patch.toolkit import (
    UNPATCHED,
    Toolkit,
    class_of,
    is_warp_transducer,
    refuse_loss,
    refuse_pruned,
)
from wavetile.compat import warprnnt_pytorch


def _warp_transducer_loss(criterion: Any, logits: Any, *transcripts: Tensor) -> Tensor:
    targets, frames, labels = transcripts
    options = {"fastemit_lambda": getattr(criterion, "fastemit_lambda", 0)}
    loss = fused_loss(
        logits, targets, frames, labels, criterion.blank, criterion.reduction, **options
    )
    return loss.reshape(-1)


class JointNetworkModel(Toolkit):
    """A model with ESPnet's JointNetwork and `criterion_transducer`. FunASR has a copy of both."""

    method_names = ("forward",)

    @property
    def joint(self) -> Any:
        return self.model.joint_network

    def input_widths(self) -> tuple[int, int]:
        try:
            return self.joint.lin_enc.in_features, self.joint.lin_dec.in_features
        except AttributeError:
            cause = f"{type(self.joint).__name__} lacks JointNetwork's linear lin_enc and lin_dec"
            refuse("patch", cause, UNPATCHED)

    def call_joint(self, encoder_out: Tensor, predictor_out: Tensor) -> Any:
        return self.joint(encoder_out[:, :, None], predictor_out[:, None])

    def fused_criterion(self) -> AbstractContextManager[None]:
        """Only its `forward` is swapped, so that its hooks still run."""
        criterion = self.model.criterion_transducer
        return replaced(criterion, "forward", partial(_warp_transducer_loss, criterion))

    def check(self) -> None:
        criterion = self.model.criterion_transducer
        if criterion is not None and not is_warp_transducer(criterion):
            refuse_loss(class_of(criterion))

    def run(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # Validation decodes too. Its sums have no lattice's shape, so it gets real logits.
        with lazy(self.joint), self.fused_criterion():
            return stock(*args, **kwargs)


class EspnetAsr(JointNetworkModel):
    model_class = "espnet2", "ESPnetASRModel"

    def check(self) -> None:
        if not self.model.use_transducer_decoder:
            refuse("patch", "this ESPnetASRModel trains without a transducer decoder", UNPATCHED)
        super().check()


class EspnetTransducer(JointNetworkModel):
    model_class = "espnet2", "ESPnetASRTransducerModel"

    def fused_criterion(self) -> AbstractContextManager[None]:
        if self.model.criterion_transducer is not None:
            return super().fused_criterion()
        # The model would make this in its first step, and need warp-transducer for that.
        criterion = warprnnt_pytorch.RNNTLoss(fastemit_lambda=self.model.fastemit_lambda)
        return replaced(
            self.model, "criterion_transducer", partial(_warp_transducer_loss, criterion)
        )

    def check(self) -> None:
        if self.model.use_k2_pruned_loss:
            refuse_pruned("use_k2_pruned_loss")
        super().check()
