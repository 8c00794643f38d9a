"""What every toolkit is patched with: a joint that gives `LazyLogits`, and the loss of those."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from wavetile._backends.modes import without_autocast
from wavetile._lazy_logits import LazyLogits, refuse
from wavetile._transducer import joint_rnnt_loss, rnnt_loss
from wavetile._uncompiled import uncompiled

_ABSENT = object()


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Hide one object's method, submodule or attribute for a while. Its class is not touched."""
    attributes = vars(owner)
    previous = attributes.get(name, _ABSENT)
    attributes[name] = value
    try:
        yield
    finally:
        if previous is _ABSENT:
            del attributes[name]
        else:
            attributes[name] = previous


def _spans_a_lattice(frames: object, labels: object) -> bool:
    """Whether these are [B, T, 1, D] and [B, 1, U + 1, D], and their sum is larger than either."""
    if not (isinstance(frames, Tensor) and isinstance(labels, Tensor)):
        return False
    if frames.dim() != 4 or labels.dim() != 4 or frames.shape == labels.shape:
        return False
    return frames.size(2) == labels.size(1) == 1 and frames.shape[::3] == labels.shape[::3]


class LazySum(TorchFunctionMode):
    """Makes the sum of the encoder's and the predictor's outputs a `LazyLogits`."""

    def __init__(self, caller: str) -> None:
        super().__init__()
        self._caller = caller

    def __torch_function__(
        self, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (torch.add, Tensor.add) and len(args) == 2 and not kwargs:
            for frames, labels in (args, args[::-1]):
                if _spans_a_lattice(frames, labels):
                    dtype = torch.result_type(frames, labels)
                    # FSDP warns of a module that returns views.
                    return LazyLogits(
                        self._caller, frames[:, :, 0].clone(), labels[:, 0].clone(), dtype
                    )
        return function(*args, **kwargs or {})


# A compiler has nothing to gain here, and the mode must see each operation.
@uncompiled
def call_lazily(joint: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with LazySum("patch"):
        return joint(*args, **kwargs)


@contextmanager
def lazy(joint: torch.nn.Module) -> Iterator[None]:
    with replaced(joint, "forward", partial(call_lazily, joint.forward)):
        yield


def refuse_stored_logits(caller: str) -> NoReturn:
    refuse(caller, "the joint does not start by adding the encoder's and the predictor's outputs")


@uncompiled
def fused_loss(
    logits: LazyLogits | Tensor,
    targets: Tensor,
    logit_lengths: Tensor,
    target_lengths: Tensor,
    blank: int,
    reduction: str = "none",
    **options: Any,
) -> Tensor:
    """`rnnt_loss`, for what a joint has returned under `call_lazily`."""
    transcripts = targets, logit_lengths, target_lengths
    if isinstance(logits, Tensor):
        # With one frame and no labels, the joint's sum cannot be told from any other.
        if logits.numel() != logits.size(0) * logits.size(-1):
            refuse_stored_logits("patch")
        cell = logits.reshape(logits.size(0), 1, 1, -1)
        return rnnt_loss(cell, *transcripts, blank, reduction=reduction, **options)
    weight, bias = logits.output_layer()
    dtype = logits.product_dtype or logits.dtype
    # The type was settled where the joint ran. Some toolkits switch autocast off for their loss.
    with without_autocast(logits.device.type):
        return joint_rnnt_loss(
            logits.encoder_out.to(dtype),
            logits.predictor_out.to(dtype),
            weight.to(dtype),
            bias,
            *transcripts,
            blank,
            reduction,
            activation=logits.activation,
            alpha=logits.alpha,
            dropout=logits.dropout_rate,
            **options,
        )
