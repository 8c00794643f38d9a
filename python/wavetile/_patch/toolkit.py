"""What `patch` must know of a toolkit, and what several toolkits have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import torch
from torch import Tensor

from wavetile._lazy_logits import refuse
from wavetile.compat import warprnnt_pytorch

UNPATCHED = "Leave the model unpatched"


def origin_of(definition: Any) -> tuple[str, str]:
    """A class's or a function's package and name. Knowing it by those needs no import."""
    name = getattr(definition, "__name__", type(definition).__name__)
    if hasattr(definition, "__wrapped__"):  # It has taken the names of what it wraps.
        return "", f"a wrapper of {name}"
    return (getattr(definition, "__module__", None) or "").partition(".")[0], name


def class_of(loss: object) -> Any:
    """The class of a loss module, or the `forward` that has been put in place of the class's."""
    return getattr(loss, "__dict__", {}).get("forward", type(loss))


def is_warp_transducer(loss: object) -> bool:
    """Whether it is that library's module, or our stand-in for it."""
    kind = class_of(loss)
    return kind is warprnnt_pytorch.RNNTLoss or origin_of(kind) == ("warprnnt_pytorch", "RNNTLoss")


def refuse_loss(definition: Any) -> NoReturn:
    name = origin_of(definition)[1]
    kind = ", for a multi-blank transducer" if "Multiblank" in name else ""
    refuse("patch", f"the model's loss is {name}{kind}", UNPATCHED)


def refuse_pruned(setting: str) -> NoReturn:
    refuse(
        "patch",
        f"with {setting} the model trains on k2's pruned loss",
        "Unset it for the exact loss, or leave the model unpatched and call compat.install()",
    )


class Toolkit(ABC):
    """How one family of models computes its loss. An object lives for one call of one model."""

    model_class: ClassVar[tuple[str, str]]
    """The `origin_of` the class that such a model derives from."""
    method_names: ClassVar[tuple[str, ...]]
    """The model's methods that call both its joint and its loss."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    @abstractmethod
    def joint(self) -> torch.nn.Module: ...

    @abstractmethod
    def input_widths(self) -> tuple[int, int]:
        """The features of the joint's two inputs."""

    @abstractmethod
    def call_joint(self, encoder_out: Tensor, predictor_out: Tensor) -> Any:
        """Return the logits of [B, T, features] and [B, U + 1, features]."""

    @abstractmethod
    def check(self) -> None:
        """Refuse a loss that cannot be reproduced.

        A joint that cannot be is refused anyway, but here a message can name the setting.
        """

    def computes_loss(
        self, stock: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> bool:
        """Whether this call of one of those methods does. Any other is left wholly alone."""
        return True

    @abstractmethod
    def run(self, stock: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call one of those methods, with a lazy joint and the fused loss."""
