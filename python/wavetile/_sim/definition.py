"""An operator's definition, as its own host code reports it."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from wavetile._native import ArgumentError
from wavetile._reference import DType

OPTIONAL, REQUIRED, DYNAMIC = range(3)
FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "NDHWC": 27, "FRACTAL_NZ": 29, "NCDHW": 30}


class ElementType(NamedTuple):
    name: str
    """After DT_."""
    in_kernel: str
    dtype: DType


TYPES = {
    code: ElementType(name, in_kernel, np.dtype(dtype))
    for code, name, in_kernel, dtype in (
        (0, "FLOAT", "float", np.float32),
        (1, "FLOAT16", "half", np.float16),
        (2, "INT8", "int8_t", np.int8),
        (3, "INT32", "int32_t", np.int32),
        (4, "UINT8", "uint8_t", np.uint8),
        (6, "INT16", "int16_t", np.int16),
        (7, "UINT16", "uint16_t", np.uint16),
        (8, "UINT32", "uint32_t", np.uint32),
        (9, "INT64", "int64_t", np.int64),
        (10, "UINT64", "uint64_t", np.uint64),
        (11, "DOUBLE", "double", np.float64),
        (12, "BOOL", "bool", np.bool_),
        (16, "COMPLEX64", "uint64_t", np.complex64),
        (27, "BF16", "bfloat16_t", ml_dtypes.bfloat16),
    )
}
CODES = {each.dtype: code for code, each in TYPES.items()}


@dataclass(frozen=True)
class Parameter:
    name: str
    option: int
    types: list[int]
    takes_any_type: bool
    formats: list[int]
    has_values: bool
    """Whether the host functions may read them."""
    starts_as_zero: bool
    is_sized_by_kernel: bool
    typed_like: str
    shaped_like: str

    def allows(self, row: int, code: int) -> bool:
        is_free = self.takes_any_type or row >= len(self.types)
        return not self.types or code in (self.types if is_free else self.types[row : row + 1])

    def type_in(self, row: int) -> int:
        return self.types[min(row, len(self.types) - 1)] if self.types else 0

    def format_in(self, row: int) -> int:
        return self.formats[min(row, len(self.formats) - 1)] if self.formats else FORMATS["ND"]


def _flag(value: Any) -> bool:
    return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]


def _whole(value: Any) -> int:
    return int(np.int64(int(value) if isinstance(value, str) else operator.index(value)))


def _list_of(convert: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda values: [
        convert(each)
        for each in (filter(None, values.split(",")) if isinstance(values, str) else values)
    ]


# In the order of gert::Attribute. Each takes a Python value, or the command line's text.
_KINDS: list[tuple[str, Callable[[Any], Any]]] = [
    ("a whole number", _whole),
    ("a number", float),
    ("true or false", _flag),
    ("a string", str),
    ("a list of whole numbers", _list_of(_whole)),
    ("a list of numbers", _list_of(float)),
    ("a list of true or false", _list_of(_flag)),
]


@dataclass(frozen=True)
class Attribute:
    name: str
    is_required: bool
    kind: int
    reported_default: Any

    @property
    def default(self) -> Any:
        if _KINDS[self.kind][0] == "a number":
            return float.fromhex(self.reported_default)
        if _KINDS[self.kind][0] == "a list of numbers":
            return [float.fromhex(each) for each in self.reported_default]
        return self.reported_default

    def convert(self, owner: str, value: Any) -> Any:
        description, convert = _KINDS[self.kind]
        try:
            return convert(value)
        except (KeyError, OverflowError, TypeError, ValueError):
            raise ArgumentError(
                f"{owner}: {self.name} is {value!r}; it must be {description}"
            ) from None


@dataclass(frozen=True)
class Definition:
    name: str
    inputs: list[Parameter]
    outputs: list[Parameter]
    attributes: list[Attribute]
    is_for_chip: bool
    infers_shapes: bool
    has_tiling: bool
    kernel_file: str
    kernel_function: str

    @classmethod
    def parse(cls, row: Sequence[Any]) -> "Definition":
        name, inputs, outputs, attributes, *rest = row
        return cls(
            name,
            [Parameter(*each) for each in inputs],
            [Parameter(*each) for each in outputs],
            [Attribute(*each) for each in attributes],
            *rest,
        )

    @property
    def snake_case_name(self) -> str:
        return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", self.name).lower()

    @property
    def rows(self) -> range:
        """The combinations of types that it takes."""
        lists = [each.types for each in (*self.inputs, *self.outputs) if not each.takes_any_type]
        return range(max(map(len, lists), default=1))
