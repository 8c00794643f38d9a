"""Finds the transducers in a model, and wraps the methods in which they compute their loss."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from wavetile._native import ArgumentError
from wavetile._patch.espnet import EspnetAsr, EspnetTransducer
from wavetile._patch.funasr import Funasr
from wavetile._patch.nemo import Nemo
from wavetile._patch.rehearsal import rehearse
from wavetile._patch.toolkit import Toolkit, origin_of
from wavetile._patch.transformers import Parakeet
from wavetile._patch.wenet import Wenet
from wavetile._torch.private import REPLICATE_METHOD
from wavetile._uncompiled import uncompiled

_TOOLKITS: dict[tuple[str, str], type[Toolkit]] = {
    each.model_class: each for each in (Parakeet, Nemo, EspnetAsr, EspnetTransducer, Funasr, Wenet)
}
# The attribute that marks a patched model. For each wrapped method it has what the model itself
# held under that name, or None if only its class did. Pickled models hold it too.
_STOCK = "_wavetile_stock_methods"


@uncompiled
def _toolkit_of(model: torch.nn.Module) -> Toolkit | None:
    origins = map(origin_of, type(model).__mro__)
    return next((_TOOLKITS[each](model) for each in origins if each in _TOOLKITS), None)


def _stock_method(model: torch.nn.Module, name: str) -> Any:
    own = vars(model)[_STOCK][name]
    return inspect.getattr_static(type(model), name).__get__(model) if own is None else own


@uncompiled
def _checked(toolkit: Toolkit) -> Toolkit:
    toolkit.check()
    rehearse("patch", toolkit.joint, toolkit.call_joint, toolkit.input_widths())
    return toolkit


# The compiler would look the stock method up again by its name, and find the patched one.
@partial(uncompiled, recursive=False)
def _call(model: torch.nn.Module, name: str, /, *args: Any, **kwargs: Any) -> Any:
    toolkit, stock = _toolkit_of(model), _stock_method(model, name)
    assert toolkit is not None
    if not toolkit.computes_loss(stock, args, kwargs):
        return stock(*args, **kwargs)
    return _checked(toolkit).run(stock, *args, **kwargs)


def _replicate(model: torch.nn.Module) -> torch.nn.Module:
    """DataParallel's copy for one GPU. It starts with the model's attributes, methods included."""
    replica: torch.nn.Module = getattr(type(model), REPLICATE_METHOD)(model)
    vars(replica).update({name: PatchedMethod(replica, name) for name in vars(model)[_STOCK]})
    return replica


def _is_stock(model: torch.nn.Module, name: str) -> bool:
    """Whether no patch lies behind that method. Accelerate's unwrapping can take one away."""
    method = getattr(model, name)
    if _STOCK not in vars(model) or method is vars(model)[_STOCK][name]:
        return True
    original = inspect.unwrap(getattr(type(model), name))
    return inspect.ismethod(method) and inspect.unwrap(method.__func__) is original


class PatchedMethod:
    """It acts as a bound method. A closure would keep a deep copy training the original, and a
    real bound method would come out of a pickle as the stock one. Pickled models hold this name."""

    def __init__(self, model: torch.nn.Module, name: str) -> None:
        self.__self__, self.__name__ = model, name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _call(self.__self__, self.__name__, *args, **kwargs)

    @property
    def __wrapped__(self) -> Any:
        """Trainers read the signature from this."""
        return _stock_method(self.__self__, self.__name__)

    @property
    def __func__(self) -> Callable[..., Any]:
        """Accelerate wraps this in autocast, and binds the result to the model again."""
        name = self.__name__

        def method(model: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            return _call(model, name, *args, **kwargs)

        signature = inspect.signature(getattr(type(self.__self__), name))
        vars(method)["__signature__"] = signature
        return method


def patch_transducers_in(model: object) -> None:
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    toolkits = [toolkit for each in modules if (toolkit := _toolkit_of(each))]
    if not toolkits:
        known = ", ".join(f"{package}'s {name}" for package, name in _TOOLKITS)
        raise ArgumentError(
            f"patch: {type(model).__name__} is not a transducer that it knows, and holds none; "
            f"those are {known}, and their subclasses. In a model of your own, call "
            "joint_rnnt_loss inside forward"
        )
    for toolkit in toolkits:  # A refusal must leave all of them as they were.
        _checked(toolkit)
    for toolkit in toolkits:
        attributes = vars(toolkit.model)
        names = [name for name in toolkit.method_names if _is_stock(toolkit.model, name)]
        attributes[_STOCK] = attributes.get(_STOCK, {}) | {x: attributes.get(x) for x in names}
        attributes.update({name: PatchedMethod(toolkit.model, name) for name in names})
        attributes[REPLICATE_METHOD] = partial(_replicate, toolkit.model)
