"""An operator's definition, as its own host code reports it."""

import operator
import re
from collections.abc import Callable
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
    """The vendor's, without its prefix DT_."""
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
    """An input or an output.

    The parameters' lists of types and formats pair up by position. Each position is one
    *combination* that the operator supports.
    """

    name: str
    option: int
    """OPTIONAL, REQUIRED or DYNAMIC."""
    types: list[int]
    takes_any_type: bool
    """Whether each of its `types` goes with every combination."""
    formats: list[int]
    has_values: bool
    """Whether the host functions may read its elements."""
    starts_as_zero: bool
    is_sized_by_kernel: bool
    typed_like: str
    """The input whose type this output follows, or an empty string. `shaped_like` is similar."""
    shaped_like: str

    def allows(self, combination: int, code: int) -> bool:
        if self.takes_any_type or combination >= len(self.types):
            return not self.types or code in self.types
        return code == self.types[combination]

    def type_in(self, combination: int) -> int:
        return self.types[min(combination, len(self.types) - 1)] if self.types else 0

    def format_in(self, combination: int) -> int:
        formats = self.formats or [FORMATS["ND"]]
        return formats[min(combination, len(formats) - 1)]


def _encode_bool(value: Any) -> bool:
    return {"true": True, "false": False, "1": True, "0": False}[str(value).lower()]


def _encode_int(value: Any) -> int:
    return int(np.int64(int(value) if isinstance(value, str) else operator.index(value)))


def _encode_float(value: Any) -> int:
    """As the bits of a float32, since JSON has no NaN or infinity."""
    with np.errstate(over="ignore"):
        return int(np.array(float(value), np.float32).view(np.uint32))


def _encode_string(value: Any) -> list[int]:
    """As its bytes, since text from the command line need not be UTF-8."""
    return list(str(value).encode("utf-8", "surrogateescape"))


def _list_of(encode: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda values: [
        encode(each)
        for each in (filter(None, values.split(",")) if isinstance(values, str) else values)
    ]


# For each kind of attribute: what a message calls it, and the function that turns a Python value
# or the command line's text into its JSON value.
_ATTRIBUTE_KINDS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "Int": ("a whole number", _encode_int),
    "Float": ("a number", _encode_float),
    "Bool": ("true or false", _encode_bool),
    "String": ("a string", _encode_string),
    "ListInt": ("a list of whole numbers", _list_of(_encode_int)),
    "ListFloat": ("a list of numbers", _list_of(_encode_float)),
    "ListBool": ("a list of true or false", _list_of(_encode_bool)),
}


@dataclass(frozen=True)
class Attribute:
    name: str
    is_required: bool
    kind: str
    default: Any
    """As its JSON value."""

    def from_json(self, value: Any) -> Any:
        """The value as the host code gets it, so a float has been rounded to float32."""
        if self.kind.endswith("Float"):
            return np.array(value, np.uint32).view(np.float32).tolist()
        return bytes(value).decode("utf-8", "surrogateescape") if self.kind == "String" else value

    def to_json(self, operator_name: str, value: Any) -> Any:
        description, encode = _ATTRIBUTE_KINDS[self.kind]
        try:
            return encode(value)
        except (KeyError, OverflowError, TypeError, ValueError):
            raise ArgumentError(
                f"{operator_name}: {self.name} is {value!r}; it must be {description}"
            ) from None


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


class Signature(NamedTuple):
    """One of a definition's combinations, with one type for each input and output."""

    combination: int
    codes: dict[str, int]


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
    def from_json(cls, fields: dict[str, Any]) -> "Definition":
        nested: dict[str, Any] = {
            "inputs": [Parameter(**each) for each in fields["inputs"]],
            "outputs": [Parameter(**each) for each in fields["outputs"]],
            "attributes": [Attribute(**each) for each in fields["attributes"]],
        }
        return cls(**fields | nested)

    @property
    def snake_case_name(self) -> str:
        return snake_case(self.name)

    @property
    def combinations(self) -> range:
        """The positions in the parameters' lists of types."""
        lists = [each.types for each in (*self.inputs, *self.outputs) if not each.takes_any_type]
        return range(max(map(len, lists), default=1))
