"""A method of `Calls` as PyTorch's dispatcher sees it: one flat list of arguments."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_args, get_origin

import torch

from wavetile._arguments import CHECK_OF_TYPE, integers, refuse_type
from wavetile._declarations import (
    ACTIVATION_TYPES,
    INPUTS,
    OPTIONS,
    Indices,
    Integers,
    ResultType,
    Seed,
    Steps,
    Written,
    without_none,
)

# Any other annotation is a tensor's.
_SCHEMA_TYPES: dict[Any, str] = {
    int: "int",
    float: "float",
    bool: "bool",
    str: "str",
    list[bool]: "bool[]",
    Integers: "int[]",
    Steps: "int[]",
    ResultType: "ScalarType",
    **dict.fromkeys(ACTIVATION_TYPES, "str"),
}


def _dtype(operator: str, name: str, value: object) -> torch.dtype:
    if not isinstance(value, torch.dtype):
        refuse_type(operator, name, value, "a torch.dtype")
    return value


# A seed and steps need none, since the public function has made them.
_CHECKS: dict[Any, Callable[[str, str, Any], Any]] = {
    **CHECK_OF_TYPE,
    Integers: integers,
    ResultType: _dtype,
}


class TensorParameter(NamedTuple):
    name: str
    is_optional: bool
    holds_indices: bool


class _Setting(NamedTuple):
    name: str
    check: Callable[[str, str, Any], Any] | None
    exact_types: tuple[type, ...]
    """A value of one of these needs no check. An int does, since it may not fit in 64 bits."""


def _setting(parameter: inspect.Parameter) -> _Setting:
    kind, is_optional = without_none(parameter.annotation)
    kind = str if kind in ACTIVATION_TYPES else kind
    exact = (kind,) if kind in (float, bool, str) else ()
    return _Setting(
        parameter.name, _CHECKS.get(kind), (*exact, type(None)) if is_optional else exact
    )


def _parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values()) if function else []


def _schema_of(parameter: inspect.Parameter, default: object) -> str:
    kind, is_optional = without_none(parameter.annotation)
    written = "Tensor(a!)" if kind == Written else _SCHEMA_TYPES.get(kind, "Tensor")
    suffix = "" if default is parameter.empty else f"={default!r}"
    return f"{written}{'?' * is_optional} {parameter.name}{suffix}"


def _schema_of_results(annotation: Any) -> str:
    if get_origin(annotation) is tuple:
        return f"({', '.join('Tensor' for _ in get_args(annotation))})"
    return "Tensor[]" if get_origin(annotation) is list else "Tensor" if annotation else "()"


class Schema:
    """The method may take a class of inputs first, and one of options last.

    The flat list has the tensors first, and then the *settings*: all the rest, and a seed. Their
    defaults are those of the `public` function.
    """

    def __init__(self, method: Callable[..., Any], public: Callable[..., Any] | None) -> None:
        _, *own = _parameters(method)
        self._inputs: Any = own.pop(0).annotation if own[0].annotation in INPUTS else None
        self._options: Any = own.pop().annotation if own[-1].annotation in OPTIONS else None
        flat = [*_parameters(self._inputs), *own, *_parameters(self._options)]
        self._own_start = len(_parameters(self._inputs))
        self._own_end = self._own_start + len(own)

        kinds = [(each.name, *without_none(each.annotation)) for each in flat]
        self.tensors = [
            TensorParameter(name, is_optional, kind == Indices)
            for name, kind, is_optional in kinds
            if kind not in _SCHEMA_TYPES and kind != Seed
        ]
        self.written = [place for place, each in enumerate(flat) if each.annotation == Written]
        # Worked out now, since PyTorch 2.8 cannot trace annotations.
        self._settings = [_setting(each) for each in flat[len(self.tensors) :]]

        # Only the last arguments of a schema may have defaults, and one that is written has none.
        defaults = {each.name: each.default for each in _parameters(public)}
        self._defaults = [inspect.Parameter.empty] * len(flat)
        for place in reversed(range(len(flat))):
            default = defaults.get(flat[place].name, inspect.Parameter.empty)
            if default is inspect.Parameter.empty or place in self.written:
                break
            self._defaults[place] = default
        results = _schema_of_results(inspect.signature(method).return_annotation)
        self.text = (
            f"{method.__name__}({', '.join(map(_schema_of, flat, self._defaults))}) -> {results}"
        )

    def flatten(self, grouped: tuple[Any, ...]) -> tuple[Any, ...]:
        if self._inputs is not None:
            grouped = *grouped[0], *grouped[1:]
        return grouped if self._options is None else (*grouped[:-1], *grouped[-1])

    def group(self, flat: Sequence[Any]) -> list[Any]:
        """The dispatcher leaves out the last arguments if they have their defaults."""
        flat = [*flat, *self._defaults[len(flat) :]]
        inputs = [self._inputs(*flat[: self._own_start])] if self._inputs else []
        options = [self._options(*flat[self._own_end :])] if self._options else []
        return [*inputs, *flat[self._own_start : self._own_end], *options]

    def check_settings(self, operator: str, settings: Sequence[Any]) -> list[Any]:
        """Return each as exactly its type in the schema."""
        exact = []
        for value, (name, check, exact_types) in zip(settings, self._settings, strict=True):
            if check is None or type(value) in exact_types:
                exact.append(value)
            else:
                exact.append(check(operator, name, value))
        return exact
