"""Matches a call's arguments to an operator's definition."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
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
    """False for an output that the caller left out. Its arrays only carry a shape and a dtype."""

    def to_json(self, combination: int, folder: Path) -> list[dict[str, object]]:
        """Describe each tensor. If the host code may read its elements, write them to `folder`."""
        tensors = []
        for array in self.arrays:
            file = f"values-{id(array)}.bin" if self.parameter.has_values else ""
            if file and not (folder / file).exists():  # An earlier question may have written it.
                (folder / file).write_bytes(array.tobytes())
            tensors.append(
                {
                    "type": CODES[array.dtype],
                    "format": self.parameter.format_in(combination),
                    "shape": array.shape,
                    "file": file,
                }
            )
        return tensors


def _operand(operator_name: str, parameter: Parameter, value: Any) -> Operand:
    if value is None:
        if parameter.option != OPTIONAL:
            raise ArgumentError(f"{operator_name}: the input {parameter.name} is missing")
        return Operand(parameter)
    is_list = parameter.option == DYNAMIC and isinstance(value, list | tuple)
    arrays = [np.asarray(each) for each in (value if is_list else [value])]
    arrays = [np.asarray(each, each.dtype.newbyteorder("=")) for each in arrays]
    if unknown := [each.dtype for each in arrays if each.dtype not in CODES]:
        raise ArgumentError(
            f"{operator_name}: {parameter.name} has dtype {unknown[0]}, which an NPU lacks"
        )
    return Operand(parameter, arrays)


@dataclass
class Invocation:
    inputs: list[Operand]
    outputs: list[Operand]
    attributes: dict[str, Any]
    """Those that the caller gave, as JSON values. The host code has the others' defaults."""
    combination: int = 0
    """Which of the definition's combinations of types is used."""

    @classmethod
    def bind(
        cls, definition: Definition, positional: Sequence[Any], named: dict[str, Any]
    ) -> "Invocation":
        operator_name = definition.name
        names = [each.name for each in definition.inputs]
        if len(positional) > len(names):
            raise ArgumentError(
                f"{operator_name}: it takes {len(names)} inputs ({', '.join(names)}), "
                f"and was given {len(positional)}"
            )
        if twice := [name for name in names[: len(positional)] if name in named]:
            raise ArgumentError(f"{operator_name}: {twice[0]} is given twice")
        given = dict(zip(names, positional, strict=False)) | named
        known = dict.fromkeys(
            [
                *names,
                *(each.name for each in definition.outputs),
                *(each.name for each in definition.attributes),
            ]
        )
        if unknown := [name for name in given if name not in known]:
            raise ArgumentError(
                f"{operator_name}: it has no {unknown[0]}; it has {', '.join(known)}"
            )
        if missing := [
            each.name
            for each in definition.attributes
            if each.is_required and each.name not in given
        ]:
            raise ArgumentError(f"{operator_name}: the attribute {missing[0]} is missing")
        return cls(
            [_operand(operator_name, each, given.get(each.name)) for each in definition.inputs],
            [
                _operand(operator_name, each, given[each.name])
                if each.name in given
                else Operand(each, is_given=False)
                for each in definition.outputs
            ],
            {
                each.name: each.to_json(operator_name, given[each.name])
                for each in definition.attributes
                if each.name in given
            },
        )

    def matching_combinations(self, definition: Definition) -> list[int]:
        """Those that the given arrays' dtypes fit. It raises an error if there are none."""
        given = [each for each in (*self.inputs, *self.outputs) if each.is_given and each.arrays]
        matching = [
            combination
            for combination in definition.combinations
            if all(
                each.parameter.allows(combination, CODES[each.arrays[0].dtype]) for each in given
            )
        ]
        if matching:
            return matching
        names = ", ".join(each.parameter.name for each in given)
        codes = dict.fromkeys(
            tuple(each.parameter.type_in(combination) for each in given)
            for combination in definition.combinations
        )
        choices = [
            ", ".join(TYPES[code].dtype.name for code in choice)
            for choice in codes
            if set(choice) <= set(TYPES)
        ]
        raise ArgumentError(
            f"{definition.name}: ({names}) have dtypes "
            f"({', '.join(each.arrays[0].dtype.name for each in given)}); "
            f"they must have ({') or ('.join(choices)})"
        )
