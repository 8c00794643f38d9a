"""Matches a call's arguments to an operator's definition."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wavetile._frameworks import NumpyArray
from wavetile._native import ArgumentError
from wavetile._sim.definition import CODES, DYNAMIC, OPTIONAL, TYPES, Definition, Parameter


@dataclass
class Operand:
    """One parameter's tensors: none if it is absent, and any number if it is dynamic."""

    parameter: Parameter
    arrays: list[NumpyArray] = field(default_factory=list)
    is_given: bool = True
    """An output that is not has no values to start from, and its arrays only carry shapes."""

    def described(self, row: int) -> list[tuple[object, ...]]:
        layout = self.parameter.format_in(row)
        return [
            (
                CODES[each.dtype],
                layout,
                list(each.shape),
                (True, each.tobytes()) if self.parameter.has_values else False,
            )
            for each in self.arrays
        ]


def _operand(owner: str, parameter: Parameter, value: Any) -> Operand:
    if value is None:
        if parameter.option != OPTIONAL:
            raise ArgumentError(f"{owner}: the input {parameter.name} is missing")
        return Operand(parameter)
    is_list = parameter.option == DYNAMIC and isinstance(value, list | tuple)
    arrays = [np.asarray(each) for each in (value if is_list else [value])]
    arrays = [np.asarray(each, each.dtype.newbyteorder("=")) for each in arrays]
    if unknown := [each.dtype for each in arrays if each.dtype not in CODES]:
        raise ArgumentError(f"{owner}: {parameter.name} has dtype {unknown[0]}, which an NPU lacks")
    return Operand(parameter, arrays)


@dataclass
class Call:
    inputs: list[Operand]
    outputs: list[Operand]
    attributes: list[Any]
    row: int = 0
    """The definition's combination of types."""

    @classmethod
    def bind(
        cls, definition: Definition, positional: Sequence[Any], named: dict[str, Any]
    ) -> "Call":
        owner = definition.name
        names = [each.name for each in definition.inputs]
        if len(positional) > len(names):
            raise ArgumentError(
                f"{owner}: it takes {len(names)} inputs ({', '.join(names)}), "
                f"and was given {len(positional)}"
            )
        if twice := [name for name in names[: len(positional)] if name in named]:
            raise ArgumentError(f"{owner}: {twice[0]} is given twice")
        given = dict(zip(names, positional, strict=False)) | named
        known = dict.fromkeys(
            [
                *names,
                *(each.name for each in definition.outputs),
                *(each.name for each in definition.attributes),
            ]
        )
        if unknown := [name for name in given if name not in known]:
            raise ArgumentError(f"{owner}: it has no {unknown[0]}; it has {', '.join(known)}")
        if missing := [
            each.name
            for each in definition.attributes
            if each.is_required and each.name not in given
        ]:
            raise ArgumentError(f"{owner}: the attribute {missing[0]} is missing")
        return cls(
            [_operand(owner, each, given.get(each.name)) for each in definition.inputs],
            [
                _operand(owner, each, given[each.name])
                if each.name in given
                else Operand(each, is_given=False)
                for each in definition.outputs
            ],
            [
                each.convert(owner, given[each.name]) if each.name in given else each.default
                for each in definition.attributes
            ],
        )

    def matching_rows(self, definition: Definition) -> list[int]:
        given = [each for each in (*self.inputs, *self.outputs) if each.is_given and each.arrays]
        rows = [
            row
            for row in definition.rows
            if all(each.parameter.allows(row, CODES[each.arrays[0].dtype]) for each in given)
        ]
        if rows:
            return rows
        names = ", ".join(each.parameter.name for each in given)
        codes = dict.fromkeys(
            tuple(each.parameter.type_in(row) for each in given) for row in definition.rows
        )
        choices = [
            ", ".join(TYPES[code].dtype.name for code in row)
            for row in codes
            if set(row) <= set(TYPES)
        ]
        raise ArgumentError(
            f"{definition.name}: ({names}) have dtypes "
            f"({', '.join(each.arrays[0].dtype.name for each in given)}); "
            f"they must have ({') or ('.join(choices)})"
        )
