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
    Written,
    without_none,
)

_SCHEMA_TYPES = {
    int: "int",
    float: "float",
    bool: "bool",
    str: "str",
    list[bool]: "bool[]",
    Integers: "int[]",
    ResultType: "ScalarType",
    **dict.fromkeys(ACTIVATION_TYPES, "str"),
}


def _dtype(operator: str, name: str, value: object) -> torch.dtype:
    if not isinstance(value, torch.dtype):
        refuse_type(operator, name, value, "a torch.dtype")
    return value


_CHECKS: dict[Any, Callable[[str, str, Any], Any]] = {
    **CHECK_OF_TYPE,
    Integers: integers,
    ResultType: _dtype,
    **dict.fromkeys(ACTIVATION_TYPES, CHECK_OF_TYPE[str]),
}


class TensorParameter(NamedTuple):
    name: str
    is_optional: bool
    holds_indices: bool


def _schema_of(parameter: inspect.Parameter) -> str:
    kind, is_optional = without_none(parameter.annotation)
    written = "Tensor(a!)" if kind == Written else _SCHEMA_TYPES.get(kind, "Tensor")
    default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
    return f"{written}{'?' * is_optional} {parameter.name}{default}"


def _schema_of_results(annotation: Any) -> str:
    if get_origin(annotation) is tuple:
        return f"({', '.join('Tensor' for _ in get_args(annotation))})"
    return "Tensor[]" if get_origin(annotation) is list else "Tensor" if annotation else "()"


def _fields(group: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(group).parameters.values()) if group else []


class Signature:
    """The method may take a class of inputs first, and one of options last. Tensors come first,
    but for a seed, which counts as a setting.
    """

    def __init__(self, method: Callable[..., Any]) -> None:
        _, *own = _fields(method)
        self._inputs: Any = own.pop(0).annotation if own[0].annotation in INPUTS else None
        self._options: Any = own.pop().annotation if own[-1].annotation in OPTIONS else None
        flat = [*_fields(self._inputs), *own, *_fields(self._options)]
        self.has_inputs = self._inputs is not None
        self.has_options = self._options is not None
        self._own_start = len(_fields(self._inputs))
        self._own_end = self._own_start + len(own)
        self._defaults = [each.default for each in flat]

        results = _schema_of_results(inspect.signature(method).return_annotation)
        self.schema = f"{method.__name__}({', '.join(map(_schema_of, flat))}) -> {results}"
        kinds = [(each.name, *without_none(each.annotation)) for each in flat]
        self.tensors = [
            TensorParameter(name, is_optional, kind == Indices)
            for name, kind, is_optional in kinds
            if kind not in _SCHEMA_TYPES and kind != Seed
        ]
        # A seed has no check here. Looked up now, since PyTorch 2.8 cannot trace annotations.
        self._settings = [
            (name, _CHECKS.get(kind), is_optional)
            for name, kind, is_optional in kinds[len(self.tensors) :]
        ]
        self.written = [place for place, each in enumerate(flat) if each.annotation == Written]

    def flatten(self, grouped: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.has_inputs:
            grouped = *grouped[0], *grouped[1:]
        return grouped if self._options is None else (*grouped[:-1], *grouped[-1])

    def exact_settings(self, operator: str, flat: tuple[Any, ...]) -> list[Any]:
        """What follows the tensors, each as exactly the type in the schema."""
        given = zip(flat[len(self.tensors) :], self._settings, strict=True)
        return [
            value
            if (value is None and is_optional) or check is None
            else check(operator, name, value)
            for value, (name, check, is_optional) in given
        ]

    def group(self, flat: Sequence[Any]) -> list[Any]:
        """The dispatcher leaves out the last arguments if they have their defaults."""
        flat = [*flat, *self._defaults[len(flat) :]]
        inputs = [self._inputs(*flat[: self._own_start])] if self._inputs else []
        options = [self._options(*flat[self._own_end :])] if self._options else []
        return [*inputs, *flat[self._own_start : self._own_end], *options]
